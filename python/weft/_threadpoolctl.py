"""Tells threadpoolctl about weft. Importing it here would take longer than all the rest of weft."""

from __future__ import annotations

import sys

from . import _core

TYPE_CHECKING = False  # the typing module is slow to import too
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any


def register(threadpoolctl: Any) -> None:
    if not hasattr(threadpoolctl, "register"):  # before 3.2
        return

    class WeftController(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = "blas"
        internal_api = "weft"
        filename_prefixes = ("libweft.so",)
        check_symbols = ("weft_default_threads",)

        def get_num_threads(self) -> int:
            return _core.get_num_threads()

        def set_num_threads(self, num_threads: int) -> None:
            _core.set_num_threads(num_threads if num_threads > 0 else None)

        def get_version(self) -> str:
            return _core.version

    threadpoolctl.register(WeftController)


class ImportWatcher:
    """A finder that finds nothing itself, but has threadpoolctl's loader call `register`."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "threadpoolctl":
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and spec.loader:
            spec.loader = RegisteringLoader(spec.loader)  # type: ignore[assignment]
        return spec


class RegisteringLoader:
    def __init__(self, loader: Any) -> None:
        self.loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        register(module)


def register_once_imported() -> None:
    if threadpoolctl := sys.modules.get("threadpoolctl"):
        register(threadpoolctl)
    else:
        sys.meta_path.insert(0, ImportWatcher())
