"""Recordings of tests/programs/browsed.c for the tests of the views."""
from support import PROGRAMS, Case, need

NASTY_SYMBOL = b"</script><b onclick=f()>\"';\x1b[31m\xff"
NASTY_SOURCE = b"</script><!--<script>\"';\x1b]0;title\x07\xfe"
NASTY_THREAD = b"</script>\x1b[2J\xfd"


def shown(text):
    """How every view spells these bytes."""
    return "".join(chr(byte) if 0x20 <= byte < 0x7f else f"\\x{byte:02x}" for byte in text)


class BrowsedCase(Case):
    """perf.data holds the program, with stacks."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = cls.compile("browsed.c")
        cls.precip("record", "-g", "-e", "cpu-clock:u", "--", cls.program, 50)

    @classmethod
    def record_nasty(cls):
        """Returns a recording whose hottest symbol, hottest source line and second thread have hostile names."""
        need("objcopy")
        source = cls.dir / "nasty é.c"
        source.write_bytes((PROGRAMS / "browsed.c").read_bytes().replace(b"the slow line", NASTY_SOURCE))
        program = cls.compile(source, name="nasty")
        symbol, thread = (text.decode(errors="surrogateescape") for text in (NASTY_SYMBOL, NASTY_THREAD))
        cls.sh("objcopy", "--redefine-sym", f"divide={symbol}", program)
        cls.precip("record", "-g", "-e", "cpu-clock:u", "-o", "nasty.data", "--", program, 20, thread)
        return cls.dir / "nasty.data"
