"""Reports whose time goes into reading symbols and debug information."""
from harness import MIXED, PYTHON, Bench


def run(bench: Bench) -> None:
    short = bench.perf_recording("short.data", "-e", "cpu-clock", "-F", "1000", "-g", PYTHON, MIXED, "1")
    flat = ["report", "--stdio", "--no-children", "-g", "none", "--no-inline"]
    bench.compare("a second of CPython: flat report", [*flat, "-i", str(short)], cold=True)
    bench.compare("a second of CPython: script with inline frames", ["script", "--inline", "-i", short], cold=True)
    bench.need("clang")
    source = bench.input("compiled.c", lambda path: path.write_text(
        "".join(f"int f{i}(int *p) {{ int s = 0; while (*p) s += *p++ * {i}; return s; }}\n" for i in range(2000))))
    llvm = bench.perf_recording("llvm.data", "-e", "cpu-clock", "clang", "-O2", "-c", "-o", "/dev/null", source)
    bench.compare("clang with libLLVM: flat report", [*flat, "-i", str(llvm)], cold=True)
