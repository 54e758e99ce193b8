"""diff on real runs. Its statistics are tested on seeded counts in unit/test_diff.c."""
from support import Case


class Diff(Case):
    def test_finds_a_slowdown_across_a_rebuild(self):
        self.precip("record", "-e", "cpu-clock:u", "--", self.compile("call_shapes.c", name="old"))
        rebuilt = self.compile("call_shapes.c", "-no-pie", name="new")
        self.precip("record", "-e", "cpu-clock:u", "--", rebuilt, "100", "200")
        rows = {row["symbol"]: row for row in self.json("diff")["events"][0]["rows"]}
        self.assertEqual(rows["grind"]["verdict"], "slower")
        self.assertGreater(min(rows["churn"]["before_samples"], rows["churn"]["after_samples"]), 100)
        self.assertRegex(self.precip("diff", "perf.data", "perf.data.old").stdout, r"-\d+\.\d%  faster +grind\n")

        same = self.json("diff", "perf.data", "perf.data")["events"][0]
        self.assertEqual({row["verdict"] for row in same["rows"]}, {"noise"})

        self.precip("record", "-e", "page-faults:u", "-o", "faults.data", "--", "./old", "1")
        self.refused("diff", "perf.data", "faults.data", naming="the same -e")
        self.refused("diff", "--stdio", "-S", "grnid", "perf.data", "perf.data", naming="did you mean 'grind'")
        self.refused("diff", "perf.data", "absent.data", naming="absent.data")
