import copy
import io
import pickle

import pytest

import weft

torch = pytest.importorskip("torch")
nn, assert_close = torch.nn, torch.testing.assert_close


class FeedForward(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate, self.up, self.down = nn.Linear(32, 48), nn.Linear(32, 48), nn.Linear(48, 32)

    def forward(self, x):
        return self.down(self.up(x) * nn.functional.silu(self.gate(x)))


class ReusesItsInput(FeedForward):
    def forward(self, x):
        hidden = self.up(x)
        return self.down(torch.relu(hidden) * hidden)


class HasAFlag(FeedForward):
    def forward(self, x):
        return self.down(self.up(x) if self.training else torch.relu(self.up(x)))


@pytest.fixture
def models():
    """An accelerated model, its original, and an input."""
    torch.manual_seed(0)
    layers = [nn.Linear(20, 32), nn.GELU("tanh"), FeedForward(), ReusesItsInput(), HasAFlag()]
    original = nn.Sequential(*layers, nn.LayerNorm(32), nn.Linear(32, 5, bias=False)).eval()
    model = copy.deepcopy(original)
    model.report = weft.torch.accelerate(model)
    return model, original, torch.randn(3, 7, 20)


@torch.no_grad()
def test_results_stay_the_same(models):
    model, original, x = models
    assert len(model.report.changed) == 11
    assert model.report.fused == {"": "gelu_tanh", "2": "silu gate"}
    assert str(model.report).startswith("11 packed, 2 fused, 0 left\npacked 0: 20 -> 32, float32")
    assert_close(model(x), original(x))
    assert_close(model[0](x), original[0](x))
    assert_close(model.train()(x), original.train()(x))


@torch.no_grad()
def test_later_changes_undo_a_fusion(models):
    model, original, x = models
    for each in (model, original):
        each[1] = nn.Tanh()
        each[2].gate.register_forward_hook(lambda module, inputs, output: output + 1)
    assert_close(model(x), original(x))


def test_gradients_pass_through_frozen_weights(models):
    model, original, x = models
    x.requires_grad_()
    ours, theirs = (torch.autograd.grad(m(x).sum(), (x, m[0].bias)) for m in (model, original))
    assert_close(ours, theirs)


@torch.no_grad()
def test_saving_loading_copying_and_converting(models):
    model, original, x = models
    assert_close(dict(model.state_dict()), dict(original.state_dict()), rtol=0, atol=0)
    twin, before, file = copy.deepcopy(model), model(x), io.BytesIO()
    torch.save(model, file)

    original[0].weight *= 2
    model.load_state_dict(original.state_dict())
    assert_close(model(x), original(x))
    assert_close(model.double()(x.double()), original.double()(x.double()))
    assert torch.equal(twin(x), before)
    assert torch.equal(torch.load(io.BytesIO(file.getvalue()), weights_only=False)(x), before)


def test_weight_can_be_read_but_not_written(models):
    model, original, _ = models
    assert (model[0].weight.shape, model[0].weight.dtype) == ((32, 20), torch.float32)
    assert torch.equal(model[0].weight + 0, original[0].weight)
    with pytest.raises(TypeError, match="read-only"):
        model[0].weight.zero_()


@pytest.mark.parametrize("grad", [False, True])
def test_compile(models, grad):
    model, original, x = models
    with torch.set_grad_enabled(grad):
        assert_close(torch.compile(model, fullgraph=True, backend="aot_eager")(x), original(x))


@torch.no_grad()
def test_what_is_left_and_why():
    shared, hooked = nn.Linear(8, 8), nn.Linear(8, 8)
    hooked.register_forward_hook(lambda module, inputs, output: -output)
    encoder = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    model = nn.Sequential(shared, hooked, encoder, shared, nn.Linear(8, 8)).eval()
    x = torch.randn(2, 3, 8)
    expected = model(x)
    report = weft.torch.accelerate(model, skip="4")
    assert set(report.changed) == {"0", "2.linear1", "2.linear2", "3"}
    assert set(report.left) == {"1", "2.self_attn.out_proj", "4"}
    assert "hooks" in report.left["1"]
    assert model[0] is model[3]
    assert_close(model(x), expected)
    assert "meta" in weft.torch.accelerate(nn.Sequential(nn.Linear(2, 2, device="meta"))).left["0"]


@pytest.mark.parametrize("mistake", [{"weights": "int3"}, {"precision": "some"}])
def test_a_mistake_changes_nothing(mistake):
    model = nn.Sequential(nn.Linear(2, 2))
    with pytest.raises(ValueError, match="is not one of"):
        weft.torch.accelerate(model, **mistake)
    assert type(model[0]) is nn.Linear


@torch.no_grad()
@pytest.mark.parametrize("weights", ["bfloat16", "int8", "int4", "mxfp4"])
def test_quantised_weights_act_as_their_decoded_values(models, weights):
    _, original, x = models
    model, exact = copy.deepcopy(original), original(x)
    weft.torch.accelerate(model, weights=weights, group=32)
    original.load_state_dict(model.state_dict())
    assert_close(model(x), original(x))
    assert not torch.allclose(model(x), exact)


@torch.no_grad()
@pytest.mark.parametrize("weights", [None, "int4"])
def test_a_reproducible_row_is_the_same_in_any_batch(weights):
    model, x = nn.Sequential(nn.Linear(1000, 300), nn.GELU()), torch.randn(130, 1000)
    weft.torch.accelerate(model, weights, reproducible=True)
    for rows in (1, 2, 17, 130):
        assert torch.equal(model(x[-rows:])[-1], model(x[-1]))


@torch.no_grad()
def test_a_layer_of_imported_weights_survives_saving():
    codes, scales = torch.randint(-128, 128, (64, 6), dtype=torch.int8), torch.rand(4, 6) / 128
    layer = weft.torch.PackedLinear(weft.pack(weft.Codes("int8", codes, scales)), torch.ones(6))
    weights, x = codes * scales.repeat_interleave(16, 0), torch.randn(3, 64)
    assert_close(layer(x), x @ weights + 1)
    assert torch.equal(pickle.loads(pickle.dumps(layer)).weight, weights.T)


def test_an_output_head_keeps_8_bits():
    model = nn.Sequential(nn.Embedding(50, 32), nn.Linear(32, 32), nn.Linear(32, 50))
    model[2].weight = model[0].weight
    weft.torch.accelerate(model, weights="int4")
    assert [layer.packed.encoding for layer in model[1:]] == ["int4", "int8"]
