"""What the built libraries and the command show to other programs."""

import re
import subprocess
from pathlib import Path

PRIVATE_VARIABLES = {"WEFT_RUN_RECEIPT"}  # from `weft run` to libweft_blas


def output(*command):
    return subprocess.check_output(command, text=True)


def library_facts(build):
    for library in ("libweft", "libweft_blas"):
        path = Path(build, "lib", f"{library}.so")
        soname = re.search(r"SONAME\s+(\S+)", output("objdump", "-p", path))
        yield f"{library} has the soname {soname and soname[1]}"
        for symbol in sorted(output("nm", "-D", "--defined-only", "-j", path).split()):
            yield f"{library} exports {symbol}"


def command_facts(build):
    weft = Path(build, "bin", "weft")
    for command in re.findall(r"^  ([a-z]+) ", output(weft, "--help"), re.MULTILINE):
        usage = output(weft, command, "--help")
        yield f"command {command} takes " + (
            re.match(rf"usage: weft {command} ?(.*?) ?(\[OPTION\.\.\.\])?\n", usage)[1] or "nothing"
        )
        for letter, word, value in re.findall(
            r"^ +(?:(-\w), )?(--\S+)( [A-Z])?", usage, re.MULTILINE
        ):
            for option in filter(None, (letter, word)):
                yield f"command {command} has {option}{' VALUE' if value else ''}"


def variable_facts(root):
    """From the sources, since the GPU libraries may not have been built."""
    text = "".join(path.read_text() for path in Path(root, "src").rglob("*.c"))
    names = set(re.findall(r'\("(WEFT_[A-Z_]+)"\)', text)) - PRIVATE_VARIABLES
    return [f"variable {name}" for name in sorted(names)]
