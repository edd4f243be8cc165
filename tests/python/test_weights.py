"""Packed and quantised weights, and importers beside the formats' own packages."""

import copy
import pickle

import gguf
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import weft


def assert_multiplies_as(packed, weights):
    """Within the rounding of f32 sums, at one row and at many."""
    assert_array_equal(packed.dequantize(), weights.astype(np.float32), strict=True)
    k = weights.shape[-2]
    for rows in (1, 37):
        a = np.random.default_rng(rows).standard_normal((rows, k), np.float32)
        error = np.abs(weft.matmul(a, packed) - a @ weights.astype(float))
        assert (error <= (k + 2) * 2.0**-24 * (np.abs(a) @ np.abs(weights))).all()


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64, np.int8])
def test_dense_weights_come_back(whole, dtype):
    b = whole(2, 45, 70).astype(dtype)
    packed = weft.pack(b)
    assert (packed.shape, packed.dtype, packed.encoding) == (b.shape, b.dtype.name, None)
    assert_array_equal(packed.dequantize(), b, strict=True)


def test_packing_copies(whole):
    b = whole(8, 8)
    packed, expected = weft.pack(b), b.copy()
    b[:] = np.nan
    assert_array_equal(weft.matmul(np.eye(8), copy.deepcopy(packed)), expected)
    with pytest.raises(TypeError, match="belong to one process"):
        pickle.dumps(packed)


@pytest.mark.parametrize(
    ("encoding", "group", "zero_points", "bits", "relative_error"),
    [
        ("int8", None, False, 8, 0.008),
        ("int4", 128, False, 4, 0.13),
        ("int4", 32, True, 4, 0.09),
        ("mxfp4", None, False, 4, 0.13),
    ],
)
def test_quantize(normal, encoding, group, zero_points, bits, relative_error):
    b = normal(1000, 250)
    packed = weft.quantize(b, encoding, group=group, zero_points=zero_points)
    decoded = packed.dequantize()
    assert 0 < np.linalg.norm(decoded - b) < relative_error * np.linalg.norm(b)
    assert len(np.unique(decoded[:32, 0])) <= 2**bits
    assert packed.nbytes < b.size * (bits + 3) / 8
    assert_multiplies_as(packed, decoded)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_quantised_weights_keep_the_type_of_a(normal, dtype):
    a, packed = normal(3, 64).astype(dtype), weft.quantize(normal(64, 20), "int4", 32)
    result = weft.matmul(a, packed)
    assert result.dtype == dtype
    expected = a.astype(float) @ packed.dequantize()
    np.testing.assert_allclose(result.astype(float), expected, atol=2**-7 * np.abs(expected).max())


def test_int8_activations_are_close(normal):
    a, packed = normal(5, 256), weft.quantize(normal(256, 40), "int4", 32)
    exact = weft.matmul(a, packed)
    error = weft.matmul(a, packed, precision="int8") - exact
    assert np.linalg.norm(error) < 0.02 * np.linalg.norm(exact)


def test_a_gate_from_two_matrices(normal):
    a, gate, up = normal(3, 128), normal(128, 24), normal(128, 24)
    joined = weft.quantize(np.hstack([gate, up]), "int4", gated=True)
    apart = weft.quantize(gate, "int4", second_half=up)
    assert_array_equal(apart.dequantize(), joined.dequantize())
    first, second = np.hsplit(a.astype(float) @ apart.dequantize(), 2)
    expected = first / (1 + np.exp(-first)) * second
    np.testing.assert_allclose(weft.matmul(a, apart, activation="swiglu"), expected, 1e-4, 1e-4)


# Where each block has its f16 scales. Any other byte is valid.
GGUF_SCALES = {"Q4_0": [0], "Q5_0": [0], "Q8_0": [0], "Q4_K": [0, 2], "Q5_K": [0, 2], "Q6_K": [208]}


