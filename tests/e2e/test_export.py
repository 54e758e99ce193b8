"""The exports, read back by their real consumers."""
import collections
import gzip
import json
import os
import re
import shutil
import xml.etree.ElementTree as xml

from browser import Browser
from support import Case, need, PRECIP

NASTY = b'</script>;"\x1b[2J\xff'


class Export(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = cls.compile("call_shapes.c")
        cls.precip("record", "-g", "-e", "cpu-clock:u", "--", cls.program)
        cls.event = cls.json("report", "--children", "-s", "symbol")["events"][0]
        cls.rows = {row["symbol"]: row for row in cls.event["rows"]}

    def folded(self, *args):
        stacks = collections.Counter()
        for line in self.precip("export", "--format", "folded", *args).stdout.splitlines():
            stack, weight = line.rsplit(" ", 1)
            stacks[stack] += int(weight)
        return stacks

    def test_folded_stacks_are_the_call_paths(self):
        stacks = self.folded("--no-inline")
        self.assertEqual(sum(stacks.values()), self.event["period"])
        self.assertEqual([re.sub(r";_.*;main", ";main", stack) for stack, _ in stacks.most_common(3)],
                         ["call_shapes;main;heavy;churn", "call_shapes;main;" + "descend;" * 20 + "grind",
                          "call_shapes;main;light;churn"])

    def test_folded_is_what_script_collapses_to(self):
        """With the patterns by which stackcollapse-perf.pl reads perf script."""
        stacks = collections.Counter()
        for sample in self.precip("script").stdout.strip().split("\n\n"):
            heading, *frames = sample.splitlines()
            comm = re.match(r"(\S.+?)\s+(\d+)/*(\d+)*\s+", heading)[1]
            period = re.search(r":\s*(\d+)*\s+(\S+):\s*$", heading)[1]
            names = [re.sub(r"\+0x[\da-f]+$", "", re.match(r"\s*(\w+)\s*(.+) \((.*)\)", f)[2]) for f in frames]
            stacks[";".join([comm, *reversed(names)])] += int(period)
        self.assertEqual(stacks, self.folded())

    def test_svg_widths_are_the_shares(self):
        self.precip("export", "-o", "flame.svg")
        widths = collections.Counter()
        for group in xml.parse(self.dir / "flame.svg").iterfind(".//*[@data-depth]"):
            widths[group[0].text.rsplit(" ", 1)[0]] += float(group[1].get("width"))
        self.assertAlmostEqual(100 * widths["heavy"] / widths["call_shapes"], self.rows["heavy"]["children_percent"],
                               delta=0.05)

    def test_svg_zooms_and_searches(self):
        self.precip("export", "--no-inline", "-o", "zoom.svg")
        browser = Browser(type(self))
        browser.open(self.dir / "zoom.svg")
        whole = browser.width("#frames g", "call_shapes (")
        browser.click("#frames g", "light (")
        self.assertAlmostEqual(browser.width("#frames g", "light ("), whole, delta=2)
        self.assertEqual(browser.width("#frames g", "heavy ("), 0)
        browser.click("#reset")
        self.assertGreater(browser.width("#frames g", "heavy ("), whole / 4)
        browser.evaluate("search('descend')")
        found = float(re.search(r"([\d.]+)%", browser.texts("#search")[0])[1])
        self.assertAlmostEqual(found, self.rows["descend"]["children_percent"], delta=0.1)
        self.assertEqual(browser.problems(), [])

    def pprof(self, *args):
        need("go")
        return self.sh("go", "tool", "pprof", "-symbolize=none", *args, "cpu.pb.gz").stdout

    def test_pprof_shows_our_percentages(self):
        self.precip("export", "-o", "cpu.pb.gz")
        top = self.pprof("-top", "-noinlines")
        self.assertIn("File: call_shapes", top)
        shown = {words[5]: words for words in map(str.split, top.splitlines()) if len(words) == 6 and "%" in words[1]}
        for name in ("churn", "grind", "heavy", "descend"):
            self.assertAlmostEqual(float(shown[name][1][:-1]), self.rows[name]["percent"], delta=0.06)
            self.assertAlmostEqual(float(shown[name][4][:-1]), self.rows[name]["children_percent"], delta=0.06)
        self.assertRegex(self.pprof("-top", "-lines"), r"mix \S*call_shapes.c:\d+ \(inline\)")
        build_id = re.search(r"Build ID: (\w+)", self.sh("readelf", "-n", self.program).stdout)[1]
        self.assertIn(f"call_shapes {build_id}", self.pprof("-raw"))

    def firefox(self):
        self.precip("export", "-o", "profile.json")
        return json.loads((self.dir / "profile.json").read_text())

    def test_firefox_tables_follow_the_definition(self):
        """The tables and columns of version 49 of the processed format, with what each index points into."""
        definition = {
            "samples": {"stack": "stackTable", "time": None, "weight": None},
            "stackTable": {"frame": "frameTable", "prefix": "stackTable", "category": "categories",
                           "subcategory": None},
            "frameTable": {"address": None, "inlineDepth": None, "category": "categories", "subcategory": None,
                           "func": "funcTable", "nativeSymbol": "nativeSymbols", "innerWindowID": None,
                           "implementation": "strings", "line": None, "column": None},
            "funcTable": {"name": "strings", "isJS": None, "relevantForJS": None, "resource": "resourceTable",
                          "fileName": "strings", "lineNumber": None, "columnNumber": None},
            "resourceTable": {"lib": "libs", "name": "strings", "host": "strings", "type": None},
            "nativeSymbols": {"libIndex": "libs", "address": None, "name": "strings", "functionSize": None},
            "markers": dict.fromkeys(["data", "name", "startTime", "endTime", "phase", "category"]),
        }
        profile = self.firefox()
        (thread,) = profile["threads"]
        sizes = {name: thread[name]["length"] for name in definition}
        sizes.update(strings=len(thread["stringArray"]), libs=len(profile["libs"]),
                     categories=len(profile["meta"]["categories"]))
        for table, columns in definition.items():
            for column, target in columns.items():
                values = thread[table][column]
                self.assertEqual(len(values), sizes[table], (table, column))
                self.assertTrue(not target or all(v is None or -1 <= v < sizes[target] for v in values), column)
        self.assertTrue(all(p is None or p < i for i, p in enumerate(thread["stackTable"]["prefix"])))
        self.assertEqual(thread["samples"]["time"], sorted(thread["samples"]["time"]))

        def names(stack):
            while stack is not None:
                function = thread["frameTable"]["func"][thread["stackTable"]["frame"][stack]]
                yield thread["stringArray"][thread["funcTable"]["name"][function]]
                stack = thread["stackTable"]["prefix"][stack]
        heavy = sum("heavy" in names(stack) for stack in thread["samples"]["stack"])
        self.assertAlmostEqual(100 * heavy / self.event["samples"], self.rows["heavy"]["children_percent"], delta=0.5)

    def test_names_stay_text(self):
        name = os.fsdecode(NASTY.replace(b"/", b""))
        shutil.copy(self.program, self.dir / name)
        self.sh("objcopy", "--redefine-sym", "churn=" + os.fsdecode(NASTY), name)
        self.precip("record", "-g", "-o", "nasty.data", "--", "./" + name, "30")
        outputs = {" ".join(args): self.precip(*args, "-i", "nasty.data", text=False).stdout for args in (
            ["report", "--stdio"], ["script"], ["export", "--format=folded"], ["export", "--format=svg"],
            ["report", "--json"], ["script", "--json"], ["export", "--format=firefox"])}
        outputs["diff"] = self.precip("diff", "perf.data", "nasty.data", text=False).stdout
        for view, output in outputs.items():
            self.assertIn("[2J\\", output.decode("utf-8"), view)
            self.assertNotIn(b"\x1b", output, view)
        self.assertIn(';</script>:"\\x1b[2J\\xff', outputs["export --format=folded"].decode())
        self.assertEqual(len(xml.fromstring(outputs["export --format=svg"]).findall("{*}script")), 1)
        self.assertEqual(json.loads(outputs["report --json"])["events"][0]["rows"][0]["symbol"],
                         '</script>;"\x1b[2J\\xff')
        pprof = self.precip("export", "--format=pprof", "-i", "nasty.data", text=False).stdout
        self.assertIn(b"[2J\\xff", gzip.decompress(pprof))

    def test_nothing_is_lost_to_a_mistake(self):
        recording = (self.dir / "perf.data").read_bytes()
        self.refused("export", "--format", "folded", "-o", "perf.data", naming="is the recording")
        self.assertEqual((self.dir / "perf.data").read_bytes(), recording)
        self.refused("export", "-o", "flame.png", naming="--format")
        self.refused("export", "-o", "flame.svg", "-e", "cycles", naming="no event 'cycles'")
        self.refused("export", "-o", "missing/flame.svg", naming="missing/flame.svg")

    def test_failed_write_keeps_the_earlier_file(self):
        need("prlimit")
        for name in ("full.svg", "full.json", "full.pb.gz", "full.html"):
            (self.dir / name).write_text("earlier")
            before = set(self.dir.iterdir())
            done = self.sh("prlimit", "--fsize=200", PRECIP, "export", "-o", name, status=1)
            self.assertIn("File too large", done.stderr)
            self.assertEqual((self.dir / name).read_text(), "earlier")
            self.assertEqual(set(self.dir.iterdir()), before)
