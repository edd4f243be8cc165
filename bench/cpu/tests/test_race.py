"""The race's arithmetic, and its refusal to time a wrong result. No test depends on a speed."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(FOLDER))

from racing import paired, shapes  # noqa: E402

BLAS = f"blas,lib={os.environ['FAULTY_BLAS']}"


def race(*arguments):
    command = [sys.executable, FOLDER / "race.py", "--sets", "2", "--rounds", "2", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


class Race(unittest.TestCase):
    def test_ratios_are_paired_and_against_the_hardest_peer(self):
        heat = {"ours": [1, 10, 100], "slow": [5, 50, 500], "fast": [2, 5, 200]}
        unlucky = {"ours": [9, 9, 9], "slow": [1, 1, 1], "fast": [1, 1, 1]}
        result = paired.Result(shapes.Shape("s", "n", 1, 1, 1, "kn"), "f32", [heat, unlucky, heat])
        self.assertEqual(result.against_fastest("ours", ["slow", "fast", "absent"]), (2, "fast"))

    def test_shapes_are_chosen_by_suite_name_or_size(self):
        workload = shapes.read_workload(FOLDER.parent / "workloads/shapes.txt")
        chosen = shapes.select(workload, ["decode", "small/4", "3x4x5:nk"], ["*-down-*", "*-1"])
        expected = ["4x4096x4096:nk", "4x4x4:kn", "3x4x5:nk"]
        self.assertEqual([shape.sizes for shape in chosen], expected)

    def test_every_way_of_calling_runs(self):
        ours = ["weft", "weft,plan,packed", "weft,gelu,reproducible", "weft,kernel=generic"]
        with tempfile.NamedTemporaryFile() as saved:
            options = [f"--contestant={who}" for who in ours]
            run = race("9x17x33", "9x17x33:nk", *options, "-p", BLAS, "--json", saved.name)
            self.assertEqual((run.returncode, run.stderr), (0, ""))
            results = json.load(saved)["results"]
        self.assertEqual(len(results), 2)
        for result in results:
            rounds = [[len(times) for times in heat.values()] for heat in result["heats"]]
            self.assertEqual(rounds, [[2] * 5] * 2)
            self.assertRegex(result["kernels"]["weft,kernel=generic"], "^generic")

    def test_quantised_weights_run(self):
        ours = ["weft,weights=int4", "weft,weights=gguf_q4_k,precision=int8,plan"]
        options = [f"--contestant={who}" for who in ours]
        run = race("3x40x256:nk", "3x40x250:nk", *options, "-p", "weft,packed", "--rotate", "1")
        self.assertEqual((run.returncode, run.stderr), (0, ""))
        self.assertIn("_quantized_", run.stdout)
        self.assertIn("a K of whole blocks", run.stdout)

    def test_other_routines_and_types_run(self):
        sizes = ["5x7x9", "gemv:1x7x9", "syrk:7x7x9", "dot:1x1x9"]
        types = [f"--type={name}" for name in ("f32", "f64", "c64", "c128")]
        both_ways = sizes + [f"{each}:nk" for each in sizes]
        run = race(*both_ways, *types, "--sets=1", "--rounds=1", "-c", "weft-blas", "-p", "weft")
        self.assertEqual((run.returncode, run.stderr), (0, ""))
        for name in (
            "cblas_zgemm",
            "cblas_sgemv",
            "cblas_csyrk",
            "cblas_zdotu_sub",
            "weft sat out",
        ):
            self.assertIn(name, run.stdout)

    def test_a_wrong_result_stops_the_race(self):
        for fault, message in {
            "drops-a-term": "wrong result",
            "skips-an-element": "c[7, 5] is unwritten",
            "works-once": "is nan",
            "crashes": "Killed",
        }.items():
            with self.subTest(fault):
                run = race("40x40x40", "-p", f"{BLAS},FAULT={fault}")
                self.assertEqual(run.returncode, 1)
                self.assertIn(f"FAULT={fault}, f32 40x40x40", run.stderr)
                self.assertIn(message, run.stderr)


if __name__ == "__main__":
    unittest.main()
