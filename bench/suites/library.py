"""libprecip: the cost of a read, and a hundred million records through a one-page ring"""
import time
from pathlib import Path

from harness import BUILD, ROOT, Bench

RECORDS = 100_000_000


def build(bench: Bench, source: Path) -> Path:
    program = bench.dir / source.stem
    bench.run("cc", "-O2", "-pthread", f"-I{ROOT / 'include'}", source, "-o", program, f"-L{BUILD}", "-lprecip",
              f"-Wl,-rpath,{BUILD}")
    return program


def run(bench: Bench) -> None:
    bare, ours = map(float, bench.run(build(bench, ROOT / "bench" / "workloads" / "read_cost.c")).stdout.split())
    bench.figure("reading a kernel counter, beside read()", f"{ours / bare - 1:+.1%}  ({ours} ns; read() {bare} ns)")
    stress = build(bench, ROOT / "tests" / "programs" / "ring_stress.c")
    start = time.perf_counter()
    outcome = bench.run(stress, str(RECORDS)).stdout.strip()
    bench.figure(f"{RECORDS:,} records, each checked", f"{time.perf_counter() - start:.1f} s  ({outcome})")
