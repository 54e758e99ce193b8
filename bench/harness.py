"""Times precip beside its peers in one run, and prints ratios and peak memory."""
import os
import shutil
import statistics
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Optional, Sequence, Union

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("PRECIP_BUILD", ROOT / "build")).resolve()
PRECIP = BUILD / "precip"
PYTHON = Path("/usr/bin/python3")
MIXED = ROOT / "bench" / "workloads" / "mixed.py"
LIMIT_SECONDS = 30

Argv = Sequence[Union[str, Path]]


class Skip(Exception):
    """Raised by a suite that cannot run here, with the reason."""


@dataclass
class Timing:
    seconds: float
    peak_mb: float
    finished: bool = True

    def __str__(self) -> str:
        return f"{'' if self.finished else '>'}{self.seconds * 1000:.1f} ms, {self.peak_mb:.0f} MB"


class Bench:
    """Commands run in `dir`, which keeps inputs between runs and holds the cache folder."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.dir = folder
        self.cache = folder / "cache"
        self.env = dict(os.environ, XDG_CACHE_HOME=str(self.cache), PERF_BUILDID_DIR=str(folder / "perf-cache"),
                        DEBUGINFOD_URLS="")
        self.perf = "perf7" if shutil.which("perf7") else "perf"

    def need(self, *programs: Union[str, Path]) -> None:
        for program in programs:
            if not shutil.which(program):
                raise Skip(f"{program} is not installed")

    def run(self, *argv: Union[str, Path]) -> "subprocess.CompletedProcess[str]":
        """Runs a command untimed, and returns its output."""
        done = subprocess.run(argv, cwd=self.dir, env=self.env, stdin=subprocess.DEVNULL, capture_output=True,
                              text=True, errors="replace")
        if done.returncode:
            raise RuntimeError(f"{argv} exited with {done.returncode}:\n{done.stderr[-2000:]}")
        return done

    def input(self, name: str, make: Callable[[Path], object]) -> Path:
        """The file of that name, which `make` writes unless an earlier run has."""
        path = self.dir / name
        if not path.exists():
            print(f"making {name}", file=sys.stderr)
            make(path.with_name("unfinished"))
            path.with_name("unfinished").rename(path)
        return path

    def perf_recording(self, name: str, *args: Union[str, Path]) -> Path:
        self.need(self.perf)
        return self.input(name, lambda path: self.run(self.perf, "record", "-N", "-o", path, *args))

    def input_a(self) -> Path:
        """CPython with frame-pointer stacks: 1.5 million samples."""
        return self.perf_recording("A.data", "-e", "cpu-clock", "-F", "25000", "-g", PYTHON, MIXED, "60")

    def input_b(self) -> Path:
        """CPython with copies of the stack: 47,000 samples in 400 MB."""
        return self.perf_recording("B.data", "-e", "cpu-clock", "-F", "4000", "-m", "4096", "--call-graph", "dwarf",
                                   PYTHON, MIXED, "12")

    def time_once(self, argv: Argv) -> Timing:
        """Output goes to /dev/null. A command still running at the time limit is ended."""
        start = time.perf_counter()
        with subprocess.Popen(argv, cwd=self.dir, env=self.env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL) as child:
            timer = threading.Timer(LIMIT_SECONDS, child.kill)
            timer.start()
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
            timer.cancel()
        if status and seconds < LIMIT_SECONDS:
            raise RuntimeError(f"{argv} ended with wait status {status}")
        return Timing(seconds, usage.ru_maxrss / 1024, not status)

    def time(self, argv: Argv, cold: bool = False) -> Timing:
        """The median of as many runs as fit in about two seconds, after one to warm up. `cold` empties our cache."""
        def once(command: Argv) -> Timing:
            if cold:
                shutil.rmtree(self.cache, ignore_errors=True)
            return self.time_once(command)

        first = once(argv)
        if first.seconds > 5:
            return first
        seconds = [once(argv).seconds]
        while len(seconds) < 30 and sum(seconds) < 2:
            seconds.append(once(argv).seconds)
        # A child of Python starts with Python's peak memory, so a smaller parent asks for it.
        once(["time", "-f", "%M", "-o", "peak.txt", *argv])
        return Timing(statistics.median(seconds), int((self.dir / "peak.txt").read_text()) / 1024)

    def compare(self, job: str, args: Argv, peer: Optional[Argv] = None, cold: bool = False) -> None:
        """Times `precip ARGS` beside `peer`, by default perf with the same arguments. `cold` adds a first run."""
        peer = peer or [self.perf, *args]
        self.need(peer[0])
        theirs = self.time(peer)
        for is_cold in [True, False] if cold else [False]:
            ours = self.time([PRECIP, *args], is_cold)
            self.figure(job + (", empty cache" if is_cold else ""),
                        f"{'' if theirs.finished else '>'}{theirs.seconds / ours.seconds:.1f}x  "
                        f"(precip {ours}; {Path(peer[0]).name} {theirs})")

    def figure(self, name: str, value: str) -> None:
        print(f"  {name:<62} {value}", flush=True)
