"""A contestant's process. It is stopped between its turns, so its idle threads cannot spin."""

import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from . import RaceError
from .contestants import Contestant
from .shapes import Shape

TORCH_WORKER = Path(__file__).resolve().parents[1] / "worker/pytorch.py"


@dataclass(frozen=True)
class Track:
    """What every worker of a race has in common."""

    program: Path
    threads: int
    huge_pages: bool
    rotated_megabytes: int


class Worker:
    def __init__(self, contestant: Contestant, track: Track) -> None:
        self.contestant = contestant
        self.doing = "starting"
        options = [*contestant.options, *(["huge-pages"] if track.huge_pages else [])]
        options.append(f"rotate={track.rotated_megabytes}")
        command = [str(track.program), contestant.interface, str(contestant.library)]
        if contestant.interface == "torch":
            command = [sys.executable, str(TORCH_WORKER)]
        self.process = subprocess.Popen(
            [*command, *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=contestant.environment(track.threads),
        )
        self.version = " ".join(self._answer()[1].split())

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()

    def load(self, shape: Shape, number_type: str) -> tuple[bool, str]:
        """Whether the library runs this shape, and with which kernel or why not."""
        self.doing = f"{number_type} {shape.sizes}"
        sizes = f"{shape.m} {shape.n} {shape.k} {shape.b_storage}"
        return self._ask(f"load {number_type} {sizes} {shape.routine}")

    def seconds_per_call(self, slice_seconds: float) -> float:
        return float(self._ask(f"time {slice_seconds}")[1])

    def peak(self, number_type: str) -> float:
        return float(self._ask(f"peak {number_type}")[1])

    def _ask(self, request: str) -> tuple[bool, str]:
        assert self.process.stdin
        print(request, file=self.process.stdin, flush=True)
        os.kill(self.process.pid, signal.SIGCONT)
        return self._answer()

    def _answer(self) -> tuple[bool, str]:
        assert self.process.stdout
        word, _, text = self.process.stdout.readline().rstrip("\n").partition(" ")
        if word not in ("ok", "skip"):
            status = self.process.wait()
            ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            raise RaceError(f"{self.contestant.label}, {self.doing}: {text or ending}")
        os.kill(self.process.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        return word == "ok", text
