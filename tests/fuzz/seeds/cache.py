"""Lines of kallsyms, a table of one symbol laid out as a cache entry, and an archive that holds both."""
import struct
import sys
import tarfile
from pathlib import Path

folder = Path(sys.argv[1])
(folder / "kallsyms").write_text("ffffffff81000000 T _text\nffffffffc0000000 t open\t[module]\n")
(folder / "entry").write_bytes(struct.pack("<QII8s6Q", 0x1000, 16, 0, b"main", 16, 5, 0, 0, 0, 0))
for name, mode in ("plain", "w"), ("packed", "w:gz"):
    with tarfile.open(folder / name, mode, format=tarfile.USTAR_FORMAT) as archive:
        for member in "kallsyms", "entry":
            archive.add(folder / member, member)
