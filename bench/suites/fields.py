"""How many accesses get a field, and how many of those are right."""
import importlib
import json
import sys
from pathlib import Path
from typing import Any

from harness import PRECIP, PYTHON, ROOT, Bench

sys.path.append(str(ROOT / "tests" / "e2e"))
field_truth: Any = importlib.import_module("field_truth")

BUILDS = [("structures.c", "gcc"), ("structures.c", "clang"), ("structures.cc", "g++"), ("structures.cc", "clang++"),
          ("structures.c", "aarch64-linux-gnu-gcc"), ("structures.cc", "aarch64-linux-gnu-g++")]


def coverage(bench: Bench) -> None:
    for name, only in [("all code", ""), ("the interpreter", "--dsos=python3.11")]:
        argv = ["annotate", "--json", "--type-stat", *only.split(), "-i", str(bench.input_a())]
        outcomes = json.loads(bench.run(PRECIP, *argv).stdout)["type_stat"]
        accesses = sum(outcomes.values()) - outcomes["no_access"]
        stack = sum(count for outcome, count in outcomes.items() if outcome.startswith("stack_"))
        bench.figure(f"A, {name}: accesses typed; stack operations",
                     f"{100 * outcomes['typed'] / accesses:.1f}%; {100 * stack / accesses:.1f}%")


def correctness(bench: Bench, name: str, program: Path, *command: Any, steps: int, pause_ms: int) -> None:
    verdicts = field_truth.judge(bench.run, bench.dir, program, *command, steps=steps, pause_ms=pause_ms)
    answers = verdicts["right"] + verdicts["wrong"]
    bench.figure(f"{name}: accesses typed; answers right",
                 f"{100 * answers / (answers + verdicts['unknown']):.1f}%; {100 * verdicts['right'] / answers:.2f}%")


def run(bench: Bench) -> None:
    coverage(bench)
    bench.need("gdb")
    correctness(bench, "CPython's long-lived objects", Path(PYTHON), PYTHON,
                ROOT / "bench" / "workloads" / "listed_objects.py", steps=200000, pause_ms=1000)
    for source, compiler in BUILDS:
        emulator = ["--qemu", "qemu-aarch64"] if compiler.startswith("aarch64") else []
        bench.need(compiler, *emulator[1:])
        program = bench.dir / "structures"
        bench.run(compiler, "-O2", "-g", *(["-static"] if emulator else []), field_truth.FIELDS / source, "-o", program)
        correctness(bench, f"{source}, {compiler}", program, *emulator, program, steps=20000, pause_ms=200)
