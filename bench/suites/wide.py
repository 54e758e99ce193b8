"""every reading command on other kinds of recording, beside perf"""
import json
from pathlib import Path

from harness import MIXED, PRECIP, PYTHON, ROOT, Bench

PROGRAMS = ROOT / "tests" / "programs"
THREADS = ROOT / "bench" / "workloads" / "threads.c"
LEDGER = PROGRAMS / "ledger.cc"
DWARF = ("--call-graph", "dwarf")
PARALLEL_BUILD = ("seq 700 | xargs -P 8 -I {} sh -c "
                  "'echo \"int f{}(int x) { return x * {}; }\" | cc -O2 -xc -c -o /dev/null -'")


def for_seconds(seconds: int, program: Path) -> list[str]:
    return ["sh", "-c", f"timeout {seconds} sh -c 'while \"$0\"; do :; done' \"$0\" >/dev/null || true", str(program)]


def recordings(bench: Bench) -> dict[str, Path]:
    bench.need("g++", "clang++", "rustc")
    cxx = bench.input("ledger", lambda out: bench.run("g++", "-O2", "-g", LEDGER, "-o", out))
    rust = bench.input("tokens", lambda out: bench.run("rustc", "-O", "-g", PROGRAMS / "tokens.rs", "-o", out))
    threads = bench.input("threads", lambda out: bench.run("cc", "-O2", "-g", THREADS, "-o", out))
    return {
        "tiny": bench.perf_recording("tiny.data", "ls", "-lR", ROOT / "src"),
        "C++": bench.perf_recording("cxx.data", *DWARF, *for_seconds(3, cxx)),
        "clang": bench.perf_recording("clang.data", "-g", "clang++", "-O2", "-c", LEDGER, "-o", "/dev/null"),
        "Rust": bench.perf_recording("rust.data", *DWARF, *for_seconds(3, rust)),
        "2,800 processes": bench.perf_recording("build.data", "-g", "sh", "-c", PARALLEL_BUILD),
        "400 threads": bench.perf_recording("threads.data", "-g", threads),
    }


def hottest_user_function(bench: Bench, path: Path) -> str:
    rows = json.loads(bench.run(PRECIP, "report", "--json", "-i", path).stdout)["events"][0]["rows"]
    return next((str(row["symbol"]) for row in rows
                 if not row["dso"].startswith("[") and not row["symbol"].startswith(("sub_", "0x"))), "")


def compare_commands(bench: Bench, name: str, path: Path) -> None:
    bench.compare(f"{name}: flat report", ["report", "-i", path, "--stdio", "--no-children", "-g", "none"], cold=True)
    bench.compare(f"{name}: report", ["report", "-i", path, "--stdio"], cold=True)
    bench.compare(f"{name}: script", ["script", "-i", path], cold=True)
    if function := hottest_user_function(bench, path):
        bench.compare(f"{name}: annotate", ["annotate", "-i", path, "--stdio", "-s", function], cold=True)
    bench.compare(f"{name}: diff", ["diff", path, path], cold=True)
    bench.compare(f"{name}: evlist", ["evlist", "-i", path])
    bench.compare(f"{name}: inject", ["inject", "-i", path, "-o", "injected.data"], cold=True)
    times = [bench.time([PRECIP, "export", "-i", path, "-o", f"wide.{ending}"]).seconds
             for ending in ("folded", "svg", "html", "pb.gz", "json")]
    bench.figure(f"{name}: export folded, svg, html, pprof, firefox", ", ".join(f"{t * 1000:.0f} ms" for t in times))


def run(bench: Bench) -> None:
    for name, path in recordings(bench).items():
        compare_commands(bench, name, path)
    tenth = bench.perf_recording("A-tenth.data", "-e", "cpu-clock", "-F", "25000", "-g", PYTHON, MIXED, "6")
    for name, path in (("150,000 samples", tenth), ("1.5 million samples", bench.input_a())):
        timing = bench.time([PRECIP, "report", "-i", path, "--no-children", "-g", "none"])
        bench.figure(f"flat report of {name}", str(timing))
