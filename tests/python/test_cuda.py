"""CUDA tensors: streams, allocators, graphs, and the kernels that serve models."""

import copy

import numpy as np
import pytest

import weft

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no NVIDIA GPU")

DELAY_CYCLES = 100_000_000  # so that work on a wrong stream would start too early


@pytest.fixture
def on_gpu(whole):
    return lambda *shape, dtype=torch.bfloat16: torch.tensor(whole(*shape), device="cuda").to(dtype)


def exact(a, b):
    return (a.double() @ b.double()).float()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_tensors_stay_on_their_device(on_gpu, dtype):
    a, b = on_gpu(3, 70, 90, dtype=dtype), on_gpu(50, 90, dtype=dtype).T
    for weights in (b, weft.pack(b)):
        torch.testing.assert_close(weft.matmul(a, weights), exact(a, b).to(dtype), rtol=0, atol=0)
    assert torch.equal(weft.matmul(a, b, bias=2), (exact(a, b) + 2).to(dtype))
    assert torch.equal(weft.pack(b).dequantize(), b)
    with pytest.raises(ValueError, match="a is on cuda:0 but b is on cpu"):
        weft.matmul(a, b.cpu())


def test_the_current_stream_is_used_and_not_waited_for(on_gpu):
    a, b, stream = on_gpu(64, 64), on_gpu(64, 64), torch.cuda.Stream()
    with torch.cuda.stream(stream):
        torch.cuda.synchronize()
        for _ in range(2):  # the first loads kernels and allocates, both of which may wait
            torch.cuda._sleep(DELAY_CYCLES)
            result = weft.matmul(a.neg_(), b, out_dtype=torch.float32)
        assert not stream.query()
        assert torch.equal(result, exact(a, b))


def test_workspace_and_packed_weights_come_from_pytorch(on_gpu):
    a, b = on_gpu(2048, 1001), on_gpu(1001, 2048)  # rows at odd addresses are copied
    out, before = on_gpu(2048, 2048), torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    weft.matmul(a, b, out=out)
    assert torch.cuda.max_memory_allocated() >= before + a.nbytes
    assert torch.cuda.memory_allocated() == before
    packed = weft.pack(b)
    assert torch.cuda.memory_allocated() >= before + packed.nbytes


@pytest.mark.parametrize("shape", [(128, 128, 128), (2048, 2048, 1001), (16, 64, 20000)])
def test_graphs(on_gpu, shape):
    m, n, k = shape
    a, b, graph = on_gpu(m, k), on_gpu(k, n), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = weft.matmul(a, b, out_dtype=torch.float32, activation="relu")
    for _ in range(2):
        a.copy_(on_gpu(m, k))
        graph.replay()
        assert torch.equal(result, exact(a, b).relu())


def test_cupy_and_its_streams(whole):
    cupy = pytest.importorskip("cupy")
    a, b = whole(40, 50), whole(50, 60)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x, w = cupy.asarray(a), cupy.asarray(b)
        for _ in range(2):
            with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
                torch.cuda._sleep(DELAY_CYCLES)
            x *= -1
            result = weft.matmul(x[::-1], w)
        assert not stream.done
        assert isinstance(result, cupy.ndarray)
        np.testing.assert_array_equal(result.get(), a[::-1] @ b)
        np.testing.assert_array_equal(weft.pack(w).dequantize().get(), b)
        torch.cuda._sleep(DELAY_CYCLES)
        mixed = weft.matmul(x, torch.as_tensor(w).neg())
        np.testing.assert_array_equal(mixed.get(), -a @ b)


def test_codes_are_imported_to_the_gpu(on_gpu):
    a, codes, scales = on_gpu(9, 256), on_gpu(256, 70, dtype=torch.int8), on_gpu(2, 70)
    packed = weft.pack(weft.Codes("int8", codes.cpu(), scales.cpu()), device=a.device)
    weights = (codes * scales.repeat_interleave(128, 0)).float()
    assert torch.equal(packed.dequantize(), weights)
    assert torch.equal(weft.matmul(a, packed, out_dtype=torch.float32), exact(a, weights))


def test_int8_and_fp8(on_gpu):
    a, b, scales = on_gpu(200, 256), on_gpu(256, 300), on_gpu(300, dtype=torch.float32)
    assert torch.equal(weft.matmul(a.to(torch.int8), b.to(torch.int8)), exact(a, b).int())
    a8, b8 = a.to(torch.float8_e4m3fn), b.to(torch.float8_e4m3fn)
    assert torch.equal(weft.matmul(a8, b8, b_scale=scales), exact(a, b) * scales)


@pytest.mark.parametrize("encoding", [None, "int4"])
def test_a_graph_of_experts_takes_new_sizes(on_gpu, encoding):
    a, b, graph = on_gpu(300, 128), on_gpu(4, 128, 72), torch.cuda.CUDAGraph()
    packed = weft.quantize(b, encoding) if encoding else weft.pack(b)
    sizes, weights = torch.zeros(4, dtype=torch.int32, device="cuda"), packed.dequantize()
    with torch.cuda.graph(graph):
        result = weft.matmul(a, packed, group_sizes=sizes, out_dtype=torch.float32)
    for counts in ([0, 200, 1, 99], [75] * 4):
        sizes.copy_(torch.tensor(counts))
        graph.replay()
        expected = torch.cat(list(map(exact, a.split(counts), weights)))
        # Quantised weights may be rounded to bf16.
        bound = torch.cat(list(map(exact, a.abs().split(counts), weights.abs()))) * 2**-8
        assert ((result - expected).abs() <= (bound if encoding else 0)).all()


@torch.no_grad()
def test_an_accelerated_model_moves_and_is_captured():
    original = torch.nn.Sequential(torch.nn.Linear(64, 96), torch.nn.ReLU(), torch.nn.Linear(96, 8))
    model, x, graph = copy.deepcopy(original), torch.randn(5, 64), torch.cuda.CUDAGraph()
    weft.torch.accelerate(model)
    model, on_device = model.cuda(), x.cuda()
    with torch.cuda.graph(graph):
        result = model(on_device)
    graph.replay()
    torch.testing.assert_close(result.cpu(), original(x))


@pytest.fixture(scope="module")
def llama_block():
    """Llama 3 8B's feed-forward sizes, with int4 weights and their decoded values."""
    torch.manual_seed(0)
    gate, up, down = torch.randn(3, 4096, 14336, device="cuda", dtype=torch.bfloat16) / 64
    packed = weft.quantize(gate, "int4", second_half=up), weft.quantize(down.T, "int4")
    return packed, [weights.dequantize() for weights in packed]


@pytest.mark.parametrize("rows", [1, 16, 128, 2048])
def test_a_llama_feed_forward_block_in_int4(llama_block, rows):
    """As near to the f32 result on the decoded weights as PyTorch is in bf16."""
    (first, second), decoded = llama_block
    x = torch.randn(rows, 4096, device="cuda", dtype=torch.bfloat16)

    def in_pytorch(dtype):
        gate, up = (x.to(dtype) @ decoded[0].to(dtype)).chunk(2, -1)
        return torch.nn.functional.silu(gate) * up @ decoded[1].to(dtype)

    expected = in_pytorch(torch.float32)
    error = weft.matmul(weft.matmul(x, first, activation="swiglu"), second) - expected
    their_error = in_pytorch(torch.bfloat16) - expected
    assert error.norm() <= their_error.norm()
    assert error.abs().max() <= 2**-6 * expected.abs().max()
