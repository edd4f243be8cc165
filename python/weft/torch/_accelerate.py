"""Swaps a model's linear layers for packed ones."""

import dataclasses
import fnmatch
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import nn

from .. import _core
from .._device import Device
from . import _fusion
from ._linear import PackedLinear, Recipe

CONV1D = "transformers.pytorch_utils.Conv1D"
FLOATS = (torch.float32, torch.float64, torch.float16, torch.bfloat16)


@dataclasses.dataclass
class Report:
    """What accelerate did, by the names of the modules."""

    changed: dict[str, str] = dataclasses.field(default_factory=dict)  # and into what
    left: dict[str, str] = dataclasses.field(default_factory=dict)  # and why
    fused: dict[str, str] = dataclasses.field(default_factory=dict)  # and which activations

    def __str__(self) -> str:
        parts = {"packed": self.changed, "fused": self.fused, "left": self.left}
        lines = [", ".join(f"{len(modules)} {verb}" for verb, modules in parts.items())]
        for verb, modules in parts.items():
            lines += [f"{verb:6} {name or '(model)'}: {what}" for name, what in modules.items()]
        return "\n".join(lines)


def is_linear(module: nn.Module) -> bool:
    return isinstance(module, nn.Linear) or _fusion.class_path(module) == CONV1D


def reason_to_leave(
    layer: nn.Module, names: list[str], skip: list[str], recipe: Recipe
) -> str | None:
    if any(fnmatch.fnmatchcase(name, pattern) for name in names for pattern in skip):
        return "it is in skip"
    if names == [""]:
        return "a model cannot replace itself: put it in an nn.Sequential"
    if isinstance(layer, nn.Linear) and type(layer) is not nn.Linear:
        return f"it is a {type(layer).__name__}, which may do more than nn.Linear"
    if _fusion.has_hooks(layer) or "forward" in vars(layer):
        return "it has hooks, or a forward of its own"
    weight = layer.weight
    if type(weight) is not nn.Parameter or weight.layout != torch.strided:
        return "its weight is not a plain parameter"
    if weight.dtype not in FLOATS or (recipe.encoding and weight.dtype == torch.float64):
        return f"its weight is {weight.dtype}"
    if weight.device.type not in ("cpu", "cuda"):
        return f"its weight is on {weight.device}"
    try:
        Device(weight.device)
    except ValueError as error:
        return str(error)
    return None


def output_heads(model: nn.Module) -> set[int]:
    """The ids of the layers that turn hidden states into a vocabulary's logits."""
    tables = {id(module.weight) for module in model.modules() if isinstance(module, nn.Embedding)}
    return {
        id(module)
        for name, module in model.named_modules()
        if name.rpartition(".")[2] == "lm_head" or id(module._parameters.get("weight")) in tables
    }


def packed_twin(layer: nn.Module, recipe: Recipe, **mode: Any) -> PackedLinear:
    transposed = isinstance(layer, nn.Linear)
    weight, bias = layer.get_parameter("weight"), layer._parameters.get("bias")
    weights = recipe(weight.T if transposed else weight)
    twin = PackedLinear(weights, bias, dtype=weight.dtype, transposed=transposed, **mode)
    twin.recipe, twin.training = recipe, layer.training
    return twin


def accelerate(
    model: nn.Module,
    weights: str | Callable[[str], str | None] | None = None,
    *,
    group: int | None = None,
    zero_points: bool = False,
    skip: str | Iterable[str] = (),
    fuse: bool = True,
    reproducible: bool = False,
    precision: str = "full",
) -> Report:
    """Replaces each nn.Linear and Hugging Face Conv1D by a PackedLinear, in place, for inference.

    `weights` is None to keep their type, "bfloat16", "float16", an encoding of weft.quantize, or a
    function from a layer's name to one of these. With "int4" or "mxfp4", a language model's output
    head gets "int8". `skip` has shell patterns of names. `fuse` also moves activations and gates
    into the layers before them, where a module is a simple chain.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"model is a {type(model).__name__}, which is no nn.Module")
    _core.explain([[0.0]], [[0.0]], precision=precision)  # to fail now, not at the first input
    patterns = [skip] if isinstance(skip, str) else list(skip)
    # A layer may have several names. Holding no layer lets each be freed as it is replaced.
    names_by_layer: dict[int, list[str]] = {}
    for name, module in model.named_modules(remove_duplicate=False):
        if is_linear(module):
            names_by_layer.setdefault(id(module), []).append(name)

    report, heads = Report(), output_heads(model)
    for names in names_by_layer.values():
        layer = model.get_submodule(names[0])
        encoding = weights(names[0]) if callable(weights) else weights
        if weights in ("int4", "mxfp4") and id(layer) in heads:
            encoding = "int8"  # with a 4-bit head, GPT-2's perplexity is in the thousands
        recipe = Recipe(encoding, group, zero_points)
        if reason := reason_to_leave(layer, names, patterns, recipe):
            report.left |= dict.fromkeys(names, reason)
            continue
        twin = packed_twin(layer, recipe, reproducible=reproducible, precision=precision)
        for name in names:
            parent, _, attribute = name.rpartition(".")
            setattr(model.get_submodule(parent), attribute, twin)
            report.changed[name] = twin.extra_repr()

    for name, module in model.named_modules() if fuse else ():
        if fused := _fusion.fuse(module):
            report.fused[name] = ", ".join(fused)
    return report
