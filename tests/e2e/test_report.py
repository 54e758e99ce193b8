"""report and script, against known call paths and against perf."""
import collections
import os
import re

from support import Case, need, PRECIP, ROOT


def rows_of(text):
    """The lines of a text report that hold figures, split into words."""
    return [line.split() for line in text.splitlines() if re.match(r" +\d+\.\d\d% ", line)]


def counts_by_symbol(text):
    counts = collections.Counter()
    for words in rows_of(text):
        counts[words[3]] += int(words[1])
    return counts


class Report(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = cls.compile("call_shapes.c", name="call shapés")
        cls.precip("record", "-g", "-e", "cpu-clock:u", "--", cls.program)

    def table(self, *args):
        return self.json("report", *args)["events"][0]

    def by_symbol(self, *args):
        return {row["symbol"]: row for row in self.table("-s", "symbol", *args)["rows"]}

    def test_rows_add_up(self):
        event = self.table()
        self.assertEqual(sum(row["samples"] for row in event["rows"]), event["samples"])
        self.assertAlmostEqual(sum(row["percent"] for row in event["rows"]), 100, delta=0.01)
        top = event["rows"][0]
        self.assertEqual((top["comm"], top["dso"], top["symbol"]), ("call shapés", "call shapés", "churn"))
        self.assertAlmostEqual(top["percent"], 66.7, delta=8)

    def test_children_count_recursion_once(self):
        rows = self.by_symbol("--children")
        self.assertAlmostEqual(rows["main"]["children_percent"], 100, delta=3)
        self.assertAlmostEqual(rows["heavy"]["children_percent"], 50, delta=8)
        self.assertAlmostEqual(rows["descend"]["children_percent"], rows["grind"]["percent"], delta=1)
        flat = {name: row["samples"] for name, row in self.by_symbol().items()}
        self.assertEqual({name: row["samples"] for name, row in rows.items() if row["samples"]}, flat)

    def test_inline_frames(self):
        self.assertTrue(self.by_symbol("--children")["mix"]["inlined"])
        self.assertNotIn("mix", self.by_symbol("--children", "--no-inline"))

    def test_call_graphs(self):
        def graph(*args):
            text = self.precip("report", "--stdio", "-q", "--no-inline", *args).stdout
            return [name for name in re.findall(r"^ {12}.*?%(?:--|  )(\S+)", text, re.M) if not name.startswith("_")]
        self.assertEqual(graph("--no-children", "-S", "churn"), ["heavy", "main", "light", "main"])
        self.assertEqual(graph("--no-children", "-g", "caller", "-S", "churn"),
                         ["main", "heavy", "churn", "light", "churn"])
        self.assertEqual(graph("-S", "heavy"), ["churn"])
        self.assertEqual(graph("--no-children", "-S", "grind"), ["descend"] * 20 + ["main"])
        self.assertEqual(graph("-g", "none"), [])
        folded = self.precip("report", "--no-children", "--no-inline", "-g", "folded", "-S", "churn").stdout
        self.assertRegex(folded, r"\n[\d.]+% churn;heavy;main;")

    def test_filters_keep_percentages(self):
        self.assertEqual(self.by_symbol("--symbols", "grind"), {"grind": self.by_symbol()["grind"]})
        self.assertEqual(list(self.by_symbol("--percent-limit", "50")), ["churn"])
        self.assertEqual({row["dso"] for row in self.table("--dsos", "call shapés")["rows"]}, {"call shapés"})
        self.assertEqual(self.table("--comms", "other,call shapés"), self.table())

    def test_relative_percentages_are_of_what_is_shown(self):
        rows = self.by_symbol("--percentage", "relative", "-S", "grind,churn")
        self.assertAlmostEqual(rows["grind"]["percent"] + rows["churn"]["percent"], 100, delta=0.01)
        self.assertEqual(self.by_symbol("--percentage=relative", "--symbol-filter", "rind")["grind"]["percent"], 100)

    def test_unresolved_code_is_hidden(self):
        self.precip("record", "-e", "cpu-clock:u", "-o", "bare.data", self.compile("call_shapes.c", "-s"), 20)
        self.assertTrue(self.table("-i", "bare.data", "-d", "call_shapes")["rows"])
        self.assertFalse([row for row in self.table("-i", "bare.data", "-U")["rows"] if row["symbol"].startswith("0x")])

    def test_max_stack_keeps_the_innermost_frames(self):
        rows, whole = self.by_symbol("--children", "--max-stack", 2), self.by_symbol("--children")
        self.assertEqual(rows["heavy"], whole["heavy"])
        self.assertLess(rows.get("main", {}).get("children_percent", 0), 5)

    def test_graphs_of_a_command_name_each_leaf_and_count_samples(self):
        text = self.precip("report", "--no-children", "--no-inline", "-s", "comm", "-g", "folded,0,callee,count").stdout
        counts = collections.Counter()
        for count, leaf in re.findall(r"^(\d+) ([^;\n]+)", text, re.M):
            counts[leaf] += int(count)
        self.assertEqual(counts, {name: row["samples"] for name, row in self.by_symbol().items()})

    def test_a_group_has_a_column_for_each_event(self):
        self.precip("record", "-e", "cpu-clock:u,page-faults/period=1/u", "-o", "two.data", self.program, 20)
        events = self.json("report", "-i", "two.data", "-s", "dso")["events"]
        lines = self.precip("report", "-i", "two.data", "--group", "-q", "-t", ";", "-F", "sample,dso").stdout
        rows = [line.split(";") for line in lines.splitlines()]
        self.assertEqual(len(rows), len({row[2] for row in rows}))
        for column, event in enumerate(events):
            self.assertEqual({row[2]: int(row[column]) for row in rows if int(row[column])},
                             {row["dso"]: row["samples"] for row in event["rows"]})

    def test_colour_and_binaries_on_request(self):
        done = self.precip("report", "--stdio-color", "-v")
        self.assertIn("\x1b[", done.stdout)
        self.assertRegex(done.stderr, r"call shapés: \d+ functions")

    def test_script_shows_other_records_as_perf_does(self):
        self.precip("record", "-e", "cpu-clock:u", "-o", "fork.data", "sh", "-c", '"$0" 1; :', self.program)
        args = ["script", "-i", "fork.data", "--show-task-events", "--show-mmap-events", "-F", "comm,tid,time"]
        ours, theirs = ([line.split() for line in done.stdout.splitlines() if re.search("FORK|EXIT|shapés", line)]
                        for done in (self.precip(*args), self.perf(*args)))
        self.assertEqual(ours, theirs)
        self.assertTrue([words for words in ours if "PERF_RECORD_MMAP2" in words])

    def test_script_header_and_relative_times(self):
        self.assertEqual(self.precip("script", "--header-only").stdout, self.precip("report", "--header-only").stdout)
        times, since_first, since_last = (
            [int(re.sub(r"\D", "", line)) for line in self.precip("script", "--ns", "-F", "time", *flag).stdout.split()]
            for flag in ([], ["--reltime"], ["--deltatime"]))
        self.assertEqual(since_first, [time - times[0] for time in times])
        self.assertEqual(since_last, [time - before for before, time in zip(times[:1] + times, times)])

    def test_source_lines(self):
        source = (ROOT / "tests/programs/call_shapes.c").read_text().splitlines()
        name, line = self.table("-s", "srcline")["rows"][0]["srcline"].split(":")
        self.assertEqual(name, "call_shapes.c")
        self.assertRegex(source[int(line) - 1], r"value|count")

    def test_time_slices_add_up(self):
        parts = [self.table("--time", f"25%/{i}")["samples"] for i in range(1, 5)]
        self.assertEqual(sum(parts), self.table()["samples"])
        times = self.precip("script", "-G", "--ns", "-F", "time").stdout.replace(":", "").split()
        self.assertEqual(self.table("--time", f"{times[10]},{times[19]}")["samples"], 10)

    def test_several_files_add_up(self):
        once, twice = self.by_symbol(), self.by_symbol("-i", "perf.data", "-i", "perf.data")
        self.assertEqual({name: row["samples"] * 2 for name, row in once.items()},
                         {name: row["samples"] for name, row in twice.items()})

    def test_chosen_columns(self):
        first = self.precip("report", "-q", "-g", "none", "-t", ";", "-F", "sample,sym").stdout.splitlines()[0]
        self.assertEqual(first, f"{self.by_symbol()['churn']['samples']};[.] churn")

    def test_script_adds_up_to_the_report(self):
        lines = self.precip("script", "-G", "-F", "ip,sym,symoff").stdout.splitlines()
        counts = collections.Counter(line.split()[1] for line in lines if "+0x" in line)
        self.assertEqual(counts, {row["symoff"]: row["samples"] for row in self.table("-s", "symoff")["rows"]
                                  if "+0x" in row["symoff"]})

    def test_script_orders_its_fields_and_samples(self):
        lines = self.precip("script", "-G", "--ns", "-F", "how,prev,rawip,ip,time").stdout.splitlines()
        for line in lines:
            self.assertRegex(line, r"^ *\d+\.\d{9}:( +[0-9a-f]+){3} (traced|estimated|raw)$")
        times = [float(line.split(":")[0]) for line in lines]
        self.assertEqual(times, sorted(times))
        samples = self.json("script", "-F", "+rawip")["samples"]
        self.assertEqual([(s["ip"], s["rawip"]) for s in samples], [tuple(line.split()[1:3]) for line in lines])
        self.assertIn("main", [frame["sym"] for frame in samples[len(samples) // 2]["stack"]])

    def test_script_prints_perfs_columns(self):
        fields = ["-G", "-F", "comm,pid,tid,time,period,event,ip,sym,symoff,dso"]
        theirs = self.perf("script", "-i", "perf.data", *fields).stdout.splitlines()
        ours = self.precip("script", "--skid=off", *fields).stdout.splitlines()
        self.assertEqual([line.split() for line in ours if "shapés)" in line],
                         [line.split() for line in theirs if "shapés)" in line])

    def test_mistakes_are_named(self):
        self.refused("report", "-s", "symbl", naming="did you mean 'symbol'")
        self.refused("report", "-S", "chrun", naming="did you mean 'churn'")
        self.refused("report", "-g", "sideways", naming="sideways")
        self.refused("report", "--time", "soon", naming="--time")
        self.refused("report", "--hierarchy", naming="--hierarchy")
        self.refused("script", "-F", "rawpi", naming="did you mean 'rawip'")
        self.refused("script", "-F", "brstack", naming="record with -b")

    def test_full_disk_and_closed_pipe(self):
        for command in ("report", "script"):
            done = self.sh("sh", "-c", f'"$0" {command} >/dev/full', PRECIP, status=1)
            self.assertIn("No space left", done.stderr)
        self.assertNotIn("pipe", self.sh("sh", "-c", '"$0" script | head -n 1', PRECIP).stderr)


class AgreesWithPerf(Case):
    def test_cpython_function_by_function(self):
        need("/usr/bin/python3")
        python = os.path.realpath("/usr/bin/python3")
        self.perf("record", "-N", "-o", "perf.data", "-e", "cpu-clock:u", python,
                  ROOT / "bench/workloads/mixed.py", 0.7)
        args = ["report", "-i", "perf.data", "--stdio", "-n", "-s", "symbol", "--dsos", os.path.basename(python)]
        theirs = counts_by_symbol(self.perf(*args).stdout)
        ours = counts_by_symbol(self.precip(*args, "--skid=off").stdout)
        # perf leaves stripped code unnamed, and mislabels the stubs of some linkers.
        named = [name for name in theirs if not name.startswith("0x") and "@plt" not in name]
        self.assertGreater(len(named), 20)
        self.assertEqual({name: ours[name] for name in named}, {name: theirs[name] for name in named})
        self.assertEqual(sum(ours.values()), sum(theirs.values()))
