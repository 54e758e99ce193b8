"""Judges precip's fields on programs that list the true type of each of their objects."""
import json
from pathlib import Path

from support import BUILD, PROGRAMS

FIELDS = PROGRAMS / "fields"


def judge(sh, folder, debug_file, *command, steps, pause_ms=100):
    """Single-steps a command, and counts its accesses to listed objects as "right", "wrong" and "unknown".

    `sh` runs commands in `folder`.
    """
    sh(BUILD / "tests" / "single_step", "steps", "1", str(steps), str(pause_ms), *command)
    (Path(folder) / "answers").write_text(sh(BUILD / "tests" / "stepped_fields", "steps.regs").stdout)
    return json.loads(sh("gdb", "-nx", "-batch", "-x", FIELDS / "judge.py", debug_file).stdout)
