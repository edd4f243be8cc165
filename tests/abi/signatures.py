"""The public names of a Python package, and how each may be called."""

import inspect
from inspect import Parameter

CALLED_BY_OPERATORS = {"__init__", "__call__", "__rmatmul__"}


def callable_facts(name, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    variadic = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    required = [p.name for p in parameters if p.default is p.empty and p.kind not in variadic]
    yield f"{name} needs {', '.join(required) or 'nothing'}"
    for place, p in enumerate(parameters, 1):
        default = "" if p.default is p.empty else f" = {p.default!r}"
        if p.kind in variadic:
            yield f"{name} takes any {p.kind.description} argument"
            continue
        if p.kind != Parameter.POSITIONAL_ONLY:
            yield f"{name} has the keyword {p.name}{default}"
        if p.kind != Parameter.KEYWORD_ONLY:
            yield f"{name} has {p.name}{default} in place {place}"


def class_facts(name, kind):
    members = {}
    for base in reversed(kind.__mro__):
        if base.__module__.partition(".")[0] == name.partition(".")[0]:
            members |= inspect.get_annotations(base) | vars(base)
    for member in sorted(members):
        if member.startswith("_") and member not in CALLED_BY_OPERATORS:
            continue
        value = getattr(kind, member, None)
        if inspect.isroutine(value):
            yield from callable_facts(f"{name}.{member}", value)
        else:
            yield f"{name} has the attribute {member}"


def module_facts(module):
    for member in module.__all__:
        name, value = f"{module.__name__}.{member}", getattr(module, member)
        yield from (class_facts if inspect.isclass(value) else callable_facts)(name, value)
