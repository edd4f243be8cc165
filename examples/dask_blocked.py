#!/usr/bin/env python3
"""A blocked product over Dask's worker processes, with weft as each block's kernel.

It starts two workers on this machine, or uses the cluster whose scheduler is given.
"""

import argparse
import os
import sys
import time
from typing import Any

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, get_worker

import weft


def block_of_product(row: list[Any], column: list[Any], threads: int) -> Any:
    """Sums a row of a's blocks times a column of b's in place, with no temporary for each term."""
    total = weft.matmul(row[0], column[0], threads=threads)
    for a, b in zip(row[1:], column[1:], strict=True):
        weft.matmul(a, b, out=total, beta=1, threads=threads)
    get_worker().log_event("weft", os.getpid())
    return total


def matmul(a: Any, b: Any, threads: int = 1) -> Any:
    """Dask runs a task on each core, so by default each takes one thread."""
    meta = np.empty((0, 0), np.result_type(a, b))
    return da.blockwise(block_of_product, "ij", a, "ik", b, "kj", threads=threads, meta=meta)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=4000)
    parser.add_argument("--block", type=int, default=1000)
    parser.add_argument("--scheduler", help="its address")
    options = parser.parse_args()

    cluster = options.scheduler or LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with Client(cluster) as client:
        random = da.random.default_rng(0)
        shape = (options.size, options.size)
        a, b = client.persist([random.normal(size=shape, chunks=options.block) for _ in "ab"])
        start = time.perf_counter()
        c = matmul(a, b).compute()
        seconds = time.perf_counter() - start
        error = np.abs(c - (a @ b).compute()).max()
        processes = {process for _, process in client.get_events("weft")}
    if not options.scheduler:
        cluster.close()

    print(f"{len(processes)} processes took {seconds:.2f} s; Dask's product differs by {error:.1e}")
    sys.exit(0 if error < 1e-12 * options.size else "that is too much")


if __name__ == "__main__":
    main()
