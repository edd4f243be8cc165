#!/usr/bin/env python3
"""all-MiniLM-L6-v2 and GPT-2 end to end on the CPU: eager PyTorch, and after accelerate."""

import argparse
import copy
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from timing import race, report, wall_time

import weft.torch

TEXT = Path(__file__).with_name("text.txt").read_text()
MINILM, GPT2 = "sentence-transformers/all-MiniLM-L6-v2", "openai-community/gpt2"
SLICE_SECONDS = 0.05  # so that refilling the caches after the rival is a small part


def load(kind: Any, name: str) -> tuple[Any, Any]:
    model = kind.from_pretrained(name, dtype=torch.float32).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    return model, tokenizer(TEXT, return_tensors="pt", verbose=False).input_ids[0]


def accelerated(model: Any, **options: Any) -> Any:
    twin = copy.deepcopy(model)
    weft.torch.accelerate(twin, **options)
    return twin


def generate(model: Any, prompt: torch.Tensor, count: int) -> Any:
    lengths = {"min_new_tokens": count, "max_new_tokens": count}
    mask = torch.ones_like(prompt)
    return model.generate(prompt, attention_mask=mask, do_sample=False, pad_token_id=0, **lengths)


def compare(eager: Any, tasks: dict[str, Callable[[Any], object]], rounds: int) -> None:
    models = {"eager": eager, "weft": accelerated(eager)}
    for label, task in tasks.items():
        repeats = math.ceil(SLICE_SECONDS / wall_time(partial(task, eager), 2)())
        rivals = {name: wall_time(partial(task, model), repeats) for name, model in models.items()}
        report(label, race(rivals, rounds), "ms")


def embedding_tasks(tokens: torch.Tensor) -> dict[str, Callable[[Any], object]]:
    def embed(sentences: int, length: int, model: Any) -> object:
        batch = tokens.repeat(2)[: sentences * length].view(sentences, length)
        return torch.nn.functional.normalize(model(batch).last_hidden_state.mean(1))

    sizes = ((1, 16), (1, 128), (32, 32), (8, 128))
    return {f"MiniLM, {n} x {length} tokens": partial(embed, n, length) for n, length in sizes}


def writing_tasks(tokens: torch.Tensor) -> dict[str, Callable[[Any], object]]:
    return {
        "GPT-2, a prompt of 128 tokens": lambda model: model(tokens[None, :128]),
        "GPT-2, 16 greedy tokens after 16": lambda model: generate(model, tokens[None, :16], 16),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    print(f"{weft.Device().description}; PyTorch {torch.__version__} on {options.threads} threads")

    model, tokens = load(transformers.AutoModel, MINILM)
    compare(model, embedding_tasks(tokens), options.rounds)
    model, tokens = load(transformers.AutoModelForCausalLM, GPT2)
    compare(model, writing_tasks(tokens), options.rounds)


if __name__ == "__main__":
    with torch.inference_mode():
        main()
