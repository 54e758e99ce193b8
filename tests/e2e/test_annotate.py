"""`annotate` as text and JSON."""
import re
import shutil
import unittest
from pathlib import Path

from browsed import NASTY_SOURCE, NASTY_SYMBOL, BrowsedCase, shown
from support import Case, need

PYTHON = Path("/usr/bin/python3.11")


def hottest(function):
    return max(function["instructions"], key=lambda insn: insn["percent"])


class RealProgram(Case):
    def test_cpython_interpreter_loop(self):
        need(PYTHON)
        self.precip("record", "-e", "cpu-clock:u", "--", PYTHON, "-c", "x = 0\nfor i in range(3000000): x += i % 7")
        function = self.json("annotate", "-s", "_PyEval_EvalFrameDefault")["functions"][0]
        self.assertGreater(len(function["instructions"]), 5000)
        self.assertAlmostEqual(sum(insn["percent"] for insn in function["instructions"]), 100, delta=0.1)
        if not function["lines"]:
            raise unittest.SkipTest("python3.11-dbg is not installed")
        self.assertIn("ceval.c:", self.precip("annotate", "--stdio", "-s", "_PyEval_EvalFrameDefault").stdout)


class Listing(BrowsedCase):
    def text(self, *args):
        return self.precip("annotate", "--stdio", *args).stdout

    def test_functions_add_up_to_the_report(self):
        for skid in ("--skid=on", "--skid=off"):
            report = {(row["dso"], row["symbol"]): row["samples"]
                      for row in self.json("report", "-s", "dso,symbol", skid)["events"][0]["rows"]}
            listed = dict.fromkeys(report, 0)
            for function in self.json("annotate", skid)["functions"]:
                listed[function["dso"], function["symbol"]] += sum(insn["samples"] for insn in function["instructions"])
            self.assertEqual(listed, report)

    def test_raw_column_is_what_skid_off_shows(self):
        on, off = (self.json("annotate", "divide", skid)["functions"][0] for skid in ("--skid=on", "--skid=off"))
        self.assertEqual([insn["raw_percent"] for insn in on["instructions"]],
                         [insn["percent"] for insn in off["instructions"]])

    def test_raw_counts_are_perfs(self):
        theirs = self.perf("annotate", "--stdio", "-n", "-s", "divide").stdout
        rows = re.findall(r"^ +(\d+) +: +([0-9a-f]+):\s+[a-z]", theirs, re.M)
        counts = {int(address, 16): int(count) for count, address in rows}
        ours = self.json("annotate", "divide")["functions"][0]["instructions"]
        self.assertEqual({int(insn["address"], 16): insn["raw_samples"] for insn in ours}, counts)

    def test_text_has_source_arrows_both_columns_origins_and_trust(self):
        text = self.text("-s", "divide")
        self.assertRegex(text, r"Percent +Raw +Instruction")
        self.assertRegex(text, r"browsed\.c:\d+ [ │]+value = value / by")
        self.assertRegex(text, r"(?s)┌─*▸.*└─")
        self.assertRegex(text, r"\d\.\d\d .*div.*recorded at [0-9a-f]+.* \((traced|estimated), \d+% sure\)")
        self.assertRegex(text, r"(?m)^# .*traced")
        self.assertNotIn("\x1b", text)
        self.assertNotIn("browsed.c", self.text("divide", "--no-source"))
        self.assertNotIn("Raw", self.text("divide", "--skid=off"))

    def test_fields_stand_beside_instructions_and_on_layouts(self):
        self.assertEqual(hottest(self.json("annotate", "chase")["functions"][0])["field"], "struct link.next")
        self.assertRegex(self.text("--data-type=link"), r"(?s)struct link.*padding.*next")
        self.assertIn("type_stat", self.json("annotate", "--type-stat"))
        self.refused("annotate", "--data-type=lnik", naming="lnik")

    def test_line_summary_starts_with_the_slow_line(self):
        self.assertIn("the slow line", self.text("-l", "divide").splitlines()[2])

    def test_counts_and_global_percentages(self):
        local, whole = (self.json("annotate", "divide", "--percent-type", kind)["functions"][0]
                        for kind in ("local-hits", "global-period"))
        self.assertAlmostEqual(sum(insn["percent"] for insn in local["instructions"]), 100, delta=0.01)
        self.assertAlmostEqual(sum(insn["percent"] for insn in whole["instructions"]), whole["percent"], delta=0.01)
        self.assertRegex(self.text("-n", "divide"), rf"(?m)^ +{hottest(local)['samples']} .*div")

    def test_few_samples_get_a_margin(self):
        self.precip("record", "-e", "cpu-clock:u", "-F", 100, "-o", "few.data", "--", self.program, 30)
        self.assertRegex(self.text("-i", "few.data", "divide"), r"\d ±\d+\.\d")

    def test_without_a_symbol_the_hot_functions_are_listed(self):
        def titles(*args):
            return re.findall(r"(?m)^(\S+) in \S+: [\d.]+% of", self.text(*args))
        rows = self.json("report", "-s", "symbol")["events"][0]["rows"]
        self.assertEqual(titles()[0], rows[0]["symbol"])
        self.assertEqual(titles("--percent-limit", rows[0]["percent"] - 0.001), [rows[0]["symbol"]])
        self.assertNotIn("divide", titles("--dsos", "libc.so.6"))

    def test_an_inlined_function_is_shown_in_its_host(self):
        functions = self.json("annotate", "square_plus")["functions"]
        self.assertEqual([function["symbol"] for function in functions], ["計算する"])

    def test_a_clone_answers_to_its_original_name(self):
        need("objcopy")
        program = self.compile("browsed.c", "-Wl,--build-id=none", name="cloned")
        self.sh("objcopy", "--redefine-sym", "divide=quotient.isra.0", program)
        self.precip("record", "-e", "cpu-clock:u", "-o", "cloned.data", "--", program, 20)
        functions = self.json("annotate", "-i", "cloned.data", "quotient")["functions"]
        self.assertEqual([function["symbol"] for function in functions], ["quotient.isra.0"])
        self.refused("report", "-i", "cloned.data", "-S", "quotient", naming="did you mean 'quotient.isra.0'")

    def test_context_folds_cold_code(self):
        whole = self.json("annotate", "divide")["functions"][0]["instructions"]
        folded = sum(map(int, re.findall(r"… (\d+) instructions? without", self.text("divide", "--context", 0))))
        self.assertEqual(folded, sum(not insn["samples"] and not insn["raw_samples"] for insn in whole))

    def test_each_event_has_its_listing(self):
        self.precip("record", "-e", "cpu-clock:u,task-clock:u", "-o", "two.data", "--", self.program, 10)
        functions = self.json("annotate", "-i", "two.data", "divide")["functions"]
        self.assertEqual([function["event"] for function in functions], ["cpu-clock:u", "task-clock:u"])
        functions = self.json("annotate", "-i", "two.data", "-e", "task-clock:u", "divide")["functions"]
        self.assertEqual([function["event"] for function in functions], ["task-clock:u"])

    def test_bad_requests_are_refused(self):
        self.refused("annotate", "-s", "divde", naming="did you mean 'divide'")
        self.refused("annotate", "-i", "missing.data", naming="missing.data")
        self.refused("annotate", "divide", "chase", naming="commas")
        self.refused("annotate", "divide", "--comms", "aside", naming="no samples")

    def test_missing_code_is_explained(self):
        copy = self.compile("browsed.c", "-O1", name="short-lived")
        self.precip("record", "-e", "cpu-clock:u", "-o", "gone.data", "--", copy, 5)
        copy.unlink()
        shutil.rmtree(self.dir / "cache")
        self.assertRegex(self.text("-i", "gone.data"), "Only the sampled addresses are listed: .*short-lived")

    def test_hostile_text_stays_text(self):
        recording = self.record_nasty()
        text = self.text("-i", recording)
        self.assertIn(shown(NASTY_SYMBOL), text)
        self.assertIn(shown(NASTY_SOURCE), text)
        self.assertNotRegex(text, "[\x1b\x07\ufffd]")
        symbols = [function["symbol"] for function in self.json("annotate", "-i", recording)["functions"]]
        self.assertIn(NASTY_SYMBOL.decode(errors="backslashreplace"), symbols)
