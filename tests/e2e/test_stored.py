"""What users have stored opens in every later release. The files of tests/stored are never made again.

Each folder is a release's. Its archive holds `record -g -z` of names/spin.c, with and without a build id, and of
names/jit.c, with a map and with a jitdump; libc and the vdso were taken out. corrected.data is its `inject` output.
"""
import collections

from named import NamesCase
from support import ROOT


class FirstRelease(NamesCase):
    STORED = ROOT / "tests" / "stored" / "0.1"

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.precip("archive", "--unpack", cls.STORED / "archive.tar.gz")

    def check_names(self, *args):
        counts = collections.Counter()
        for row in self.json("report", "--no-children", "--no-inline", "-s", "symbol", *args)["events"][0]["rows"]:
            counts[row["symbol"]] += row["samples"]
        self.assertEqual([counts[name] for name in ("spin", "no_id", "first", "second one")], [12, 12, 239, 80])

    def test_the_archive_names_all_its_code(self):
        self.check_names()
        self.assertTrue(any(stack[-3:] == ["main", "no_id", "churn"] for stack in self.stacks()))

    def test_the_corrected_file_is_known_as_such(self):
        self.check_names("-i", self.STORED / "corrected.data")
        self.assertTrue(self.json("evlist", "-i", self.STORED / "corrected.data")["events"][0]["corrected"])
        self.assertFalse(self.json("evlist")["events"][0]["corrected"])
