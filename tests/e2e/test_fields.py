"""Hot fields: loops that stall on a known field, programs whose true types are known, and the views."""
import collections
import random
import re
import unittest
from pathlib import Path

from field_truth import FIELDS, judge
from support import BUILD, Case, need, need_arch

STEPS = 400000
C_LOOPS = {
    "by_pointer": ("struct node", "next", 24), "by_index": ("struct item", "link", 4),
    "nested": ("struct order", "limit.price", 16), "in_union": ("struct cell", "as.pointer", 8),
    "in_bits": ("struct packed", "successor", 8), "flexible": ("struct table", "slots[].chain", 16),
    "by_typedef": ("particle", "neighbour", 12), "in_global": ("struct account", "referrer", 8),
    "in_thread_local": ("struct visit", "then", 8), "on_stack": ("struct frame", "parent", 4),
    "inlined": ("struct edge", "to", 48), "after_cast": ("struct item", "link", 4),
    "after_call": ("struct order", "id", 0), "atomically": ("struct counter", "hits", 8),
}
CLASS_LOOPS = {
    "in_base": ("class zoo::Animal", "partner", 32), "in_vector": ("class zoo::Animal", "mother", 40),
    "Shelf::by_method": ("struct Box<long>", "inside", 48), "by_smart_pointer": ("struct Page", "turn", 40),
}
LIBRARY_LOOPS = {
    "exported_global": ("struct route", "via", 8), "exported_thread_local": ("struct trail", "back", 16),
    "private_thread_local": ("struct mark", "mate", 16),
}


class Recorded(Case):
    @classmethod
    def record(cls, program, *args):
        data = f"{Path(program).name}.data"
        cls.precip("record", "-e", "cpu-clock:u", "-F", 20000, "-o", data, "--", program, *args)
        return data

    @classmethod
    def rows(cls, data, keys):
        return cls.json("report", "-i", data, "-s", keys)["events"][0]["rows"]

    def shares(self, data, keys, answer):
        """For each function, the share of its samples that each answer gets."""
        counts = collections.defaultdict(collections.Counter)
        for row in self.rows(data, f"sym,{keys}"):
            counts[row["symbol"].split(".")[0]][answer(row)] += row["samples"]
        return {name: {key: count / sum(found.values()) for key, count in found.items()}
                for name, found in counts.items()}

    def check_loops(self, data, loops):
        shares = self.shares(data, "typeoff",
                             lambda row: (row["type"].replace("long int", "long"), row["field"], row["offset"]))
        for loop, field in loops.items():
            with self.subTest(loop):
                self.assertGreaterEqual(shares[loop].get(field, 0), 0.85, shares[loop])


class Loops(Recorded):
    def test_c(self):
        for compiler in "gcc", "clang":
            with self.subTest(compiler):
                self.check_loops(self.record(self.compile("fields/loops.c", compiler=compiler), STEPS), C_LOOPS)

    def test_classes(self):
        for compiler in "g++", "clang++":
            with self.subTest(compiler):
                self.check_loops(self.record(self.compile("fields/loops.cc", compiler=compiler), STEPS), CLASS_LOOPS)

    def test_rust(self):
        need("rustc")
        self.sh("rustc", "-O", "-g", "-Awarnings", FIELDS / "loops.rs", "-o", "rust")
        shares = self.shares(self.record("./rust", STEPS), "typeoff", lambda row: (row["type"], row["field"]))
        self.assertGreaterEqual(shares["loops::in_slice"]["struct loops::Token", "partner"], 0.85)
        self.assertGreaterEqual(shares["loops::in_vector"]["struct loops::Token", "span.end"], 0.85)

    def test_shared_library(self):
        for model in "global-dynamic", "initial-exec":
            library = self.compile("fields/library.c", "-shared", "-fPIC", f"-ftls-model={model}", name="loops.so")
            self.sh("cc", library, "-o", "dynamic")
            self.check_loops(self.record("./dynamic", STEPS), LIBRARY_LOOPS)

    def test_from_a_recording_of_perf(self):
        program = self.compile("fields/loops.c", "-no-pie", "-fno-pie", "-gsplit-dwarf", name="fixed")
        self.perf("record", "-e", "cpu-clock:u", "-F", 10000, "-o", "plain.data", "--", program, STEPS)
        self.check_loops("plain.data", C_LOOPS)

    def test_regions(self):
        shares = self.shares(self.record(self.compile("fields/loops.c"), STEPS), "region", lambda row: row["region"])
        regions = {"in_global": "accounts", "in_thread_local": "visits", "on_stack": "[stack]", "atomically": "[heap]"}
        self.assertEqual({loop: max(shares[loop], key=shares[loop].get) for loop in regions}, regions)


