"""How quickly stat starts, and what the tracer costs the program that it samples."""
import statistics

from harness import PRECIP, PYTHON, ROOT, Argv, Bench

ROUNDS = 7


def slowdown(bench: Bench, name: str, program: Argv) -> None:
    """Runs alternate, so that a machine's drift affects both alike."""
    traced: Argv = [PRECIP, "record", "-g", "-e", "tracer/cpu-clock/", "-o", "traced.data", "--", *program]
    ratios = [float(bench.run(*traced).stdout) / float(bench.run(*program).stdout) for _ in range(ROUNDS)]
    bench.figure(f"tracer: slowdown of {name}, with stacks", f"{(statistics.median(ratios) - 1) * 100:.1f}%")


def run(bench: Bench) -> None:
    bench.compare("stat true", ["stat", "true"])
    for name, sleepers in ("a busy thread", 0), ("a busy thread beside 600 sleeping", 600):
        slowdown(bench, name, [PYTHON, ROOT / "bench" / "workloads" / "timed_loop.py", str(sleepers)])
