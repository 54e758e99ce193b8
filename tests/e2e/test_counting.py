"""A flat table, a table with stacks and `script` reach their figures by different ways, and must agree exactly."""
import random
import struct
import sys
from collections import Counter

from built_files import ADDR, CPU, ID, IDENTIFIER, IP, PERIOD, STREAM_ID, TID, TIME
from support import Case

WORK = """
import json, os, re, time
child = os.fork()
while time.process_time() < 1.2:
    json.loads(json.dumps(sorted({str(i): divmod(i * i, 7) for i in range(300)}.items())))
    re.sub("[1-5]+", "x", str(list(range(300))))
if child:
    os.wait()
"""


def vary_periods(path, seed):
    """As the kernel does for a hardware event at a set frequency. A few are too long for the quick way."""
    data, chance = bytearray(path.read_bytes()), random.Random(seed)
    attrs, _, at, size = struct.unpack_from("4Q", data, 24)
    fields, = struct.unpack_from("Q", data, attrs + 24)
    assert fields & PERIOD
    offset = 8 + 8 * bin(fields & (IDENTIFIER | IP | TID | TIME | ADDR | ID | STREAM_ID | CPU)).count("1")
    end = at + size
    while at < end:
        kind, _, length = struct.unpack_from("IHH", data, at)
        if kind == 9 and chance.random() < 0.3:
            struct.pack_into("Q", data, at + offset, chance.randrange(1, 1 << chance.choice([16] * 50 + [32])))
        at += length
    path.write_bytes(data)


class Counting(Case):
    def table(self, *options):
        samples, periods = Counter(), Counter()
        for row in self.json("report", *options)["events"][0]["rows"]:
            samples[row["symbol"]] += row["samples"]
            periods[row["symbol"]] += row["period"]
        return +samples, +periods

    def scripted(self):
        samples, periods = Counter(), Counter()
        for line in self.precip("script", "-G", "-F", "period,ip,sym").stdout.splitlines():
            period, _, symbol = line.split(maxsplit=2)
            samples[symbol] += 1
            periods[symbol] += int(period)
        return samples, periods

    def check(self):
        vary_periods(self.dir / "perf.data", seed=1)
        flat = self.table("-s", "symbol")
        self.assertGreater(len(flat[0]), 50)
        self.assertEqual(flat, self.table("-s", "symbol,symoff"))
        self.assertEqual(flat, self.table("-s", "symbol", "--children", "--no-inline"))
        for listed, counted in zip(self.scripted(), flat):
            del listed["[unknown]"]
            self.assertEqual(listed, {name: value for name, value in counted.items() if not name.startswith("0x")})

    def test_with_registers(self):
        self.precip("record", "-e", "cpu-clock:u", "-F", "20000", "--call-graph", "fp", sys.executable, "-c", WORK)
        self.check()

    def test_from_perf(self):
        self.perf("record", "-N", "-o", "perf.data", "-e", "cpu-clock:u", "-F", "20000", "-g", sys.executable, "-c",
                  WORK)
        self.check()
