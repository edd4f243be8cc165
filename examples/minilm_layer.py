#!/usr/bin/env python3
"""Runs the first feed-forward layer of a real model with `weft matmul`, and compares with PyTorch.

The layer is gelu(x @ weight.T + bias) of all-MiniLM-L6-v2, and x is what reaches it when the model
reads a few sentences. Exporting these arrays needs torch and transformers; running them needs only
NumPy, so the folder given to --arrays can be taken to a machine that has neither.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

SENTENCES = [
    "The weaver passed the shuttle through the warp, and one more row of the pattern appeared.",
    "Most of the time that a neural network takes is spent multiplying matrices.",
    "Could you tell me which platform the night train to Vienna leaves from?",
    "Fold the egg whites in gently, then bake for twenty-five minutes without opening the oven.",
    "After three dry summers the reservoir stood so low that the drowned village reappeared.",
    "The committee postponed its vote until the auditors had explained the missing invoices.",
    "She tuned the cello, played the first eight bars from memory, and stopped to listen.",
    "A cache miss can cost as much as several hundred multiplications.",
]

# Relative and absolute: f32 sums differ with their order, and f16 results by one rounding.
TOLERANCES = {"float32": (1e-5, 1e-5), "float16": (1e-3, 1e-4)}
NAMES = ("x", "weight", "bias", "expected")


def array_path(folder: Path, name: str, dtype: str) -> Path:
    return folder / f"{name}-{dtype}.npy"


def export(model_name: str, folder: Path) -> None:
    import torch
    import transformers

    torch.set_grad_enabled(False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(model_name)
    model = transformers.AutoModel.from_pretrained(model_name).float().eval()
    if model.config.hidden_act != "gelu":
        sys.exit(f"{model_name} uses {model.config.hidden_act}, not gelu")
    layer = model.encoder.layer[0].intermediate

    seen: list[Any] = []
    layer.register_forward_hook(lambda _, inputs, output: seen.extend([inputs[0], output]))
    model(**tokenizer(SENTENCES, padding=True, return_tensors="pt"))
    x, output = seen

    # In half precision the inputs are rounded, the sums are in f32, and the result is rounded.
    inputs = [x, layer.dense.weight, layer.dense.bias]
    halves = [tensor.half() for tensor in inputs]
    half_output = torch.nn.functional.gelu(torch.nn.functional.linear(*(h.float() for h in halves)))

    folder.mkdir(parents=True, exist_ok=True)
    exports = {"float32": [*inputs, output], "float16": [*halves, half_output.half()]}
    for dtype, tensors in exports.items():
        for name, tensor in zip(NAMES, tensors, strict=True):
            np.save(array_path(folder, name, dtype), tensor.detach().numpy())


def matches_pytorch(weft: str, device: str, folder: Path, dtype: str, result: Path) -> bool:
    x, weight, bias, expected_path = (str(array_path(folder, name, dtype)) for name in NAMES)
    command = [weft, "matmul", x, weight, "-o", str(result), "--transpose-b", "--bias", bias]
    command += ["--activation", "gelu", "--device", device]
    print("\n$", *command, flush=True)
    if subprocess.run(command, check=False).returncode != 0:
        return False

    found, expected = np.load(result), np.load(expected_path)
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        print(f"DIFFERS from PyTorch's {expected.dtype} {expected.shape}")
        return False
    rtol, atol = TOLERANCES[dtype]
    found, expected = found.astype(np.float64), expected.astype(np.float64)
    close = bool(np.allclose(found, expected, rtol=rtol, atol=atol))
    print(
        f"{'matches' if close else 'DIFFERS from'} PyTorch (rtol {rtol}, atol {atol}): "
        f"the largest difference is {np.abs(found - expected).max():.2g}, "
        f"among values up to {np.abs(expected).max():.3g}"
    )
    return close


def main() -> int:
    built = Path(__file__).resolve().parents[1] / "build/bin/weft"
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--model", default="sentence-transformers/all-MiniLM-L6-v2", help="a name or a folder")
    add("--arrays", type=Path, metavar="DIR", help="export here, or reuse what was exported here")
    add("--device", default="cpu", help="cpu, cuda, ...")
    add("--weft", default=str(built) if built.exists() else "weft", help="the command's path")
    arguments = parser.parse_args()
    if not shutil.which(arguments.weft):
        sys.exit(f"there is no command {arguments.weft}: run make, or give its path with --weft")

    with tempfile.TemporaryDirectory() as scratch:
        folder, result = arguments.arrays or Path(scratch), Path(scratch) / "y.npy"
        if all(array_path(folder, name, dtype).exists() for name in NAMES for dtype in TOLERANCES):
            print(f"using the arrays in {folder}")
        else:
            try:
                export(arguments.model, folder)
            except ImportError as error:
                sys.exit(f"{error}: exporting needs `pip install torch transformers`")
        verdicts = [
            matches_pytorch(arguments.weft, arguments.device, folder, dtype, result)
            for dtype in TOLERANCES
        ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
