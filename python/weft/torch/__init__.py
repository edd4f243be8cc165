"""weft inside PyTorch: a differentiable matmul, and packed linear layers for inference."""

from ._accelerate import Report, accelerate
from ._linear import PackedLinear
from ._matmul import matmul

__all__ = ["PackedLinear", "Report", "accelerate", "matmul"]
