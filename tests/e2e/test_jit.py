"""JIT code is named from perf maps and jitdumps, by time, with no step between record and report."""
import unittest

from named import NamesCase
from support import need, need_root


class Jit(NamesCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = cls.compile("names/jit.c")

    def log_of(self, done):
        """The program prints where its log is."""
        log = self.dir / done.stdout.strip()
        self.addCleanup(log.unlink, missing_ok=True)
        return log

    def check_names_by_time(self):
        shares = self.shares()
        self.assertGreater(shares["first"] + shares["second one"], 75)
        self.assertAlmostEqual(shares["first"] / (shares["first"] + shares["second one"]), 0.75, delta=0.15)

    def test_map_with_a_reused_region(self):
        self.log_of(self.record(self.program, "map", "100000")).unlink()
        self.check_names_by_time()
        self.assertRegex(self.top("dso"), r"^\[JIT\] tid \d+$")
        self.assertIn("write a jitdump", self.precip("report", "--stdio").stdout)

    def test_jitdump_with_a_reused_region(self):
        self.log_of(self.record(self.program, "dump", "100000")).unlink()
        self.check_names_by_time()
        self.assertEqual([line for line, _ in self.shares("srcline").most_common(2)], ["script.js:10", "script.js:20"])
        listing = self.json("annotate", "-s", "second one")["functions"][0]["instructions"]
        self.assertEqual([insn["text"].split()[0] for insn in listing][2:], ["ret"])

    def test_jitdump_in_perfs_recording_on_either_clock(self):
        for flags in [], ["-k", "mono"]:
            with self.subTest(flags=flags):
                self.log_of(self.perf_record(self.program, "dump", flags=flags))
                self.check_names_by_time()

    def test_map_in_perfs_recording(self):
        log = self.log_of(self.perf_record(self.program, "map"))
        self.assertEqual(self.top(), "second one")
        start, size, _ = log.read_text().split(" ", 2)
        log.write_bytes(f"\ufeff0x{start.upper()}\t0x{size}  naïve name \r\n\r\nnot a line\r\n{start} 2".encode())
        self.assertEqual(self.top(), "naïve name")
        log.unlink()
        done = self.precip("report", "--stdio")
        self.assertIn(str(log), done.stdout + done.stderr)

    def test_node(self):
        need("node")
        (self.dir / "mix.js").write_text("function mix(n) {\n  let s = 1;\n  for (let i = 1; i < n; i++)\n"
                                         "    s = (s * 31 + 1000003 % i) | 0;\n  return s;\n}\n"
                                         "for (let i = 0; i < 10; i++) mix(1e7);\n")
        self.record("node", "--perf-prof", "mix.js")
        self.assertIn("mix", self.top())
        lines = [line for line, _ in self.shares("srcline").most_common() if line.startswith("mix.js:")]
        if not lines:
            raise unittest.SkipTest("this Node wrote no usable lines")
        self.assertEqual(lines[0], "mix.js:4")

    def test_map_in_a_namespace_that_has_ended(self):
        need_root()
        need("unshare")
        private = "unshare", "--mount", "--pid", "--fork"
        if self.sh(*private, "true", status=None).returncode:
            raise unittest.SkipTest("namespaces cannot be created here")
        self.record(*private, "sh", "-c", "mount -t tmpfs none /tmp && ./jit map")
        self.check_names_by_time()
