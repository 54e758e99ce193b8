"""Blame on this machine, in loops whose slow instruction is known."""
import re
import unittest
from pathlib import Path

import stall_loops
from sandbox import SandboxCase
from support import Case, need_arch

TIMER = ["-e", "cpu-clock:u", "-F", "10000"]
BRANCHES = ["branch", "skip", "branchload", "branchcmp", "branchfloat", "branchshort", "branchstore"]


def is_measured():
    """Whether this is the processor that the figures were measured on. Others are held to looser ones."""
    cpu = Path("/proc/cpuinfo").read_text()
    return "AuthenticAMD" in cpu and bool(re.search(r"cpu family\s*: 26\n", cpu))


class Loops(Case):
    @classmethod
    def setUpClass(cls):
        need_arch("x86_64")
        super().setUpClass()
        (cls.dir / "loops.s").write_text(stall_loops.assembly({**stall_loops.STALLS, **stall_loops.CHEAP}))
        program = cls.compile("stalls.c", "-no-pie", "loops.s")
        cls.loops = cls.tally(cls.precip("record", *TIMER, program, 40).stdout, "perf.data")

    @classmethod
    def tally(cls, printed, recording):
        return stall_loops.tally(printed, cls.precip("script", "-G", "-F", "ip,rawip", "-i", recording).stdout)

    def shapes(self, kind, loops=None):
        return {shape: (loops or self.loops)[f"{kind}_{shape}"] for shape in stall_loops.SHAPES}

    def check_stalls(self, kinds, loops=None):
        """One shape may fall short, since a loaded machine disturbs some loops."""
        for kind in kinds:
            with self.subTest(kind):
                found = {shape: round(loop.percent()) for shape, loop in self.shapes(kind, loops).items()}
                self.assertGreaterEqual(sorted(found.values())[1], 85 if is_measured() else 40, found)

    def test_the_slow_instruction_gets_its_loop(self):
        self.check_stalls(kind for kind in stall_loops.STALLS if kind not in BRANCHES)

    def test_an_unpredictable_branch_is_on_top(self):
        if not is_measured():
            raise unittest.SkipTest("where a refill is sampled was not measured on this processor")
        beaten = [f"{kind}_{shape}" for kind in BRANCHES for shape, loop in self.shapes(kind).items()
                  if not loop.is_on_top()]
        self.assertLessEqual(len(beaten), 1, f"only one may be disturbed by a loaded machine: {beaten}")

    def test_a_load_that_hits_or_a_predicted_branch_is_no_hot_spot(self):
        for kind in stall_loops.CHEAP:
            with self.subTest(kind):
                found = {shape: round(loop.percent()) for shape, loop in self.shapes(kind).items()}
                self.assertLessEqual(sorted(found.values())[-2], 12, found)

    def test_the_caller_leads_when_its_call_misses(self):
        def samples(*options):
            rows = self.json("report", "-s", "symbol", *options)["events"][0]["rows"]
            return {row["symbol"]: row["samples"] for row in rows}
        raw, corrected = samples("--skid=off"), samples()
        self.assertGreater(raw["call_tight.callee"], raw.get("call_tight", 0))
        self.assertGreater(corrected["call_tight"], 5 * corrected.get("call_tight.callee", 0))

    def test_without_registers(self):
        kinds = ["load", "div", "mfence", "cmp", "join", "jump", "label", "rep"]
        (self.dir / "few.s").write_text(stall_loops.assembly({kind: stall_loops.STALLS[kind] for kind in kinds}))
        program = self.compile("stalls.c", "-no-pie", "few.s", name="few")
        printed = self.perf("record", "-N", *TIMER, "-o", "plain.data", program, 40).stdout
        self.check_stalls(kinds, self.tally(printed, "plain.data"))

    def test_callers_share_the_misses_of_their_calls_without_registers(self):
        (self.dir / "calls.s").write_text(stall_loops.assembly({"call": stall_loops.STALLS["call"]}))
        program = self.compile("stalls.c", "-no-pie", "calls.s", name="calls")
        self.perf("record", "-N", *TIMER, "-o", "calls.data", program, 60)
        rows = self.json("report", "-s", "symbol", "-i", "calls.data")["events"][0]["rows"]
        callees = sum(row["samples"] for row in rows if row["symbol"].endswith(".callee"))
        callers = sum(row["samples"] for row in rows if row["symbol"].startswith("call_")) - callees
        self.assertGreater(callers, 3 * callees, rows)
        raw = self.json("report", "-s", "symbol", "-i", "calls.data", "--skid=off")["events"][0]["rows"]
        self.assertGreater(callers, 0.6 * sum(row["samples"] for row in raw if row["symbol"].endswith(".callee")), rows)


