"""weft as the local kernel of engines with several processes, all on this machine."""

import ctypes.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(*command, **variables):
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | variables, timeout=300
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_dask():
    pytest.importorskip("distributed")
    done = run(sys.executable, EXAMPLES / "dask_blocked.py", "--size=700", "--block=128")
    assert done.stdout.startswith("2 processes")


@pytest.mark.parametrize("processes", [2, 4])
def test_scalapack(tmp_path, processes):
    library = ctypes.util.find_library("scalapack-openmpi")
    if not library or not shutil.which("mpirun.openmpi"):
        pytest.skip("it needs Debian's libscalapack-openmpi and openmpi-bin")
    program = tmp_path / "pdgemm"
    run("cc", "-O2", EXAMPLES / "scalapack.c", f"-l:{library}", "-o", program)
    mpirun = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--tag-output"]
    mpirun += ["--mca", "pml", "ob1", "--mca", "btl", "self,vader", "-n", str(processes)]
    done = run(*mpirun, sys.executable, "-m", "weft", "run", "--", program, "500", WEFT_VERBOSE="1")
    assert done.stdout.count(f"of {processes}: 0 of") == processes
    assert len(set(re.findall(r"^\[\d+,(\d+)\].*_f64_", done.stderr, re.MULTILINE))) == processes
