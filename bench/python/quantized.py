#!/usr/bin/env python3
"""A language model's perplexity and tokens a second with f32, int8 and int4 weights.

The text is text.txt, which a language model wrote for this benchmark.
"""

import argparse
from functools import partial
from statistics import median
from typing import Any

import torch
import transformers
from models import GPT2, accelerated, generate, load
from timing import race, speedup, wall_time

import weft.torch

CONTEXT, PROMPT, NEW_TOKENS = 1024, 4, 32
EAGER = "eager f32"

FINE = {"weights": "int4", "group": 32, "zero_points": True}
VARIANTS: dict[str, dict[str, Any]] = {
    "f32": {},
    "int8": {"weights": "int8"},
    "int4": {"weights": "int4"},
    "int4, groups of 32, zero points": FINE,
    "the same, int8 activations": FINE | {"precision": "int8"},
}


def megabytes(model: Any) -> float:
    layers = (layer for layer in model.modules() if isinstance(layer, weft.torch.PackedLinear))
    return sum(layer.packed.nbytes for layer in layers) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=GPT2)
    parser.add_argument("--rounds", type=int, default=5, help="0 measures no speed")
    parser.add_argument("--no-perplexity", action="store_true")
    options = parser.parse_args()

    eager, tokens = load(transformers.AutoModelForCausalLM, options.model)
    text = tokens[None, :CONTEXT]
    print(f"{options.model} on {torch.get_num_threads()} threads; {text.numel()} tokens of text")
    models = {EAGER: eager} | {name: accelerated(eager, **how) for name, how in VARIANTS.items()}
    rivals = {
        name: wall_time(partial(generate, model, text[:, :PROMPT], NEW_TOKENS))
        for name, model in models.items()
    }
    samples = race(rivals, options.rounds) if options.rounds else None
    for name, model in models.items():
        line = f"{name:32} {megabytes(model):4.0f} MB packed"
        if not options.no_perplexity:
            line += f"   perplexity {model(text, labels=text).loss.exp():7.2f}"
        if samples:
            rate = NEW_TOKENS / median(samples[name])
            line += f"   {rate:5.1f} tokens/s ({speedup(samples, name, EAGER):.2f}x)"
        print(line, flush=True)


if __name__ == "__main__":
    with torch.inference_mode():
        main()
