"""Writes small recordings of each form into a folder: built by hand, and recorded by precip and perf where possible."""
import shutil
import subprocess
import sys
from pathlib import Path

import built_files
from support import PRECIP

folder = Path(sys.argv[1])
for i, built in enumerate([built_files.every_field("<"), built_files.every_field(">"), built_files.ibs(),
                           built_files.spe_on_two_cpus(1), built_files.spe_on_two_cpus(2)]):
    (folder / f"built-{i}").write_bytes(built.file())
    (folder / f"built-{i}-pipe").write_bytes(built.pipe())

for recorder in filter(None, map(shutil.which, [str(PRECIP), "perf7"])):
    for i, options in enumerate(["-g", "-z", "-e {cpu-clock,faults}:S", "--call-graph fp,defer",
                                 "-e sched:sched_process_exec"]):
        command = [recorder, "record", "-o", "-", *options.split(), "--", "ls"]
        stream = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL).stdout
        (folder / f"{Path(recorder).name}-{i}").write_bytes(stream)
