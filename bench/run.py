"""Runs the suites named as arguments, or all. A suite is a file in suites/ with a function run(bench)."""
import importlib
import sys

from harness import BUILD, ROOT, Bench, Skip


def main() -> None:
    bench = Bench(BUILD / "bench")
    for name in sys.argv[1:] or sorted(path.stem for path in (ROOT / "bench" / "suites").glob("*.py")):
        suite = importlib.import_module(f"suites.{name}")
        print(f"{name}: {suite.__doc__}", flush=True)
        try:
            suite.run(bench)
        except Skip as reason:
            print(f"  skipped: {reason}")


main()
