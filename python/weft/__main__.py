"""Starts the `weft` command, which is a C program inside the package."""

import os
import signal
import sys

from . import _core


def main() -> None:
    # Python ignores these two, and a program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(_core.__file__), "bin", "weft")
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
