"""Who can race, where their libraries are, and the settings that get the best out of each."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from . import RaceError, machine

# Each name's interface in the worker, and its library's file.
KINDS = {
    "weft": ("weft", "libweft.so"),
    "weft-blas": ("blas", "libweft_blas.so"),
    "openblas": ("blas", "libopenblas.so"),
    "mkl": ("blas", "libmkl_rt.so"),
    "blis": ("blas", "libblis.so"),
    "onednn": ("onednn-gemm", "libdnnl.so"),
    "onednn-matmul": ("onednn-matmul", "libdnnl.so"),
    "libxsmm": ("libxsmm", "libxsmm.so"),
    "ggml": ("ggml", "libggml-cpu.so"),
    "blas": ("blas", "libblas.so"),
    "torch": ("torch", ""),  # whichever this Python imports
}
TYPES = ["f32", "f64", "c64", "c128", "f16", "bf16", "s8", "u8", "u7"]
DEFAULT_PEERS = ["openblas", "mkl", "blis", "onednn", "onednn-matmul"]
# The options that a name takes, as patterns.
OPTIONS = {
    "weft": "plan|packed|reproducible|gelu|kernel=.+|weights=.+|precision=int8",
    "onednn-matmul": "packed",
    "torch": "packed",
    "ggml": "plain|weights=.+",
}

# Left in a shell, variables that begin so could hold a peer to older kernels or fewer threads.
PEER_VARIABLES = (
    *("OPENBLAS_", "GOTO_", "MKL_", "BLIS_", "DNNL_", "ONEDNN_", "LIBXSMM_"),
    *("OMP_", "GOMP_", "KMP_"),
)
THREAD_VARIABLES = [f"{owner}_NUM_THREADS" for owner in ("WEFT", "OPENBLAS", "MKL", "BLIS", "OMP")]


@dataclass(frozen=True)
class Contestant:
    label: str
    interface: str
    library: Path
    options: tuple[str, ...]
    variables: tuple[tuple[str, str], ...]

    def environment(self, threads: int) -> dict[str, str]:
        result = {k: v for k, v in os.environ.items() if not k.startswith(PEER_VARIABLES)}
        result |= dict.fromkeys(THREAD_VARIABLES, str(threads))
        if threads == 1:
            result["MKL_THREADING_LAYER"] = "SEQUENTIAL"  # cheaper calls than a team of one
        else:
            result["OMP_PROC_BIND"] = "true"
        return result | dict(self.variables)


def at_its_best(peer: str) -> list[str]:
    """BLIS 2.0 runs plain C on Zen 5. Which of its kernels are best there depends on the shape."""
    if peer == "blis" and machine.is_zen5_or_later():
        return [f"blis,BLIS_ARCH_TYPE={arch},label=blis-{arch}" for arch in ("skx", "zen3")]
    return [peer]


def find_library(file: str, prefix: Path | None) -> Path:
    if prefix is None:
        raise RaceError(f"name the prefix that holds lib/{file} with --peers, or give lib=PATH")
    if found := sorted((prefix / "lib").glob(f"{file}*")):
        return found[0]
    raise RaceError(f"{prefix / 'lib'} has no {file}")


def parse(text: str, build: Path, peers: Path | None) -> Contestant:
    """Reads NAME[,OPTION...], as race.py's help describes it."""
    kind, *settings = text.split(",")
    if kind not in KINDS:
        raise RaceError(f"'{kind}' is none of {', '.join(KINDS)}")
    interface, file = KINDS[kind]
    library, label = None, None
    options, variables, shown = [], [], [kind]
    for setting in settings:
        name, _, value = setting.partition("=")
        if name == "label" and value:
            label = value
        elif name == "lib" and value:
            library = Path(value).expanduser().absolute()
        elif name.isupper():
            variables.append((name, value))
        elif (name == "type" and value in TYPES) or (
            kind in OPTIONS and re.fullmatch(OPTIONS[kind], setting)
        ):
            options.append(setting)
        else:
            raise RaceError(f"{kind} has no option '{setting}'")
        shown.append(Path(value).name if name == "lib" else setting)
    prefix = build if kind.startswith("weft") else peers
    library = library or (find_library(file, prefix) if file else Path(kind))
    return Contestant(
        label or ",".join(shown), interface, library.absolute(), tuple(options), tuple(variables)
    )
