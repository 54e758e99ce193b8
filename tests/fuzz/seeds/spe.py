"""Writes runs of SPE packets into a folder."""
import sys
from pathlib import Path

from built_files import spe_operations

for cpu in range(2):
    (Path(sys.argv[1]) / f"operations-{cpu}").write_bytes(b"".join(spe_operations(cpu)))
