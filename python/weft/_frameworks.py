"""What weft knows of each kind of array. The binding imports this at the first product.

A framework is looked for only among the modules that the program has imported itself.
"""

import functools
import numbers
import sys
from typing import Any

import numpy as np

from . import _core
from ._device import Device

Shape = tuple[int, ...]

DLPACK_CUDA = (2, 13)  # device and managed memory
DEFAULT_STREAM = 1  # DLPack's name for CUDA's stream 0
NO_STREAM = -1


def dtype_name(dtype: Any) -> str:
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    if isinstance(dtype, str) and dtype.startswith(("bfloat", "float8")):
        return dtype
    return str(np.dtype(dtype).name)


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name.startswith(("bfloat", "float8")):
        import ml_dtypes  # noqa: F401  (it registers the names)
    return np.dtype(name)


def capsule_of(array: Any, stream: int | None) -> object:
    """On CUDA, `stream` waits for whatever writes the array."""
    if array.__dlpack_device__()[0] not in DLPACK_CUDA:
        stream = None
    elif not stream:
        stream = DEFAULT_STREAM
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 1))
    except TypeError:  # before DLPack 1.0
        return array.__dlpack__(stream=stream)


class Adapter:
    """For NumPy, and whatever it can view or convert: buffers, lists and numbers."""

    exchange: object = None  # DLPack's C exchange API
    has_exchange = False  # set by the binding if it can use that: `export` may return the array
    shares_stream = False  # whether the framework orders its work and memory by `stream`
    thread_library: str | None = None  # a library with PyTorch's parallel-for

    def traits(self) -> tuple[object, ...]:
        """What the binding keeps."""
        methods = (self.export, self.stream, self.allocate, self.prepare_to_write)
        return (*methods, self.exchange, self.shares_stream, self.thread_library)

    def export(self, array: Any, stream: int | None) -> object:
        """An ndarray or a DLPack capsule. `stream` is another framework's, which will use it."""
        if isinstance(array, list | tuple | numbers.Number) or hasattr(array, "__array__"):
            return np.asarray(array)
        try:
            return np.asarray(memoryview(array))
        except TypeError:
            raise TypeError(f"weft takes arrays, and a {type(array).__name__} is none") from None

    def stream(self, array: Any) -> int:
        return 0

    def allocate(self, like: Any, shape: Shape, dtype: str, zeroed: bool) -> Any:
        return (np.zeros if zeroed else np.empty)(shape, numpy_dtype(dtype))

    def scalar(self, like: Any, value: float, dtype: str) -> Any:
        """An array of no axes, where `like` is."""
        return np.array(value, dtype)

    def prepare_to_write(self, array: Any) -> None:
        if not isinstance(array, np.ndarray):
            try:
                memoryview(array)
            except TypeError:
                raise TypeError(f"weft cannot write into a {type(array).__name__}") from None

    def detach(self, array: Any) -> Any:
        return array

    def allocate_on_host(self, shape: Shape, dtype: str) -> Any:
        return np.empty(shape, numpy_dtype(dtype))

    def from_host(self, array: Any, device: Device) -> Any:
        return array


class Native(Adapter):
    """For weft's own DeviceArray."""

    shares_stream = True

    def export(self, array: Any, stream: int | None) -> object:
        return array

    def allocate(self, like: Any, shape: Shape, dtype: str, zeroed: bool) -> Any:
        if zeroed:
            return like.device.upload(np.zeros(shape, numpy_dtype(dtype)))
        return like.device.empty(shape, dtype)

    def scalar(self, like: Any, value: float, dtype: str) -> Any:
        return like.device.upload(np.array(value, dtype))

    def prepare_to_write(self, array: Any) -> None:
        pass

    def from_host(self, array: Any, device: Device) -> Any:
        return device.upload(array)


class DLPack(Adapter):
    """For any other library that speaks DLPack. Results are its own if it has an array API."""

    def export(self, array: Any, stream: int | None) -> object:
        return capsule_of(array, stream)

    def allocate(self, like: Any, shape: Shape, dtype: str, zeroed: bool) -> Any:
        if hasattr(like, "__array_namespace__"):
            space = like.__array_namespace__()
            create = space.zeros if zeroed else space.empty
            return create(shape, dtype=getattr(space, dtype), device=like.device)
        if like.__dlpack_device__()[0] in DLPACK_CUDA:
            raise TypeError(f"weft cannot create a {type(like).__name__}: give out")
        return super().allocate(like, shape, dtype, zeroed)

    def scalar(self, like: Any, value: float, dtype: str) -> Any:
        if not hasattr(like, "__array_namespace__"):
            return super().scalar(like, value, dtype)
        space = like.__array_namespace__()
        return space.full((), value, dtype=getattr(space, dtype), device=like.device)

    def prepare_to_write(self, array: Any) -> None:
        pass


