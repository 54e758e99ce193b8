"""What recording costs: start-up, the program's slowdown, file sizes, loss and the recorder's memory."""
import os
import re
import statistics

from harness import MIXED, PRECIP, PYTHON, ROOT, Argv, Bench

ROUNDS = 15
WORK = "8000000"
TIMER = ["record", "-e", "cpu-clock", "-F", "4000"]
CORES = str(len(os.sched_getaffinity(0)))


def ours(*args: str) -> Argv:
    return [PRECIP, *TIMER, "-o", "ours.data", *args, "--"]


def perfs(bench: Bench, *args: str) -> Argv:
    return [bench.perf, *TIMER, "-N", "-B", "--no-bpf-event", "-o", "perfs.data", *args, "--"]


def slowdown(bench: Bench, job: str, program: Argv, our: Argv, their: Argv) -> None:
    """The program times itself. Runs alternate, so that a machine's drift affects all alike."""
    prefixes: list[Argv] = [[], our, their]
    runs = [[[float(word) for word in bench.run(*prefix, *program).stdout.split()] for prefix in prefixes]
            for _ in range(ROUNDS)]
    columns = list(zip(*runs))
    seconds = [statistics.median(took for took, _ in column) for column in columns]
    lost = [statistics.median(lost / (took - lost) for took, lost in column) for column in columns]
    bench.figure(f"slowdown, {job}", "; ".join(
        f"{name} {lost[i] - lost[0]:.2%} by time lost, {seconds[i] / seconds[0] - 1:.1%} by the clock"
        for i, name in enumerate(["precip", bench.perf], 1)))


def size(bench: Bench, job: str, program: Argv, stack_bytes: int) -> None:
    said = bench.run(*ours("-g"), *program).stderr
    bench.run(*perfs(bench, "-m", "4096", "--call-graph", f"dwarf,{stack_bytes}"), *program)
    our, their = ((bench.dir / name).stat().st_size / 1e6 for name in ("ours.data", "perfs.data"))
    lost = re.search(r"(\d+) records were lost", said)
    bench.figure(f"file size, {job}", f"{their / our:.1f}x  (precip {our:.1f} MB, {lost[1] if lost else 'none'} lost; "
                                      f"{bench.perf} {their:.0f} MB)")


def recorder_memory(bench: Bench, seconds: int) -> float:
    """The command asks for its parent's peak as it ends, which leaves its own memory out."""
    status = bench.run(*ours("-g"), "sh", "-c", f"{PYTHON} {MIXED} {seconds}; grep VmHWM /proc/$PPID/status").stdout
    return int(status.split()[1]) / 1024


def run(bench: Bench) -> None:
    bench.compare("record true", ["record", "-o", "true.data", "true"], cold=True)
    bench.need("cc")
    program = bench.dir / "all_cores"
    bench.run("cc", "-O2", "-pthread", "-o", program, ROOT / "bench" / "workloads" / "all_cores.c")
    shallow: Argv = [program, CORES, "5", WORK]
    deep: Argv = [program, CORES, "60", WORK]
    slowdown(bench, "every core, no stacks", shallow, ours(), perfs(bench))
    slowdown(bench, "every core, no stacks (perf --user-regs)", shallow, ours(), perfs(bench, "--user-regs"))
    slowdown(bench, "every core, 5 frames", shallow, ours("-g"), perfs(bench, "--call-graph", "dwarf"))
    slowdown(bench, "every core, 60 frames (perf cuts them)", deep, ours("-g"), perfs(bench, "--call-graph", "dwarf"))
    slowdown(bench, "every core, 60 frames (perf copies 32 KiB)", deep, ours("-g"),
             perfs(bench, "-m", "4096", "--call-graph", "dwarf,32768"))
    size(bench, "CPython with stacks", [PYTHON, MIXED, "3"], 8192)
    size(bench, "60 frames on every core", deep, 32768)
    peaks = [f"{recorder_memory(bench, seconds):.0f} MB" for seconds in (2, 20)]
    bench.figure("recorder's memory over 2 s and 20 s", ", ".join(peaks))
    for path in [*bench.dir.glob("ours.data*"), *bench.dir.glob("perfs.data*")]:
        path.unlink()
