#!/usr/bin/env python3
"""Races weft's grouped bf16 and int4 products against PyTorch's bf16, and checks the first.

Each replays a CUDA graph, and the weights are several times L2. In skewed groups the experts'
shares of the rows follow Zipf's law.
"""

from functools import partial
from statistics import geometric_mean

import torch
from feed_forward import gpu_time
from timing import race, report, speedup

import weft

# Experts, their mean rows, N and K.
SHAPES = [
    (64, 128, 2048, 2048),
    (8, 1024, 14336, 4096),
    (32, 512, 4096, 1408),
    (128, 8, 1536, 2048),
]


def group_sizes(experts: int, rows: int, skewed: bool) -> torch.Tensor:
    if not skewed:
        return torch.full((experts,), rows)
    shares = 1 / (1 + torch.randperm(experts))
    choices = torch.multinomial(shares, experts * rows, replacement=True)
    return torch.bincount(choices, minlength=experts)


def race_shape(experts: int, rows: int, n: int, k: int, skewed: bool) -> float:
    normal = partial(torch.randn, device="cuda", dtype=torch.bfloat16)
    x, weights = normal(experts * rows, k) / k**0.5, normal(experts, n, k).mT
    sizes = group_sizes(experts, rows, skewed).int().cuda()
    theirs = partial(torch._grouped_mm, offs=sizes.cumsum(0).int())
    ours = partial(weft.matmul, group_sizes=sizes)
    torch.testing.assert_close(ours(x, weights), theirs(x, weights), rtol=1e-2, atol=1e-2)
    rivals = {"PyTorch": gpu_time(theirs, x, [[weights]]), "weft": gpu_time(ours, x, [[weights]])}
    rivals["weft int4"] = gpu_time(ours, x, [[weft.quantize(weights, "int4")]])
    samples = race(rivals, 11)
    report(f"{experts} of {rows}x{n}x{k}, {'skewed' if skewed else 'even'}", samples, "us")
    return speedup(samples, "weft", "PyTorch")


def main() -> None:
    torch.manual_seed(0)
    print(weft.Device("cuda").description)
    for skewed in (False, True):
        ratios = [race_shape(*shape, skewed) for shape in SHAPES]
        print(f"geometric mean {geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
