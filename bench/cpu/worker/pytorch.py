"""PyTorch as a contestant of race.py. It speaks the protocol that main.c describes.

Plain, it is `torch.mm` or `torch._int_mm`. With the option `packed` it is the oneDNN linear layer
that Inductor compiles frozen weights to, which turns integer sums into f32.
"""

import ctypes
import itertools
import signal
import sys
import time
from collections.abc import Callable

import torch

FLOATS = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
INTEGERS = {"s8": (-128, 128, torch.int8), "u8": (0, 256, torch.uint8), "u7": (0, 128, torch.uint8)}
SAMPLES = 64
PR_SET_PDEATHSIG = 1
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4

Call = Callable[[], torch.Tensor]


def draw(number_type: str, rows: int, columns: int) -> torch.Tensor:
    if number_type in FLOATS:
        return torch.empty(rows, columns, dtype=FLOATS[number_type]).uniform_(-1, 1)
    low, high, dtype = INTEGERS[number_type]
    return torch.randint(low, high, (rows, columns), dtype=dtype)


def plain_call(a: torch.Tensor, b: torch.Tensor) -> Call:
    is_float = a.is_floating_point()
    out = torch.empty(a.shape[0], b.shape[1], dtype=a.dtype if is_float else torch.int32)
    multiply, own = torch.mm if is_float else torch._int_mm, b.clone()
    return lambda: multiply(a, own, out=out)


def packed_call(a: torch.Tensor, b: torch.Tensor) -> Call:
    weights = b.t().contiguous()
    if a.is_floating_point():
        packed = torch.ops.mkldnn._reorder_linear_weight(weights, a.shape[0])
        linear = torch.ops.mkldnn._linear_pointwise.default
        return lambda: linear(a, packed, None, "none", [], "")
    packed = torch.ops.onednn.qlinear_prepack(weights, list(a.shape))
    scales, zeros = torch.ones(b.shape[1]), torch.zeros(b.shape[1], dtype=torch.int64)
    linear = torch.ops.onednn.qlinear_pointwise.default
    rest: tuple[object, ...] = (None, 1.0, 0, torch.float32, "none", [], "")
    return lambda: linear(a, 1.0, 0, packed, scales, zeros, *rest)


class Product:
    def __init__(self, request: list[str], options: dict[str, str]) -> None:
        number_type = options.get("type", request[0])
        m, n, k = (int(size) for size in request[1:4])
        b_type = number_type if number_type in FLOATS else "s8"
        a = draw(number_type, m, k)
        b = draw(b_type, n, k).t() if request[4] == "nk" else draw(b_type, k, n)
        copies = max(-(-(int(options["rotate"]) << 20) // b.nbytes), 1)
        make = packed_call if "packed" in options else plain_call
        self.calls = itertools.cycle([make(a, b) for _ in range(copies)])

        self.places = torch.randint(m, (SAMPLES,)), torch.randint(n, (SAMPLES,))
        terms = a[self.places[0]].double() * b.t()[self.places[1]].double()
        self.expected, self.magnitude = terms.sum(1), terms.abs().sum(1)
        self.seconds = 0.0
        self.time(0)

    def time(self, slice_seconds: float) -> float:
        if self.seconds < slice_seconds:  # the others have had the caches since its last turn
            next(self.calls)()
        start = time.perf_counter()
        for calls in itertools.count(1):
            result = next(self.calls)()
            self.seconds = (time.perf_counter() - start) / calls
            if self.seconds * calls >= slice_seconds:
                break
        self.check(result)
        return self.seconds

    def check(self, result: torch.Tensor) -> None:
        tolerance = torch.zeros(())
        if result.is_floating_point():
            summing, narrowing = 8 * torch.finfo(torch.float32).eps, torch.finfo(result.dtype).eps
            tolerance = summing * self.magnitude + narrowing * self.expected.abs()
        if not ((result[self.places].double() - self.expected).abs() <= tolerance).all():
            print("fail wrong result", flush=True)
            sys.exit(1)


def main() -> None:
    libc = ctypes.CDLL(None)
    libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
    options = dict(option.partition("=")[::2] for option in sys.argv[1:])
    print(f"ok PyTorch {torch.__version__}", flush=True)
    product = None
    for word, *request in map(str.split, sys.stdin):
        if word == "time" and product:
            print(f"ok {product.time(float(request[0]))}", flush=True)
            continue
        product = None
        if request[0] not in FLOATS | INTEGERS or request[5] != "gemm":
            print("skip it is raced on gemm in f32 and narrower types only", flush=True)
            continue
        try:
            product = Product(request, options)
            print("ok", flush=True)
        except RuntimeError as error:
            print(f"skip {str(error).splitlines()[0]}", flush=True)


if __name__ == "__main__":
    with torch.inference_mode():
        main()
