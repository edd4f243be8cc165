"""Moves activations and gates into the linear layers before them.

Only a module whose forward does nothing but pass one tensor through its children is rewritten. The
children stay as they are, so each still gives its own result when it is called directly.
"""

import copy
import inspect
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, fx, nn

from ._linear import PackedLinear

ACTIVATION_CLASSES = {
    "torch.nn.modules.activation.ReLU": "relu",
    "torch.nn.modules.activation.GELU": "gelu",
    "torch.nn.modules.activation.SiLU": "silu",
    "torch.nn.modules.activation.Sigmoid": "sigmoid",
    "torch.nn.modules.activation.Tanh": "tanh",
    "transformers.activations.GELUActivation": "gelu",
    "transformers.activations.GELUTanh": "gelu_tanh",
    "transformers.activations.NewGELUActivation": "gelu_tanh",
    "transformers.activations.PytorchGELUTanh": "gelu_tanh",
    "transformers.activations.SiLUActivation": "silu",
}
ACTIVATION_FUNCTIONS: dict[object, str] = {
    torch.relu: "relu",
    torch.sigmoid: "sigmoid",
    torch.tanh: "tanh",
    nn.functional.relu: "relu",
    nn.functional.gelu: "gelu",
    nn.functional.silu: "silu",
}
# A forward that names anything else may have flags or side effects, which a trace would miss.
HARMLESS_NAMES = {"torch", "nn", "functional", "F", *ACTIVATION_FUNCTIONS.values()}


class Step(NamedTuple):
    """x becomes module(x), activation(module(x)), or activation(module(x)) * up(x)."""

    module: nn.Module
    activation: str | None = None
    up: nn.Module | None = None


def class_path(module: nn.Module) -> str:
    return f"{type(module).__module__}.{type(module).__name__}"


def has_hooks(module: nn.Module) -> bool:
    return bool(module._forward_hooks or module._forward_pre_hooks or module._backward_hooks)


class FusedForward:
    """Takes the place of one module's forward, while its children are the same and unhooked."""

    def __init__(self, module: nn.Module, steps: list[Step]) -> None:
        self.module, self.steps = module, steps
        self.children = list(module._modules.values())

    def is_valid(self) -> bool:
        now = self.module._modules
        if len(now) != len(self.children):
            return False
        for child, known in zip(now.values(), self.children, strict=True):
            if child is not known or (child is not None and has_hooks(child)):
                return False
        return True

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if kwargs or len(args) != 1 or not self.is_valid():
            return type(self.module).forward(self.module, *args, **kwargs)
        x: Tensor = args[0]
        for module, activation, up in self.steps:
            y = module(x, activation) if activation else module(x)
            x = y if up is None else up(x, None, y)
        return x


class ChildTracer(fx.Tracer):
    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        return True


def is_transparent(module: nn.Module) -> bool:
    forward: Callable[..., Any] = type(module).forward
    if "forward" in vars(module) or not inspect.isfunction(forward):
        return False
    if forward is nn.Sequential.forward:
        return True
    code = forward.__code__
    return (
        len(inspect.signature(forward).parameters) == code.co_argcount == 2
        and not code.co_freevars
        and not any(map(inspect.iscode, code.co_consts))
        and set(code.co_names) <= HARMLESS_NAMES | module._modules.keys()
    )


class Reader:
    """Reads steps off a module's graph, from the output backwards."""

    def __init__(self, module: nn.Module) -> None:
        self.module = module

    def child(self, node: Any) -> nn.Module | None:
        if isinstance(node, fx.Node) and node.op == "call_module" and len(node.args) == 1:
            return None if node.kwargs else self.module.get_submodule(str(node.target))
        return None

    def activation(self, node: fx.Node) -> str | None:
        if (child := self.child(node)) is not None:
            name, form = ACTIVATION_CLASSES.get(class_path(child)), vars(child).get("approximate")
        elif node.op == "call_function" and len(node.args) == 1:
            name, form = ACTIVATION_FUNCTIONS.get(node.target), node.kwargs.get("approximate")
        else:
            return None
        return "gelu_tanh" if name == "gelu" and form == "tanh" else name

    def activated_linear(self, node: Any) -> tuple[Step, Any] | None:
        activation = isinstance(node, fx.Node) and self.activation(node)
        if activation and isinstance(linear := self.child(node.args[0]), PackedLinear):
            return Step(linear, activation), node.args[0].args[0]
        return None

    def gate(self, node: Any) -> tuple[Step, Any] | None:
        if getattr(node, "target", None) is not operator.mul:
            return None
        for activated, plain in (node.args, node.args[::-1]):
            found, up = self.activated_linear(activated), self.child(plain)
            if found and isinstance(up, PackedLinear) and plain.args[0] is found[1]:
                return found[0]._replace(up=up), found[1]
        return None

    def plain(self, node: Any) -> tuple[Step, Any] | None:
        child = self.child(node)
        return None if child is None else (Step(child), node.args[0])

    def steps(self, graph: fx.Graph) -> list[Step]:
        """Empty unless they account for every node."""
        first, *body, last = graph.nodes
        steps: list[Step] = []
        node = last.args[0]
        while found := self.gate(node) or self.activated_linear(node) or self.plain(node):
            steps.insert(0, found[0])
            node = found[1]
        nodes = sum(1 if not step.activation else 2 if step.up is None else 4 for step in steps)
        return steps if node is first and nodes == len(body) else []


def fuse(module: nn.Module) -> list[str]:
    """Returns what was fused, which may be nothing."""
    if not any(isinstance(child, PackedLinear) for child in module.children()):
        return []
    if not is_transparent(module):
        return []
    try:
        graph = ChildTracer().trace(copy.copy(module))
    except Exception:  # whatever a forward raises on a symbol, it is no simple chain
        return []
    steps = Reader(module).steps(graph)
    fused = [f"{s.activation}{'' if s.up is None else ' gate'}" for s in steps if s.activation]
    if fused:
        vars(module)["forward"] = FusedForward(module, steps)
    return fused
