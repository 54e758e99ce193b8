"""the terminal UI and the HTML page on input A"""
import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import tempfile
import termios
import time
from pathlib import Path

from harness import PRECIP, Bench

DOWN, PAGE_DOWN, END, HOME, LEFT = "\x1bOB", "\x1b[6~", "\x1bOF", "\x1bOH", "\x1bOD"
KEYS = [
    ("down", DOWN), ("page down", PAGE_DOWN), ("end", END), ("home", HOME),
    ("expand", "+"), ("callers", "c"), ("callees", "c"), ("expand the screen", "E"), ("collapse all", "C"),
    ("raw figures", "r"), ("corrected figures", "r"), ("search", "/_PyEval_EvalFrameD\n"),
    ("zoom to a binary", "d"), ("zoom out of it", "d"), ("zoom to a thread", "t"), ("zoom out of it", "t"),
    ("annotate", "a"), ("next hottest", "\t"), ("search the listing", "/no such text\n"), ("raw listing", "r"),
    ("corrected listing", "r"), ("back", LEFT), ("hot fields", "T"),
]
QUIET_SECONDS, PATIENCE_SECONDS = 0.5, 5
CHROMIUM = ["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
            "--disable-background-networking", "--disable-component-update", "--disable-sync"]


def answer_times(terminal: int, keys: str) -> tuple[float, float]:
    """Seconds until the screen first changes, and until it last does."""
    start = time.perf_counter()
    os.write(terminal, keys.encode())
    times: list[float] = []
    busy = True
    while select.select([terminal], [], [], PATIENCE_SECONDS if busy else QUIET_SECONDS)[0]:
        times.append(time.perf_counter() - start)
        busy = bool(re.search(rb"Working|Reading debug", os.read(terminal, 1 << 16)))
    return times[0], times[-1]


def key_presses(bench: Bench, recording: Path) -> None:
    terminal, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
    with subprocess.Popen([PRECIP, "report", "-i", recording], stdin=theirs, stdout=theirs, stderr=subprocess.DEVNULL,
                          env={**bench.env, "TERM": "xterm"}) as program:
        try:
            bench.figure("first screen", f"{answer_times(terminal, '')[1] * 1000:.0f} ms")
            for name, keys in KEYS:
                first, last = answer_times(terminal, keys)
                bench.figure(f"key: {name}", f"answers in {first * 1000:.1f} ms, complete in {last * 1000:.1f} ms")
        finally:
            program.terminate()
            os.close(terminal)
            os.close(theirs)


def opening_time(bench: Bench, page: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        sandbox = [] if os.geteuid() else ["--no-sandbox"]
        return bench.time([*CHROMIUM, *sandbox, f"--user-data-dir={folder}", "--window-size=1600,1000",
                           f"--screenshot={folder}/page.png", page.as_uri()]).seconds


def run(bench: Bench) -> None:
    recording, page, blank = bench.input_a(), bench.dir / "A.html", bench.dir / "blank.html"
    writing = bench.time([PRECIP, "export", "-i", recording, "-o", page])
    bench.figure("HTML", f"{page.stat().st_size / 1e6:.1f} MB, written in {writing}")
    key_presses(bench, recording)
    bench.need("chromium")
    blank.write_text("<!DOCTYPE html>")
    bench.figure("HTML: starting Chromium, opening and painting",
                 f"{opening_time(bench, page):.2f} s, against {opening_time(bench, blank):.2f} s for a blank page")
