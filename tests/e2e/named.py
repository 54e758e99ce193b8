"""What the tests of names share: short recordings, and who leads them."""
import collections

from support import Case, PROGRAMS

RECORD = ("record", "-e", "cpu-clock:u", "-F", "4000")


def hot_line(source):
    """FILE:LINE of the line that a program of tests/programs/names marks as hot."""
    lines = (PROGRAMS / "names" / source).read_text().splitlines()
    return f"{source}:{next(number for number, line in enumerate(lines, 1) if 'HOT LINE' in line)}"


class NamesCase(Case):
    @classmethod
    def spin(cls, name, *flags, **options):
        return cls.compile("names/spin.c", *flags, name=name, **options)

    @classmethod
    def record(cls, *command, flags=(), **options):
        return cls.precip(*RECORD, *flags, "--", *command, **options)

    @classmethod
    def perf_record(cls, *command, flags=()):
        """Leaves nothing in perf's cache or in ours."""
        return cls.perf(*RECORD, "-o", "perf.data", "-N", "--no-bpf-event", *flags, "--", *command)

    def shares(self, key="symbol", *args, **options):
        """Percentages by one sort key."""
        found = collections.Counter()
        for row in self.json("report", "--no-children", "-s", key, *args, **options)["events"][0]["rows"]:
            found[row[key]] += row["percent"]
        return found

    def top(self, key="symbol", *args, **options):
        return self.shares(key, *args, **options).most_common(1)[0][0]

    def stacks(self):
        """The folded stacks, as lists from the root."""
        self.precip("export", "--format", "folded", "-o", "folded.txt")
        return [line.rsplit(" ", 1)[0].split(";") for line in (self.dir / "folded.txt").read_text().splitlines()]

    def build_id(self, path):
        return self.sh("readelf", "-n", path).stdout.split("Build ID: ")[1].split()[0]

    def fresh_cache(self):
        """An environment with a cache that holds nothing."""
        return {"XDG_CACHE_HOME": str(self.dir / self.id())}
