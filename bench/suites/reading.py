"""reading large CPython recordings, beside perf"""
from harness import PRECIP, Bench


def run(bench: Bench) -> None:
    a, b = bench.input_a(), bench.input_b()
    bench.compare("A: report --no-children -g none --no-inline",
                  ["report", "-i", a, "--stdio", "--no-children", "-g", "none", "--no-inline"], cold=True)
    bench.compare("A: report", ["report", "-i", a, "--stdio"], cold=True)
    bench.compare("A: script --no-inline", ["script", "-i", a, "--no-inline"], cold=True)
    bench.compare("A: annotate -s _PyEval_EvalFrameDefault",
                  ["annotate", "-i", a, "--stdio", "-s", "_PyEval_EvalFrameDefault"], cold=True)
    bench.compare("A: report -s type,typeoff", ["report", "-i", a, "--stdio", "-s", "type,typeoff"], cold=True)
    bench.compare("B: report --no-inline", ["report", "-i", b, "--stdio", "--no-inline"], cold=True)
    bench.compare("B: script", ["script", "-i", b], cold=True)
    for ending in ("svg", "html", "pb.gz", "json"):
        timing = bench.time([PRECIP, "export", "-i", a, "-o", f"a.{ending}"])
        bench.figure(f"A: export -o profile.{ending}", str(timing))
    bench.compare("B: export --format folded", ["export", "-i", b, "--format", "folded"],
                  ["samply", "import", "-s", "-n", "-o", "samply.json", b], cold=True)
