"""Importing, threads, devices and the command."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import weft


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_importing_brings_in_nothing_else():
    script = "import sys; old = set(sys.modules); import weft; print(*set(sys.modules) - old)"
    packages = {name.partition(".")[0] for name in python("-c", script).stdout.split()}
    assert packages <= {"weft", "__future__"}


@pytest.mark.parametrize("imports", ["weft, threadpoolctl", "threadpoolctl, weft"])
def test_threadpoolctl(imports):
    script = f"""
import {imports}, numpy
weft.set_num_threads(2)
x = numpy.ones((999, 999))
with threadpoolctl.threadpool_limits(1, user_api="blas"):
    print(weft.explain(x, x).splitlines()[0])
print(*[p["num_threads"] for p in threadpoolctl.threadpool_info() if p["internal_api"] == "weft"])
"""
    limited, restored = python("-c", script).stdout.splitlines()
    assert "1 thread" in limited
    assert restored == "2"


def test_the_gil_is_released():
    """Python is told never to switch threads, so the other runs only if weft lets go."""
    x, ran, go = np.ones((500, 500)), [], threading.Event()
    other = threading.Thread(target=lambda: go.wait() and ran.append(True))
    other.start()
    out, interval = weft.matmul(x, x), sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        go.set()
        assert any(weft.matmul(x, x, out=out, threads=1) is out and ran for _ in range(1000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_threads_share_packed_weights(whole):
    inputs, b = whole(32, 50, 200), whole(200, 300)
    packed = weft.pack(b)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda a: weft.matmul(a, packed), inputs))
    np.testing.assert_array_equal(results, inputs @ b)


@pytest.fixture(params=["cpu", "cuda", "xe"])
def device(request):
    try:
        return weft.Device(request.param)
    except ValueError as error:
        pytest.skip(str(error))


def test_device_arrays(device, whole):
    a, b, bias = whole(20, 30), whole(40, 30).T, whole(40)
    packed = weft.pack(b, device=device)
    for weights in (device.upload(b), packed):
        result = weft.matmul(device.upload(a), weights, bias=device.upload(bias))
        assert (result.shape, result.dtype, result.device.name) == (
            (20, 40),
            "float32",
            device.name,
        )
        np.testing.assert_array_equal(result.download(), a @ b + bias)
    if device.name != "cpu":
        np.testing.assert_array_equal(packed.dequantize().download(), b)
        with pytest.raises(ValueError, match=f"a is on cpu but b is on {device}"):
            weft.matmul(a, packed)


def test_devices():
    cpu, memory = weft.Device(), np.zeros((1, 1), np.float32)
    weft.matmul([[2.0]], [[3.0]], out=cpu.empty((1, 1), memory=memory.ctypes.data))
    assert memory == 6
    assert cpu.measure_peak("float64", threads=1) > 0
    with pytest.raises(ValueError, match='"tpu" is not a device'):
        weft.Device("tpu")
    with pytest.raises(ValueError, match="no array has the shape"):
        cpu.empty((2**40, 2**40))
    with pytest.raises(MemoryError):
        cpu.empty((2**25, 2**25))


def test_the_command():
    assert weft.Device().description in python("-m", "weft", "info").stdout


def test_weft_run_reaches_numpy(monkeypatch):
    monkeypatch.setitem(os.environ, "WEFT_VERBOSE", "1")
    script = "import numpy; x = numpy.ones((90, 90)); print((x @ (x + 1))[0, 0])"
    done = python("-m", "weft", "run", "--", sys.executable, "-c", script)
    assert done.stdout == "180.0\n"
    assert "_f64_" in done.stderr