class Listed(Case):
    """What each instruction is said to touch, without running it."""

    def fields_of(self, program):
        found = collections.defaultdict(set)
        for line in self.sh(BUILD / "tests" / "list_fields", program).stdout.splitlines():
            function, _, outcome, name, path = line.split("\t")
            if not outcome.startswith("stack_"):
                found[function.split(".")[0]].add((name, path) if name else outcome)
        return found

    def test_arm64(self):
        need("aarch64-linux-gnu-gcc")
        for compiler, *flags in ["aarch64-linux-gnu-gcc"], ["clang", "--target=aarch64-linux-gnu"]:
            for source, loops, *more in ("loops.c", C_LOOPS), ("library.c", LIBRARY_LOOPS, "-shared", "-fPIC"):
                found = self.fields_of(self.compile(FIELDS / source, *flags, *more, "-march=armv8.1-a",
                                                    compiler=compiler))
                for loop, (name, path, _) in loops.items():
                    self.assertIn((name, path), found[loop], (compiler, loop))

    def test_members_that_share_bytes_and_casts(self):
        expected = {
            "read_bits": {("struct flags", "middle")}, "update_bits": {("struct flags", "middle")},
            "read_wide_bits": {("struct flags", "wide")}, "add_real": {("struct variant", "real")},
            "add_whole": {("struct variant", "whole")}, "copy_either": {("struct variant", "whole|real")},
            "cast_without_variable": {"outside_type"}, "through_void": {"no_variable"},
        }
        for compiler in "gcc", "clang":
            found = self.fields_of(self.compile("fields/overlaps.c", "-shared", compiler=compiler))
            self.assertEqual({name: found[name] for name in expected}, expected, compiler)

    def test_damaged_debug_information(self):
        program = self.compile("fields/structures.c")
        sections = re.findall(r"\.debug_(?:info|abbrev|loclists) +\w+ +\w+ +(\w+) +(\w+)",
                              self.sh("readelf", "-SW", program).stdout)
        chance = random.Random(7)
        for _ in range(25):
            damaged = bytearray(program.read_bytes())
            for start, size in chance.choices(sections, k=12):
                damaged[int(start, 16) + chance.randrange(int(size, 16))] = chance.randrange(256)
            (self.dir / "damaged").write_bytes(damaged)
            self.assertIn("main", self.fields_of("damaged"))


class Truth(Case):
    def check(self, source, compiler, *flags, emulator=(), coverage):
        need("gdb", *emulator[1:])
        program = self.compile(FIELDS / source, *flags, compiler=compiler)
        verdicts = judge(self.sh, self.dir, program, *emulator, program, steps=8000, pause_ms=200 if emulator else 50)
        answers = verdicts["right"] + verdicts["wrong"]
        self.assertGreater(answers, 1000, verdicts)
        self.assertGreaterEqual(verdicts["right"] / answers, 0.99, verdicts)
        self.assertGreaterEqual(answers / (answers + verdicts["unknown"]), coverage, verdicts)

    def test_gcc(self):
        self.check("structures.c", "gcc", coverage=0.9)

    def test_gcc_unoptimised(self):
        self.check("structures.c", "gcc", "-O0", "-gdwarf-4", coverage=0.9)

    def test_clang(self):
        self.check("structures.c", "clang", coverage=0.7)

    def test_containers(self):
        for compiler in "g++", "clang++":
            self.check("structures.cc", compiler, coverage=0.85)

    def test_arm64(self):
        need_arch("x86_64")
        self.check("structures.c", "aarch64-linux-gnu-gcc", "-static", emulator=("--qemu", "qemu-aarch64"),
                   coverage=0.9)

    def test_cpython_is_mostly_typed(self):
        python = "/usr/bin/python3.11"
        need(python)
        work = "import json, re\nfor i in range(30000): re.sub('[a-c]+', 'x', json.dumps(sorted({str(i): i}.items())))"
        self.precip("record", "-e", "cpu-clock:u", "-F", 20000, "--", python, "-c", work)
        outcomes = self.json("annotate", "--type-stat", "--dsos", "python3.11")["type_stat"]
        if outcomes["no_debug_info"] > outcomes["typed"]:
            raise unittest.SkipTest("python3.11-dbg is not installed")
        of_data = sum(count for name, count in outcomes.items() if not re.match("no_access|stack_", name))
        self.assertGreaterEqual(outcomes["typed"] / of_data, 0.85, outcomes)


