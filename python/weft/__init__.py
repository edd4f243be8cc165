"""Matrix multiplication at the hardware's limit, for NumPy, PyTorch, JAX and CuPy.

y = weft.matmul(x, w, bias=b, activation="gelu")
w4 = weft.quantize(w, "int4")
y = weft.matmul(x, w4)
"""

from . import _core, _threadpoolctl
from ._core import explain, get_num_threads, matmul, set_num_threads
from ._device import Device, DeviceArray
from ._products import Plan, gemm
from ._weights import Codes, Packed, pack, quantize

__all__ = [
    "Codes",
    "Device",
    "DeviceArray",
    "Packed",
    "Plan",
    "explain",
    "gemm",
    "get_num_threads",
    "matmul",
    "pack",
    "quantize",
    "set_num_threads",
]
__version__: str = _core.version

_threadpoolctl.register_once_imported()

TYPE_CHECKING = False  # the typing module is slow to import
if TYPE_CHECKING:
    from . import torch as torch
else:

    def __getattr__(name: str) -> object:
        if name != "torch":
            raise AttributeError(f"module 'weft' has no attribute {name!r}")
        import importlib

        return importlib.import_module("weft.torch")
