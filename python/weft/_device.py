"""Devices, and their memory for programs that use no GPU framework."""

from __future__ import annotations

from . import _core

TYPE_CHECKING = False  # the typing module is slow to import
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from numpy.typing import ArrayLike, NDArray


class Device:
    """The CPU or a GPU: "cpu", "cuda", "cuda:1" or "xe". It stays open until the process ends.

    On "xe", `stream` is the address of a cl_command_queue to adopt.
    """

    def __init__(self, name: object = "cpu", *, stream: int = 0) -> None:
        name = str(name)
        if name == "cpu:0":
            name = "cpu"
        elif name in ("cuda", "xe") and not stream:
            name += ":0"
        self._handle = _core.open_device(name, stream)

    @classmethod
    def _of(cls, tensor: _core.Held) -> Device:
        device = cls.__new__(cls)
        device._handle = tensor._device
        return device

    @property
    def name(self) -> str:
        return _core.describe_device(self._handle)[0]

    @property
    def description(self) -> str:
        """One line on the hardware."""
        return _core.describe_device(self._handle)[1]

    @property
    def kernels(self) -> dict[str, str | None]:
        """Each kernel's name, with None or the reason why this hardware cannot run it."""
        return dict(_core.list_kernels(self._handle))

    def measure_peak(
        self, dtype: object = "float32", *, threads: int | None = None, precision: str = "full"
    ) -> float:
        """Operations a second."""
        return _core.measure(self._handle, dtype, threads, precision)

    def measure_bandwidth(self, *, threads: int | None = None) -> float:
        """Bytes a second, read from main memory."""
        return _core.measure(self._handle, None, threads, None)

    def synchronize(self) -> None:
        """Waits for the default stream, on which DeviceArrays are multiplied."""
        _core.synchronize(self._handle)

    def empty(
        self, shape: Iterable[int], dtype: object = "float32", *, memory: int | None = None
    ) -> DeviceArray:
        """A contiguous array. `memory` is an address or a cl_mem that the caller keeps alive."""
        array = DeviceArray()
        array.nbytes = _core.hold(array, self._handle, tuple(shape), dtype, memory)
        return array

    def upload(self, values: ArrayLike) -> DeviceArray:
        import numpy as np

        host = np.asarray(values)
        host = host.astype(host.dtype.newbyteorder("="), order="C", copy=False)
        array = self.empty(host.shape, host.dtype)
        _core.upload(array, host.reshape(-1).view(np.uint8).data)
        return array

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"weft.Device({self.name!r})"


class DeviceArray(_core.Held):
    """An array from Device.upload or Device.empty, or the product of such arrays."""

    nbytes: int
    _transposes: DeviceArray | None = None

    @property
    def device(self) -> Device:
        return Device._of(self)

    @property
    def mT(self) -> DeviceArray:
        """The same memory with its last two axes exchanged."""
        if len(self.shape) < 2:
            raise ValueError(f"the shape is {self.shape}: mT needs two axes or more")
        view = DeviceArray()
        _core.transpose(view, self)
        view.nbytes, view._transposes = self.nbytes, self
        return view

    @property
    def T(self) -> DeviceArray:
        if len(self.shape) > 2:
            raise ValueError(f"the shape is {self.shape}: T is for matrices, and mT for batches")
        return self.mT if len(self.shape) == 2 else self

    def download(self) -> NDArray[Any]:
        import numpy as np

        from ._frameworks import numpy_dtype

        if self._transposes is not None:
            return self._transposes.download().swapaxes(-1, -2)
        host = np.empty(self.shape, numpy_dtype(self.dtype))
        _core.download(self, host.reshape(-1).view(np.uint8).data)
        return host

    def __repr__(self) -> str:
        return f"<weft.DeviceArray {self.shape} {self.dtype} on {self.device}>"
