#!/usr/bin/env python3
"""Llama 3 8B's feed-forward block on a GPU: PyTorch in bf16, and weft in bf16 and int4.

Each replays a CUDA graph. tests/python/test_cuda.py checks the int4 block's results.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from timing import race, report

import weft

WIDTH, HIDDEN = 4096, 14336
BLOCKS = 3  # of 90 MB each in int4, so that none is still in L2 when its turn comes again


def in_pytorch(x: torch.Tensor, gate_and_up: torch.Tensor, down: torch.Tensor) -> torch.Tensor:
    gate, up = (x @ gate_and_up).chunk(2, -1)
    return torch.nn.functional.silu(gate) * up @ down


def in_weft(x: torch.Tensor, gate_and_up: weft.Packed, down: weft.Packed) -> torch.Tensor:
    return weft.matmul(weft.matmul(x, gate_and_up, activation="swiglu"), down)


def gpu_time(
    block: Callable[..., object], x: torch.Tensor, weights: Sequence[Sequence[Any]]
) -> Callable[[], float]:
    block(x, *weights[0])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for pair in [*weights] * 3:
            block(x, *pair)

    def measure() -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        graph.replay()  # keeps the GPU busy while the host queues the rest
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1e3 / (3 * len(weights))

    return measure


def main() -> None:
    normal = partial(torch.randn, device="cuda", dtype=torch.bfloat16)
    dense = [
        (normal(2 * HIDDEN, WIDTH).T / 64, normal(WIDTH, HIDDEN).T / 64) for _ in range(BLOCKS)
    ]
    bf16 = [(weft.pack(first, gated=True), weft.pack(second)) for first, second in dense]
    int4 = [(weft.quantize(first, gated=True), weft.quantize(second)) for first, second in dense]
    print(weft.Device("cuda").description)
    for rows in (1, 16, 128, 2048):
        x = normal(rows, WIDTH)
        rivals = {
            "PyTorch bf16": gpu_time(in_pytorch, x, dense),
            "weft bf16": gpu_time(in_weft, x, bf16),
            "weft int4": gpu_time(in_weft, x, int4),
        }
        report(f"{rows} rows", race(rivals, 9), "us")


if __name__ == "__main__":
    main()
