"""Real models from the Hugging Face hub, beside themselves in eager PyTorch."""

import copy

import pytest

import weft

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.slow


def load(kind, name):
    model = kind.from_pretrained(name, dtype=torch.float32).eval()
    return transformers.AutoTokenizer.from_pretrained(name), model, copy.deepcopy(model)


@torch.inference_mode()
def test_minilm_gives_the_same_embeddings():
    tokenizer, eager, fast = load(transformers.AutoModel, "sentence-transformers/all-MiniLM-L6-v2")
    report = weft.torch.accelerate(fast)
    assert (len(report.changed), len(report.fused), len(report.left)) == (37, 6, 0)
    sentences = ["The shuttle crosses the warp.", "Rain.", "How many rows does the pattern take?"]
    batch = tokenizer(sentences, padding=True, return_tensors="pt")
    torch.testing.assert_close(fast(**batch).last_hidden_state, eager(**batch).last_hidden_state)


@torch.inference_mode()
def test_gpt2_writes_the_same_text():
    tokenizer, eager, fast = load(transformers.AutoModelForCausalLM, "openai-community/gpt2")
    report = weft.torch.accelerate(fast)
    assert (len(report.changed), len(report.fused), len(report.left)) == (49, 12, 0)
    prompt = tokenizer("The history of weaving begins with", return_tensors="pt")
    ours, theirs = (m.generate(**prompt, max_new_tokens=48, do_sample=False) for m in (fast, eager))
    assert torch.equal(ours, theirs)


@torch.inference_mode()
def test_gpt2_survives_int4():
    tokenizer, eager, fast = load(transformers.AutoModelForCausalLM, "openai-community/gpt2")
    weft.torch.accelerate(fast, weights="int4")
    text = "The river ran past the old mill, and the people of the town came down to watch it."
    tokens = tokenizer(text, return_tensors="pt").input_ids
    assert fast(tokens, labels=tokens).loss < 1.15 * eager(tokens, labels=tokens).loss