def random_gguf(rng, name, n, k):
    values, size = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[name]]
    blocks = rng.integers(0, 256, (n, k // values, size), np.uint8)
    if name == "MXFP4":
        blocks[..., 0] = rng.integers(120, 134, blocks.shape[:2])
    for at in GGUF_SCALES.get(name, ()):
        blocks[..., at : at + 2] = rng.normal(size=(n, k // values, 1)).astype("f2").view(np.uint8)
    return blocks.reshape(n, -1)


@pytest.mark.parametrize("name", [*GGUF_SCALES, "MXFP4"])
def test_gguf(rng, name):
    kind, data = gguf.GGMLQuantizationType[name], random_gguf(rng, name, 19, 512)
    assert_multiplies_as(weft.pack(weft.Codes.gguf(data, kind)), gguf.dequantize(data, kind).T)


def test_a_gate_and_experts_from_a_gguf_file(normal, tmp_path):
    kind = gguf.GGMLQuantizationType.Q4_0
    writer = gguf.GGUFWriter(tmp_path / "model.gguf", "llama")
    for name in ("gate", "up"):
        writer.add_tensor(name, gguf.quantize(normal(3, 10, 64), kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    tensors = gguf.GGUFReader(tmp_path / "model.gguf").tensors
    gate, up = (weft.Codes.gguf(tensor.data, tensor.tensor_type) for tensor in tensors)
    expected = np.concatenate([gguf.dequantize(tensor.data, kind) for tensor in tensors], 1)
    assert_array_equal(weft.pack(gate, second_half=up).dequantize(), expected.swapaxes(1, 2))


def in_words(codes, order=range(8)):
    """Eight 4-bit codes of the last axis in each int32, with codes[order[i]] in nibble i."""
    nibbles = codes.reshape(*codes.shape[:-1], -1, 8)[..., list(order)].astype(np.uint32)
    return (nibbles << np.arange(0, 32, 4, np.uint32)).sum(-1, np.uint32).view(np.int32)


def in_pairs(codes):
    nibbles = codes.view(np.uint8) & 15
    return nibbles[0::2] | nibbles[1::2] << 4


@pytest.fixture
def checkpoint(rng):
    """Codes, scales and zero points of 192 x 24 weights in groups of 64."""
    scales = rng.uniform(0.01, 0.1, (3, 24)).astype(np.float16)
    return rng.integers(0, 16, (192, 24)), scales, rng.integers(1, 16, (3, 24))


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("reordered", [False, True])
def test_gptq(rng, checkpoint, version, reordered):
    codes, scales, zeros = checkpoint
    groups = (rng.permutation(192) if reordered else np.arange(192)).astype(np.int32) // 64
    qweight, qzeros = in_words(codes.T).T, in_words(zeros - (version == 1))
    source = weft.Codes.gptq(
        qweight, scales, qzeros, groups if reordered else None, version=version
    )
    assert_multiplies_as(weft.pack(source), scales[groups] * (codes - zeros[groups]))


def test_awq(checkpoint):
    codes, scales, zeros = checkpoint
    order, groups = (0, 2, 4, 6, 1, 3, 5, 7), np.arange(192) // 64
    packed = weft.pack(weft.Codes.awq(in_words(codes, order), scales, in_words(zeros, order)))
    assert_multiplies_as(packed, scales[groups] * (codes - zeros[groups]))


def test_mxfp4_is_that_of_ml_dtypes(rng, normal):
    values = (3 * normal(64, 10)).astype(ml_dtypes.float4_e2m1fn)
    scales = (2.0 ** rng.integers(-9, 9, (2, 10))).astype(ml_dtypes.float8_e8m0fnu)
    packed = weft.pack(weft.Codes("mxfp4", in_pairs(values), scales.view(np.uint8)))
    assert_multiplies_as(packed, values.astype(float) * scales.astype(float).repeat(32, 0))


def test_int4_is_that_of_ml_dtypes(rng, normal):
    values, scales = rng.integers(-8, 8, (50, 10)).astype(ml_dtypes.int4), normal(3, 10)
    source = weft.Codes("int4", in_pairs(values).view(np.int8), scales, group=20, k=49)
    assert_multiplies_as(weft.pack(source), (values.astype(float) * scales.repeat(20, 0)[:50])[:49])


def test_int8_with_zero_points_for_each_column(rng, normal):
    codes, zeros = rng.integers(0, 256, (2, 40, 9), np.uint8)
    scales = normal(1, 9)
    packed = weft.pack(weft.Codes("int8", codes, scales, zeros[:1]))
    assert_multiplies_as(packed, scales * (codes.astype(int) - zeros[:1]))


ONES, BYTES = np.ones((64, 8), np.float32), np.ones((64, 8), np.uint8)
MISTAKES = {
    "one of int8, int4, mxfp4$": lambda: weft.quantize(ONES, "int3"),
    "group": lambda: weft.quantize(ONES, "int4", 8),
    "finite": lambda: weft.quantize(ONES * np.inf, "int4"),
    "rank of 2": lambda: weft.pack(ONES[0]),
    "packed already": lambda: weft.pack(weft.pack(ONES)),
    "'gguf_q2_k'": lambda: weft.pack(weft.Codes.gguf(BYTES, "Q2_K")),
    "codes": lambda: weft.pack(weft.Codes.gguf(BYTES, "Q4_0")),
    "scales is": lambda: weft.pack(weft.Codes("int8", BYTES, ONES[:3], group=32)),
    "give the group's size": lambda: weft.Codes("int8", BYTES, ONES[:3]),
}


@pytest.mark.parametrize("sentence", MISTAKES)
def test_mistakes(sentence):
    with pytest.raises(ValueError, match=sentence):
        MISTAKES[sentence]()


def test_a_partial_last_group_is_not_guessed():
    codes, scales = np.ones((960, 1), np.int8), np.arange(8, dtype=np.float32)[:, None]
    with pytest.raises(ValueError, match="give the group's size"):
        weft.Codes("int8", codes, scales)
    weights = weft.pack(weft.Codes("int8", codes, scales, group=128)).dequantize()
    assert (weights[:, 0] == np.arange(960) // 128).all()
