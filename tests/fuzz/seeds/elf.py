"""Small libraries with stubs, compressed sections, a compressed symbol table and a Go table of one function."""
import itertools
import lzma
import shutil
import struct
import subprocess
import sys
from pathlib import Path

from support import PROGRAMS

folder = Path(sys.argv[1])
for name, compiler, *flags in ("plain", "cc"), ("packed", "cc", "-gz"), ("arm64", "aarch64-linux-gnu-gcc"):
    if shutil.which(compiler):
        subprocess.run([compiler, "-O2", "-g", "-DCALLS", "-shared", "-fPIC", "-nostdlib", "-o", folder / name,
                        "-Wl,-z,noseparate-code,-z,max-page-size=4096", PROGRAMS / "names" / "bare.c", *flags],
                       check=True)

go_parts = (b"main.f\0", bytes(4), b"a.go\0", b"\0\x02\x10\0\x14\x08\x02\x08\0",
            struct.pack("<12I", 0, 12, 16, 0, 0, 0, 0, 1, 1, 4, 0, 0))
go_offsets = itertools.accumulate(map(len, go_parts[:-1]), initial=72)
go_table = struct.pack("<IHBB8Q", 0xfffffff0, 0, 1, 8, 1, 1, 0x400, *go_offsets) + b"".join(go_parts)
for section, content in ("gopclntab", go_table), ("gnu_debugdata", lzma.compress((folder / "plain").read_bytes())):
    (folder / "section").write_bytes(content)
    subprocess.run(["objcopy", "-S", f"--add-section=.{section}={folder / 'section'}", folder / "plain",
                    folder / section], check=True)