class Advice(Recorded):
    def advice(self, source, *flags):
        data = self.record(self.compile(f"fields/{source}", *flags), STEPS)
        return self.json("annotate", "-i", data, "--data-type")["advice"]

    def test_false_sharing(self):
        (advice,) = self.advice("sharing.c")
        self.assertEqual((advice["kind"], advice["type"]), ("false_sharing", "struct statistics"))
        self.assertRegex(advice["text"], r"writes produced at byte 0, thread \d+ writes consumed at byte 8")
        report = self.precip("report", "-i", "sharing.data", "--stdio", "-s", "type")
        self.assertIn("false sharing", report.stdout + report.stderr)
        self.assertIn("false sharing", self.precip("run", "--", "./sharing").stderr)

    def test_padding_ends_it(self):
        self.assertEqual(self.advice("sharing.c", "-DPADDED"), [])

    def test_false_sharing_does_not_hide_how_to_get_types(self):
        self.advice("sharing.c", "-g0")
        report = self.precip("report", "-i", "sharing.data", "--stdio", "-s", "type")
        self.assertIn("build it with -g", report.stdout + report.stderr)

    def test_true_sharing_is_not_false(self):
        self.assertEqual(self.advice("sharing.c", "-DSAME"), [])

    def test_fields_in_different_lines(self):
        (advice,) = self.advice("split.c")
        self.assertEqual((advice["kind"], advice["type"]), ("split_fields", "struct session"))
        self.assertEqual(self.advice("split.c", "-DTOGETHER"), [])


class Views(Recorded):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.data = cls.record(cls.compile("fields/split.c"), STEPS)

    def test_layout(self):
        (session,) = self.json("annotate", "-i", self.data, "--data-type=session")["types"]
        self.assertEqual([(row.get("name", row["kind"]), row["offset"], row["size"]) for row in session["layout"]],
                         [("peer", 0, 8), ("user", 8, 120), ("cache_line", 128, 64), ("route", 128, 8),
                          ("state", 136, 1), ("hole", 137, 3), ("spare", 140, 4)])
        self.assertAlmostEqual(sum(field["percent"] for field in session["fields"]), 100, 1)
        source = (FIELDS / "split.c").read_text().splitlines()
        for field in session["fields"]:
            self.assertGreater(field["read_percent"], field["write_percent"])
            self.assertIn("at = sessions[", source[field["lines"][0]["line"] - 1])

    def test_text(self):
        text = self.precip("annotate", "-i", self.data, "--stdio", "--data-type", "--type-stat").stdout
        for part in "struct session: 144 bytes", "char user[120]", "(hole)", "cache line 2", "a type was found":
            self.assertIn(part, text)
        self.assertIn("struct session +0x80 (route)", self.precip("report", "-i", self.data, "-s", "typeoff").stdout)

    def test_views_agree(self):
        fields = self.json("annotate", "-i", self.data, "--data-type=session")["types"][0]["fields"]
        by_line = {row["cache_line"]: row["samples"] for row in self.rows(self.data, "typecln")
                   if row["type"] == "struct session"}
        self.assertEqual(by_line, {field["offset"] // 64: field["samples"] for field in fields})

    def test_unknown_name(self):
        self.refused("annotate", "-i", self.data, "--data-type=sesion", naming="did you mean 'session'")

    def test_without_debug_information(self):
        for level in "-g0", "-g1":
            data = self.record(self.compile("fields/split.c", level, name="bare"), STEPS)
            self.assertEqual(self.rows(data, "type")[0]["type"], "(unknown)")
            for command in ("report", "-s", "type"), ("annotate", "--data-type"):
                done = self.precip(*command, "-i", data, "--stdio", status=None)
                self.assertIn("build it with -g", done.stdout + done.stderr)