class Torch(DLPack):
    shares_stream = True

    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.dtypes = vars(torch)
        self.exchange = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
        self.thread_library = torch._C.__file__

    def export(self, array: Any, stream: int | None) -> object:
        if array.requires_grad and self.torch.is_grad_enabled():
            raise ValueError(
                "a tensor requires grad, which weft.matmul would lose: "
                "use weft.torch.matmul, or torch.no_grad()"
            )
        if array.is_neg() or array.is_conj():  # flags that DLPack does not carry
            array = array.resolve_neg().resolve_conj()
        if self.has_exchange and stream is None:
            return array
        return capsule_of(array.detach(), NO_STREAM if stream is None else stream)

    def stream(self, array: Any) -> int:
        return int(self.torch.cuda.current_stream(array.device).cuda_stream)

    def allocate(self, like: Any, shape: Shape, dtype: str, zeroed: bool) -> Any:
        create = like.new_zeros if zeroed else like.new_empty
        # PyTorch takes a microsecond longer over a tuple, and some time over any keyword.
        if shape and like.dtype is self.dtypes[dtype]:
            return create(*shape)
        return create(shape, dtype=self.dtypes[dtype])

    def scalar(self, like: Any, value: float, dtype: str) -> Any:
        return like.new_full((), value, dtype=self.dtypes[dtype])

    def prepare_to_write(self, array: Any) -> None:
        if array.is_neg() or array.is_conj():
            raise ValueError("out is a negated or conjugated view")
        self.torch.autograd.graph.increment_version(array)

    def detach(self, array: Any) -> Any:
        return array.detach()

    def allocate_on_host(self, shape: Shape, dtype: str) -> Any:
        return self.torch.empty(shape, dtype=self.dtypes[dtype], device="cpu")

    def from_host(self, array: Any, device: Device) -> Any:
        return array.to(device.name)


class CuPy(DLPack):
    shares_stream = True

    def __init__(self, cupy: Any) -> None:
        self.cupy = cupy

    def export(self, array: Any, stream: int | None) -> object:
        return capsule_of(array, NO_STREAM if stream is None else stream)

    def stream(self, array: Any) -> int:
        return int(self.cupy.cuda.get_current_stream(array.device.id).ptr)

    def allocate(self, like: Any, shape: Shape, dtype: str, zeroed: bool) -> Any:
        with like.device:
            return (self.cupy.zeros if zeroed else self.cupy.empty)(shape, numpy_dtype(dtype))

    def scalar(self, like: Any, value: float, dtype: str) -> Any:
        with like.device:
            return self.cupy.full((), value, dtype)

    def from_host(self, array: Any, device: Device) -> Any:
        with self.cupy.cuda.Device(int(device.name.partition(":")[2])):
            return self.cupy.asarray(array)


class Jax(DLPack):
    """JAX shows nobody its streams, so a product runs on the default one and is waited for."""

    def __init__(self, jax: Any) -> None:
        self.jax = jax

    def export(self, array: Any, stream: int | None) -> object:
        if isinstance(array, self.jax.core.Tracer):
            raise TypeError("weft takes concrete JAX arrays: it cannot be traced by jit or grad")
        return capsule_of(array, stream)

    def allocate(self, like: Any, shape: Shape, dtype: str, zeroed: bool) -> Any:
        if self.jax.dtypes.canonicalize_dtype(dtype) != dtype:
            raise TypeError(f"JAX has no {dtype} unless jax_enable_x64 is set")
        # Under a trace, even zeros would be a tracer.
        with self.jax.ensure_compile_time_eval():
            return self.jax.numpy.zeros(shape, dtype, device=like.device)

    def prepare_to_write(self, array: Any) -> None:
        raise TypeError("JAX arrays are immutable, so none can be out")

    def from_host(self, array: Any, device: Device) -> Any:
        platform, _, index = device.name.partition(":")
        return self.jax.device_put(array, self.jax.local_devices(backend=platform)[int(index or 0)])


@functools.cache
def the_adapter(kind: type[Adapter], *module: object) -> Adapter:
    return kind(*module)


def adapter_for(array_type: type) -> Adapter:
    if issubclass(array_type, _core.Held):
        return the_adapter(Native)
    packages = {base.__module__.partition(".")[0] for base in array_type.__mro__}
    if issubclass(array_type, np.ndarray) or not hasattr(array_type, "__dlpack__"):
        return the_adapter(Adapter)
    for name, kind in (("torch", Torch), ("cupy", CuPy), ("jax", Jax)):
        if name in packages or f"{name}lib" in packages:
            return the_adapter(kind, sys.modules[name])
    return the_adapter(DLPack)


def scalar_like(like: Any, value: float, dtype: str) -> Any:
    return adapter_for(type(like)).scalar(like, value, dtype)


def as_weights(array: Any, device: object) -> Any:
    """The array free of autograd, or with a `device`, its copy there."""
    if array is None or device is None:
        return adapter_for(type(array)).detach(array)
    if not isinstance(array, np.ndarray):
        raise TypeError("device is for Codes and NumPy arrays: others are packed where they are")
    target = device if isinstance(device, Device) else Device(device)
    return array if target.name == "cpu" else target.upload(array)