class Division(Case):
    def test_idiv_is_on_top(self):
        need_arch("x86_64")
        for level, least in ("-O0", 45), ("-O2", 80):
            program = self.compile("idiv.c", level)
            for record in self.precip, self.perf:
                record("record", *TIMER, program)
                with self.subTest(level=level, recorder=record.__name__):
                    listing = self.json("annotate", "-s", "main")["functions"][0]["instructions"]
                    top = max(listing, key=lambda insn: insn["percent"])
                    self.assertIn("idiv", top["text"])
                    self.assertGreaterEqual(top["percent"], least if is_measured() else 30)
                    self.assertLess(top["raw_percent"], top["percent"] / 2)


class EntryLoop(Case):
    def test_a_loop_at_the_start_of_a_function_is_not_blamed_on_its_indirect_call(self):
        need_arch("x86_64")
        program = self.compile("entry_loop.c")
        for _ in range(3):  # where the few samples on the loop's head came from varies
            self.precip("record", *TIMER, program)
            top = self.json("report", "-s", "symbol")["events"][0]["rows"][0]
            self.assertEqual(top["symbol"], "spin", top)


class MissingPointer(Case):
    """The samples land on the callee's entry, and the program has other calls that might have led there."""

    @classmethod
    def setUpClass(cls):
        need_arch("x86_64")
        super().setUpClass()
        cls.compile("pointers.c", "-DLIBRARY", "-shared", "-fPIC", name="libpointers.so")
        cls.program = cls.compile("pointers.c", "-L.", "-lpointers", f"-Wl,-rpath,{cls.dir}")

    def percents(self):
        return {row["symbol"]: row["percent"] for row in self.json("report", "-s", "symbol")["events"][0]["rows"]}

    def test_functions_that_never_ran_get_no_blame_without_registers(self):
        self.perf("record", "-N", *TIMER, "-o", "perf.data", self.program, "call")
        percents = self.percents()
        self.assertEqual([name for name in percents if name.startswith("never")], [], percents)
        self.assertEqual(max(percents, key=percents.get), "call_often", percents)

    def test_a_tail_jump_behind_a_stub_is_found(self):
        self.precip("record", *TIMER, self.program, "jump")
        percents = self.percents()
        self.assertEqual(max(percents, key=percents.get), "forward", percents)


class Restart(SandboxCase):
    def test_a_faulting_store_keeps_its_samples_under_the_tracer(self):
        need_arch("x86_64")
        self.denied("record", self.compile("faults.c"))
        listing = self.json("annotate", "-s", "touch")["functions"][0]["instructions"]
        top = max(listing, key=lambda insn: insn["percent"])
        self.assertIn("movb", top["text"])
        self.assertGreater(top["percent"], 80)


class Jit(Case):
    def test_code_from_a_jitdump_is_corrected(self):
        need_arch("x86_64")
        self.precip("record", *TIMER, self.compile("names/jit.c"), "dump")
        listed = self.precip("script", "-G", "-F", "ip,rawip,prev,how", "--symbols", "first").stdout
        rows = [line.split() for line in listed.splitlines()]
        first = min(int(address, 16) for row in rows for address in row[:2])
        decrement, branch = f"{first:x}", f"{first + 3:x}"
        right = [row for row in rows if row[1:3] in ([branch, decrement], [decrement, branch]) and row[3] != "raw"]
        self.assertGreater(len(right), 0.9 * len(rows))


class Doctor(Case):
    def test_skid_reports_raw_and_corrected_accuracy(self):
        trial = self.json("doctor", "--skid", "-e", "cpu-clock:u")
        self.assertIn("cpu-clock", trial["event"])
        self.assertTrue(all(loop["samples"] > 100 for loop in trial["loops"]), trial)
        self.assertGreater(trial["corrected_percent"], trial["raw_percent"])
        if is_measured():
            self.assertTrue(all(loop["corrected_on_top"] for loop in trial["loops"]), trial)
