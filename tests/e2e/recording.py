"""What the tests of `record` share."""
import collections
import re
import struct
import subprocess
import time

from sandbox import SandboxCase
from support import PRECIP

RECORD_LOST, RECORD_SAMPLE = 2, 9
SCRIPT = ["script", "--no-inline", "-F", "comm,pid,tid,ip,sym"]
HEADER = re.compile(r"\s*(.*?)\s+(\d+)/(\d+)\s*(.*)")
FRAME = re.compile(r"\s*([0-9a-f]+) (.*)")

Sample = collections.namedtuple("Sample", "comm pid tid addresses names")


def parse_samples(text):
    """Reads `script -F comm,pid,tid,ip,sym`, precip's or perf's. User frames only, innermost first."""
    samples = []
    for line in filter(str.strip, text.splitlines()):
        if not line.startswith("\t"):
            comm, pid, tid, line = HEADER.fullmatch(line).groups()
            samples.append(Sample(comm, int(pid), int(tid), [], []))
        frame = FRAME.fullmatch(line)
        if frame and int(frame[1], 16) < 1 << 63:
            samples[-1].addresses.append(int(frame[1], 16))
            samples[-1].names.append(frame[2])
    return samples


def records(path):
    """The type and body of each record of an uncompressed file."""
    data = path.read_bytes()
    at, size = struct.unpack_from("<QQ", data, 40)
    end = at + size
    while at < end:
        kind, _, size = struct.unpack_from("<IHH", data, at)
        yield kind, data[at + 8:at + size]
        at += size


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("waited in vain")
        time.sleep(0.02)


class RecordingCase(SandboxCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.need_kernel_events()
        cls.frames = cls.compile("frames.c", "-fomit-frame-pointer")
        cls.data = cls.dir / "perf.data"

    def setUp(self):
        for path in self.dir.glob("perf.data*"):
            path.unlink()

    def record(self, *args, **options):
        """Records on the timer, whose rate is the same on every machine."""
        return self.precip("record", "-e", "cpu-clock", *args, **options)

    def recorder(self, *args, **options):
        """Starts a recording, and returns once it is under way."""
        process = self.background(PRECIP, "record", "-e", "cpu-clock", *args, stderr=subprocess.PIPE, **options)
        wait_until(lambda: self.data.exists() or process.poll() is not None)
        return process

    def samples(self, *args):
        return parse_samples(self.precip(*SCRIPT, "--skid=off", *args).stdout)

    def perf_samples(self, version="perf"):
        return parse_samples(self.perf(*SCRIPT, "-f", "--max-stack", "1000", version=version).stdout)

    def count_in(self, function, samples=None):
        return sum(sample.names[:1] == [function] for sample in (self.samples() if samples is None else samples))

    def lost(self):
        return sum(struct.unpack_from("<QQ", body)[1] for kind, body in records(self.data) if kind == RECORD_LOST)
