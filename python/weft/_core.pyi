from collections.abc import Sequence
from typing import Any, Literal, TypedDict, TypeVar, Unpack, overload

Array = TypeVar("Array")
Activation = Literal["relu", "gelu", "gelu_tanh", "silu", "sigmoid", "tanh", "swiglu", "geglu"]

class Keywords(TypedDict, total=False):
    out_dtype: object
    alpha: float
    beta: float
    bias: object
    activation: Activation | str | None
    residual: object
    reproducible: bool
    ops: Sequence[str | tuple[Any, ...]] | None
    a_scale: object
    b_scale: object
    a_zero_points: object
    b_zero_points: object
    a_block_scales: object
    b_block_scales: object
    group_sizes: object
    a_rows: object
    out_rows: object
    precision: Literal["full", "tf32", "split", "int8", "fast_fp8"] | str
    threads: int | None
    kernel: str | None
    allow_atomics: bool

version: str

class Held:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> str: ...
    @property
    def _device(self) -> object: ...

@overload
def matmul(a: Array, b: object, *, out: None = None, **keywords: Unpack[Keywords]) -> Array: ...
@overload
def matmul(a: object, b: object, *, out: Array, **keywords: Unpack[Keywords]) -> Array: ...
def explain(a: object, b: object, *, out: object = None, **keywords: Unpack[Keywords]) -> str: ...
def create_plan(a: object, b: object, **keywords: Any) -> tuple[object, int]: ...
def run_plan(plan: object, workspace: object, /, a: object, b: object, **keywords: Any) -> Any: ...
def gemm(
    a: object,
    b: object,
    out: object,
    alpha: complex,
    beta: complex,
    flags: int,
    reproducible: bool,
    threads: int | None,
    precision: str,
    kernel: str | None,
    /,
) -> None: ...
def pack(
    blank: Held,
    b: object,
    second_half: object,
    gated: bool,
    encoding: str | None,
    group: int,
    zero_points: bool,
    threads: int | None,
    /,
) -> int: ...
def import_codes(
    blank: Held,
    b: tuple[object, ...],
    second_half: tuple[object, ...] | None,
    gated: bool,
    device: object,
    threads: int | None,
    /,
) -> int: ...
def unpack(packed: Held, host: object, /) -> None: ...
def open_device(name: str, stream: int, /) -> object: ...
def describe_device(device: object, /) -> tuple[str, str]: ...
def list_kernels(device: object, /) -> list[tuple[str, str | None]]: ...
def synchronize(device: object, /) -> None: ...
def measure(
    device: object, dtype: object, threads: int | None, precision: str | None, /
) -> float: ...
def hold(
    blank: Held, device: object, shape: tuple[int, ...], dtype: object, memory: int | None, /
) -> int: ...
def transpose(blank: Held, base: Held, /) -> None: ...
def upload(array: Held, host: memoryview, /) -> None: ...
def download(array: Held, host: memoryview, /) -> None: ...
def set_num_threads(count: int | None, /) -> None: ...
def get_num_threads() -> int: ...
