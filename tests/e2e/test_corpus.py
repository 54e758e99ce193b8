"""Public recordings from many machines and versions of perf."""
import csv
import re
from collections import Counter

from support import Case, corpus


class Corpus(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        with open(corpus() / "MANIFEST.tsv") as manifest:
            cls.entries = list(csv.DictReader(manifest, delimiter="\t"))

    def each(self, feature=None):
        return [(corpus() / entry["path"], entry) for entry in self.entries
                if not feature or feature in entry["features"].split(",")]

    def test_counts_match_the_manifest(self):
        for path, entry in self.each():
            with self.subTest(path):
                events = self.json("evlist", "-i", path)["events"]
                self.assertEqual(sum(event["samples"] for event in events), int(entry["samples"]))
                self.assertEqual(sum(event["exact_samples"] for event in events), int(entry["exact_samples"]))
                self.assertEqual({event["precise_ip"] for event in events},
                                 set(map(int, entry["precise_ip"].split(","))))
                report = self.precip("report", "--stdio", "-i", path).stdout
                self.assertRegex(report, r"\d%")
                self.assertNotIn("damaged", report)

    def counts(self, path):
        events = self.json("report", "--skid=off", "-s", "comm,dso", "-i", path)["events"]
        return Counter({(event["name"], row["comm"], row["dso"]): row["samples"]
                        for event in events for row in event["rows"]})

    def counts_of_perf(self, path):
        text = self.perf("report", "-f", "--stdio", "--no-children", "--no-group", "--no-branch-stack", "-g", "none",
                         "--itrace=e", "-F", "sample,comm,dso", "-t", "\t", "-w", "20,99,999", "-i", path,
                         version="perf7", status=None).stdout
        counts, event = Counter(), None
        for line in text.splitlines():
            if heading := re.match(r"# Samples: .* of events? '(.*)'", line):
                event = heading[1]
            elif line.count("\t") == 2 and not line.startswith("#"):
                samples, comm, dso = map(str.strip, line.split("\t"))
                counts[event, comm, dso] += int(samples)
        return counts

    def assert_agree(self, ours, theirs, entry):
        def comparable(counts):
            """perf adds :H to some names that a pipe gives, and cannot place simpleperf's kernel mapping."""
            merged = Counter()
            for (event, comm, dso), samples in counts.items():
                if "simpleperf" in entry["features"] and dso == "[unknown]":
                    dso = "[kernel.kallsyms]"
                merged[event.removesuffix(":H"), comm, dso] += samples
            return merged
        ours, theirs = comparable(ours), comparable(theirs)
        self.assertEqual((ours - theirs, theirs - ours), (Counter(), Counter()))

    def test_counts_by_event_command_and_dso_match_perf(self):
        compared = 0
        for path, entry in self.each():
            with self.subTest(path):
                theirs = self.counts_of_perf(path)
                if theirs:
                    compared += 1
                    self.assert_agree(self.counts(path), theirs, entry)
        self.assertGreater(compared, len(self.entries) * 0.8)

    def test_branches_and_data_sources_print_as_in_perf(self):
        for feature, fields in ("lbr", "brstack"), ("mem", "addr,data_src,weight"):
            for path, entry in self.each(feature):
                if entry["arch"] == "x86_64":
                    with self.subTest(path):
                        theirs = self.perf("script", "-f", "-F", fields, "-i", path, version="perf7").stdout
                        self.assertEqual(self.precip("script", "-F", fields, "-i", path).stdout.split(), theirs.split())

    def test_hardware_traces_are_skipped_with_a_line(self):
        for path, _ in self.each("pt"):
            self.assertIn("Intel PT", self.precip("report", "--stdio", "-i", path).stdout)

    def test_inject_keeps_every_sample(self):
        for path, _ in self.each():
            with self.subTest(path):
                self.precip("inject", "--skid=off", "-i", path, "-o", "copy.data")
                counts = self.counts(path)
                self.assertEqual(self.counts("copy.data"), counts)
                self.assertEqual(sum(self.counts_of_perf("copy.data").values()), sum(counts.values()))
