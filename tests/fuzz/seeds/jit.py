"""A perf map and a jitdump, from the tests' JIT compiler."""
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support import PROGRAMS

with tempfile.TemporaryDirectory() as scratch:
    subprocess.run(["cc", PROGRAMS / "names" / "jit.c", "-o", "jit"], cwd=scratch, check=True)
    for kind in "map", "dump":
        log = subprocess.check_output(["./jit", kind, "5"], cwd=scratch, text=True).strip()
        shutil.move(Path(scratch, log), Path(sys.argv[1], kind))
