"""How often the correction is right, and what it costs."""
import importlib
import os
import statistics
import sys
from pathlib import Path
from typing import Any

from harness import BUILD, MIXED, PRECIP, PYTHON, ROOT, Bench, Skip

sys.path.append(str(ROOT / "tests" / "e2e"))
ground_truth: Any = importlib.import_module("ground_truth")
stall_loops: Any = importlib.import_module("stall_loops")

COST_ROUNDS = 41
TIMER = ["-e", "cpu-clock:u", "-F", "10000"]
FLAT = ["report", "--stdio", "--no-children", "-g", "none", "--no-inline", "-i"]


def cost(bench: Bench, name: str, recording: Path) -> None:
    """Runs alternate, so that a machine's drift affects both alike."""
    pairs = [[bench.time_once([PRECIP, *FLAT, recording, f"--skid={mode}"]).seconds for mode in ("off", "on")]
             for _ in range(COST_ROUNDS)]
    raw, corrected = (statistics.median(column) for column in zip(*pairs))
    bench.figure(f"cost in a flat report, {name}",
                 f"{corrected / raw - 1:+.0%}  (corrected {corrected * 1000:.1f} ms; raw {raw * 1000:.1f} ms)")


def costs(bench: Bench) -> None:
    cost(bench, "A", bench.input_a())
    cost(bench, "CPython with registers", bench.input(
        "registers.data", lambda path: bench.run(PRECIP, "record", "-F", "25000", "-o", path, PYTHON, MIXED, "60")))
    cost(bench, "3 s of CPython", bench.input(
        "short.data", lambda path: bench.run(PRECIP, "record", "-o", path, PYTHON, MIXED, "3")))
    bench.need("clang++")
    cost(bench, "clang and libLLVM", bench.perf_recording(
        "clang.data", *TIMER, "clang++", "-std=c++17", "-O2", "-c", ground_truth.PROGRAMS / "ledger.cc"))


def paths(bench: Bench) -> None:
    tool = BUILD / "tests" / "single_step"
    bench.need(tool)
    for name, (build, command) in ground_truth.commands(bench.dir).items():
        bench.need((build or command)[0])
        prefix = bench.dir / f"steps-{name}"
        if not Path(f"{prefix}.truth").exists():
            if build:
                bench.run(*build)
            bench.run(tool, prefix, "4", "15000", "130", *command)
        truth = ground_truth.truth_of(prefix)
        listed = {form: bench.run(PRECIP, *ground_truth.SCRIPT, f"{prefix}.{form}").stdout
                  for form in ("plain", "regs", "lbr")}
        plain, regs, lbr = (ground_truth.score(text, truth) for text in listed.values())
        bench.figure(f"prev is right, {name}",
                     f"blind shift {ground_truth.sequential_percent(prefix):.1f}%, no registers {plain.right:.1f}%, "
                     f"registers {regs.right:.1f}%, branch stack {lbr.right:.1f}%; "
                     f"traced {regs.traced:.1f}%, of which right {regs.traced_right:.2f}%")


def blame(bench: Bench) -> None:
    if os.uname().machine != "x86_64":
        raise Skip("the loops are for x86-64; run `precip doctor --skid` instead")
    bench.need("cc", "objdump", bench.perf)
    bodies = {**stall_loops.STALLS, **stall_loops.CHEAP}
    (bench.dir / "loops.s").write_text(stall_loops.assembly(bodies))
    bench.run("cc", "-O2", "-no-pie", ground_truth.PROGRAMS / "stalls.c", "loops.s", "-o", "stalls")
    listing = bench.run("objdump", "-d", "--no-show-raw-insn", "stalls").stdout
    starts = [int(line.split(":")[0], 16) for line in listing.splitlines() if ":\t" in line]
    following = dict(zip(starts, starts[1:]))
    tallies = []
    for recorder in bench.perf, str(PRECIP):
        printed = bench.run(recorder, "record", *TIMER, "-o", "stalls.data", "./stalls", "80").stdout
        listed = bench.run(PRECIP, "script", "-G", "-F", "ip,rawip", "-i", "stalls.data").stdout
        tallies.append(stall_loops.tally(printed, listed))
    for kind in bodies:
        plain, regs = ([loops[f"{kind}_{shape}"] for shape in stall_loops.SHAPES] for loops in tallies)
        columns = {"raw": [loop.percent(loop.raw) for loop in plain],
                   "blind shift": [loop.percent(loop.raw, following[loop.culprit]) for loop in plain],
                   "no registers": [loop.percent() for loop in plain],
                   "registers": [loop.percent() for loop in regs]}
        bench.figure(f"blame on the marked instruction, {kind}",
                     ", ".join(f"{name} {statistics.mean(shares):.0f}%" for name, shares in columns.items())
                     + f" ({min(columns['registers']):.0f}-{max(columns['registers']):.0f})")


def run(bench: Bench) -> None:
    for part in paths, blame, costs:
        try:
            part(bench)
        except Skip as reason:
            bench.figure(part.__name__, f"skipped: {reason}")
