"""Weights that are laid out once, dense or quantised."""

from __future__ import annotations

from . import _core
from ._device import Device

TYPE_CHECKING = False  # the typing module is slow to import
if TYPE_CHECKING:
    from typing import Any, Literal, NoReturn, TypeVar

    from ._frameworks import Adapter

    Array = TypeVar("Array")


class Packed(_core.Held):
    """K x N weights, or a batch of them, from pack or quantize. They go where matmul's b goes."""

    encoding: str | None  # None for dense weights
    gated: bool
    nbytes: int
    _adapter: Adapter
    _quantized_by: tuple[str, int | None, bool] | tuple[()] = ()  # quantize's arguments

    @property
    def device(self) -> Device:
        return Device._of(self)

    def dequantize(self) -> Any:
        """The values that products use, in the kind of array that they came from."""
        host = self._adapter.allocate_on_host(self.shape, self.dtype)
        _core.unpack(self, host)
        return self._adapter.from_host(host, self.device)

    __array_ufunc__ = None  # so that NumPy leaves `a @ packed` to __rmatmul__

    def __rmatmul__(self, a: Array) -> Array:
        return _core.matmul(a, self)

    def __copy__(self) -> Packed:
        return self

    def __deepcopy__(self, memo: object) -> Packed:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError("packed weights belong to one process: store their source, and pack again")

    def __repr__(self) -> str:
        kind = ("gated " if self.gated else "") + (self.encoding or self.dtype)
        return f"<weft.Packed {self.shape} {kind} on {self.device}, {self.nbytes} bytes>"


class Codes:
    """Weights that are quantised already, in host memory, for pack to import without loss.

    The constructor takes "int8", "int4" and "mxfp4" with K x N codes (4-bit ones two to a byte
    along K, the earlier one low), and scales and zero points of K / group x N. Leading axes are a
    batch. `group` is by default what the shapes imply, and `k` all that the codes hold.
    """

    def __init__(
        self,
        encoding: str,
        codes: Any,
        scales: Any = None,
        zero_points: Any = None,
        *,
        group: int | None = None,
        group_index: Any = None,
        k: int | None = None,
    ) -> None:
        self.encoding, self.codes = encoding, codes
        if group is None and scales is not None and encoding in ROWS_PER_CODE:
            group = implied_group(k or rows_of(codes) * ROWS_PER_CODE[encoding], rows_of(scales))
        self._fields = (encoding, codes, scales, zero_points, group_index, k or 0, group or 0)

    @classmethod
    def gptq(
        cls,
        qweight: Any,
        scales: Any,
        qzeros: Any,
        g_idx: Any = None,
        *,
        version: Literal[1, 2],
        group: int | None = None,
    ) -> Codes:
        """A 4-bit GPTQ layer. Version 1 stores each zero point less one, and 2 as it is."""
        return cls(f"gptq_v{version}", qweight, scales, qzeros, group=group, group_index=g_idx)

    @classmethod
    def awq(cls, qweight: Any, scales: Any, qzeros: Any, *, group: int | None = None) -> Codes:
        """A 4-bit AWQ layer in the GEMM layout."""
        return cls("awq", qweight, scales, qzeros, group=group)

    @classmethod
    def gguf(cls, data: Any, tensor_type: Any) -> Codes:
        """A GGUF tensor's bytes, N rows of them. The type is a name, or the gguf package's enum."""
        return cls(f"gguf_{getattr(tensor_type, 'name', tensor_type)}".lower(), data)


ROWS_PER_CODE = {"int8": 1, "int4": 2, "gptq_v1": 8, "gptq_v2": 8, "awq": 1}


def rows_of(array: Any) -> int:
    shape: tuple[int, ...] = getattr(array, "shape", ())
    return int(shape[-2]) if len(shape) >= 2 else 1


def implied_group(k: int, groups: int) -> int | None:
    """Only a power of two is guessed: another quotient may stand for a partial last group."""
    if groups <= 1:
        return None
    group = k // groups
    if k % groups or group & (group - 1):
        raise ValueError(
            f"{groups} rows of scales for K = {k} are ambiguous: give the group's size"
        )
    return group


def describe(packed: Packed, source: object, encoding: str | None, gated: bool) -> Packed:
    from ._frameworks import adapter_for

    packed.encoding, packed.gated, packed._adapter = encoding, gated, adapter_for(type(source))
    return packed


def pack_dense(
    b: Any,
    second_half: Any,
    gated: bool,
    device: object,
    threads: int | None,
    encoding: str | None = None,
    group: int = 0,
    zero_points: bool = False,
) -> Packed:
    from ._frameworks import as_weights

    packed = Packed()
    first, second = (as_weights(half, device) for half in (b, second_half))
    packed.nbytes = _core.pack(packed, first, second, gated, encoding, group, zero_points, threads)
    return describe(packed, first, encoding, gated or second is not None)


def pack(
    b: Any,
    *,
    gated: bool = False,
    second_half: Any = None,
    device: object = None,
    threads: int | None = None,
) -> Packed:
    """Lays out K x N weights, a batch of them, or Codes, for products with any number of rows.

    Weights for swiglu and geglu need `gated`, or their second N columns as `second_half`.
    `device` takes Codes or a NumPy array to a GPU; other weights stay where they are.
    """
    if second_half is not None and isinstance(b, Codes) != isinstance(second_half, Codes):
        raise TypeError("b and second_half must both be Codes, or both be arrays")
    if not isinstance(b, Codes):
        return pack_dense(b, second_half, gated, device, threads)

    packed = Packed()
    handle = (device if isinstance(device, Device) else Device(device or "cpu"))._handle
    second = second_half and second_half._fields
    packed.nbytes = _core.import_codes(packed, b._fields, second, gated, handle, threads)
    return describe(packed, b.codes, b.encoding, gated or second is not None)


def quantize(
    b: Any,
    encoding: str = "int4",
    group: int | None = None,
    *,
    zero_points: bool = False,
    gated: bool = False,
    second_half: Any = None,
    device: object = None,
    threads: int | None = None,
) -> Packed:
    """Rounds weights to "int8", "int4" or "mxfp4", and packs them as pack does.

    Each `group` of a column's weights shares a scale, and optionally a zero point. It is 128 by
    default, and 32 for "mxfp4".
    """
    if group is not None and group < 1:
        raise ValueError(f"group is {group}: it must be 16 or more")
    packed = pack_dense(
        b, second_half, gated, device, threads, str(encoding), group or 0, zero_points
    )
    packed._quantized_by = (encoding, group, zero_points)
    return packed
