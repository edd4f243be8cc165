"""`weft matmul` on files that NumPy writes, against NumPy's answers.

WEFT_COMMAND names the program, and WEFT_TEST_DEVICE the device if it is not the CPU.
"""

import itertools
import math
import os
import pickle
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

try:
    import numpy as np
except ImportError:
    print("skipped: NumPy is not installed")
    sys.exit(77)


def gelu(x):
    return x * np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gated(activation):
    return lambda x: activation(np.split(x, 2, axis=-1)[0]) * np.split(x, 2, axis=-1)[1]


ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "gelu": gelu,
    "gelu_tanh": lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
    "silu": lambda x: x * sigmoid(x),
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "swiglu": gated(lambda x: x * sigmoid(x)),
    "geglu": gated(gelu),
}


class AgainstNumpy(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.random = np.random.default_rng(0)

    def whole(self, shape, dtype="f4"):
        """Small whole numbers, whose products are exact in every type."""
        return self.random.integers(0 if np.dtype(dtype).kind in "ub" else -4, 5, shape).astype(
            dtype
        )

    def run_weft(self, *arguments):
        device = os.getenv("WEFT_TEST_DEVICE", "cpu")
        command = [os.path.abspath(os.environ["WEFT_COMMAND"]), "matmul", *arguments]
        command += ["-o", "c.npy", "--check", "--device", device]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)

    def matmul(self, a, b, *options, bias=None, version=None):
        for name, array in {"a": a, "b": b, "bias": bias}.items():
            if array is not None:
                with open(self.folder / f"{name}.npy", "wb") as file:
                    np.lib.format.write_array(file, np.asarray(array), version)
        if bias is not None:
            options += ("--bias", "bias.npy")
        run = self.run_weft("a.npy", "b.npy", *options)
        self.assertEqual((run.returncode, run.stderr), (0, ""))
        return np.load(self.folder / "c.npy")

    def assert_same(self, found, expected):
        self.assertEqual((found.shape, found.dtype), (expected.shape, expected.dtype))
        np.testing.assert_array_equal(found, expected)

    def test_orders_byte_orders_and_versions(self):
        for order, ends, major in itertools.product("CF", "<>", (1, 2, 3)):
            with self.subTest(order=order, ends=ends, major=major):
                dtype = ends + ("f2", "f4", "f8")[major - 1]
                a = self.whole((2, 3, 5), dtype).copy(order)
                b = self.whole((5, 4), dtype).copy(order)
                self.assert_same(self.matmul(a, b, version=(major, 0)), a @ b)

    def test_vectors_batches_and_empty_arrays(self):
        for a_shape, b_shape in [
            ((5,), (5,)),
            ((5,), (5, 3)),
            ((3, 5), (5,)),
            ((5,), (2, 5, 3)),
            ((2, 3, 5), (5,)),
            ((2, 1, 3, 5), (4, 5, 6)),
            ((2, 1, 2, 1, 2, 1, 3, 5), (2, 1, 2, 5, 4)),
            ((0, 5), (5, 3)),
            ((3, 5), (5, 0)),
            ((3, 0), (0, 4)),
            ((0,), (0,)),
            ((1, 3, 5), (0, 5, 4)),
            ((130, 300), (300, 70)),
        ]:
            with self.subTest(a=a_shape, b=b_shape):
                a, b = self.whole(a_shape), self.whole(b_shape)
                self.assert_same(self.matmul(a, b), a @ b)

    def test_transposes_swap_the_last_two_axes(self):
        a, b = self.whole((2, 5, 3)), self.whole((4, 5)).copy("F")
        found = self.matmul(a, b, "--transpose-a", "--transpose-b")
        self.assert_same(found, a.swapaxes(1, 2) @ b.T)

    def test_types_are_promoted_as_numpy_does(self):
        floats = ["f2", "f4", "f8"]
        for first, second in itertools.product([*floats, "?", "i1", "u2", ">i4", "i8"], floats):
            with self.subTest(first=first, second=second):
                a, b = self.whole((3, 5), first), self.whole((5, 4), second)
                self.assert_same(self.matmul(a, b), a @ b)
        a, b = self.whole((3, 5), "f2"), self.whole((5, 4), "f2")
        for dtype, shape in [("f2", ()), ("f4", (3, 1)), ("f8", (3, 4)), ("i8", (4,))]:
            with self.subTest(bias=dtype):
                bias = np.asarray(self.whole(shape, dtype))
                self.assert_same(self.matmul(a, b, bias=bias), a @ b + bias)

    def test_integers_stay_exact(self):
        a, b = self.random.integers(-(10**7), 10**7, (2, 6, 6))
        self.assert_same(self.matmul(a, b), a @ b)
        found = self.matmul(a, b, "--activation", "relu", bias=a[0])
        self.assert_same(found, np.maximum(a @ b + a[0], 0))
        self.assert_same(self.matmul(a, b, bias=np.full(6, 0.5)), a @ b + 0.5)
        narrow = np.full((2, 2), 255, np.uint8)
        self.assert_same(self.matmul(narrow, narrow), np.full((2, 2), 130050, np.int64))

    def test_8_bit_integers(self):
        for first, second, k in itertools.product(("i1", "u1"), ("i1", "u1"), (0, 77, 70000)):
            with self.subTest(first=first, second=second, k=k):
                a = self.random.integers(128, 256, (2, 3, k)).astype(first)
                b = self.random.integers(128, 130, (k, 2)).astype(second).copy("F")
                self.assert_same(self.matmul(a, b), a.astype("i8") @ b)
        deep = np.full(70000, 255, "u1"), np.full(70000, -128, "i1")
        self.assert_same(self.matmul(*deep), np.array(70000 * 255 * -128))

    def test_activations(self):
        for (name, function), dtype in itertools.product(ACTIVATIONS.items(), ("f2", "f4", "f8")):
            with self.subTest(name=name, dtype=dtype):
                shapes = (2, 7, 19), (19, 10), (10,)
                a, b, bias = (self.random.uniform(-1, 1, shape).astype(dtype) for shape in shapes)
                found = self.matmul(a, b, "--activation", name, bias=bias)
                expected = function(a.astype("f8") @ b.astype("f8") + bias)
                tolerance = np.finfo(dtype).eps * (1 if dtype == "f2" else 32)
                self.assertEqual(found.dtype, dtype)
                np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)

    def test_nan_infinity_and_overflow(self):
        a = np.array([[np.nan, 1], [np.inf, 1], [-np.inf, 1], [60000, 60000], [1, 2]], "f2")
        b = np.array([[1, 0], [1, 1]], "f2")
        with np.errstate(all="ignore"):
            self.assert_same(self.matmul(a, b), a @ b)
        for name in ACTIVATIONS:
            with self.subTest(name=name):
                self.assertTrue(np.isnan(self.matmul(a, b, "--activation", name)[0]).all())

    def test_files_that_cannot_be_multiplied(self):
        square = np.eye(2)
        np.save(self.folder / "b.npy", square > 0)
        for cause, write in {
            ".npz": lambda file: np.savez(file, square),
            "zip": lambda file: np.savez_compressed(file, square),
            "it is text": lambda file: np.savetxt(file, square),
            "Python pickle": lambda file: pickle.dump(square, file),
            "not an .npy": lambda file: square.tofile(file),
            "pickled Python objects": lambda file: np.save(file, square.astype(object)),
            "holds text": lambda file: np.save(file, square.astype(str)),
            "complex": lambda file: np.save(file, square * 1j),
            "named fields": lambda file: np.save(file, np.zeros(2, [("x", "f4")])),
            "booleans": lambda file: np.save(file, square > 0),
            "scalar": lambda file: np.save(file, 3.0),
            "2^53": lambda file: np.save(file, np.full((2, 2), 2**53 + 1)),
        }.items():
            with self.subTest(cause=cause):
                with open(self.folder / "bad.npy", "wb") as file:
                    write(file)
                (self.folder / "c.npy").write_text("old")
                run = self.run_weft("bad.npy", "b.npy")
                self.assertEqual(run.returncode, 1)
                self.assertIn("bad.npy", run.stderr)
                self.assertIn(cause, run.stderr)
                self.assertEqual((self.folder / "c.npy").read_text(), "old")


if __name__ == "__main__":
    unittest.main()
