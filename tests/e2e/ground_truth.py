"""Real programs to single-step with tests/tools/single_step.c, and the scoring of `prev` against what really ran."""
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"

PERL = r"""
for (my $round = 0; ; $round++) {
    my %count;
    my $text = join " ", map { sprintf "w%x", ($_ * $round * 7919) % 251 } 1 .. 60;
    $count{uc $1}++ while $text =~ /(\w+)/g;
    print join(",", grep { length > 2 } sort { $count{$b} <=> $count{$a} or $a cmp $b } keys %count), "\n";
}"""

SQL = """
create table t(id integer primary key, name text, score real); create index by_name on t(name);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 3000)
insert into t select i, printf('name%d', i * 7919 % 1009), i * 0.37 from n;
with recursive n(i) as (select 1 union all select i + 1 from n)
select (select count(*) || upper(max(name)) || avg(score) from t
        where name between printf('name%d', i % 997) and printf('name%d1', i % 997) and name like '%e%') from n;"""


def commands(folder):
    """For each program: the command that builds it or None, and the command to step. All run for a long time."""
    return {
        "CPython": (None, ["/usr/bin/python3", ROOT / "bench" / "workloads" / "mixed.py", "1000"]),
        "Perl": (None, ["perl", "-e", PERL]),
        "Tcl": (None, ["tclsh", PROGRAMS / "words.tcl"]),
        "zstd": (None, ["zstd", "-19", "--single-thread", "-c", *[Path("/usr/bin/python3").resolve()] * 50]),
        "xz": (None, ["xz", "-T1", "-c", *[Path("/usr/bin/python3").resolve()] * 50]),
        "SQLite": (None, ["sqlite3", ":memory:", SQL]),
        "C++": (["g++", "-std=c++17", "-O2", "-s", PROGRAMS / "ledger.cc", "-o", folder / "ledger"],
                [folder / "ledger"]),
        "Rust": (["rustc", "-O", PROGRAMS / "tokens.rs", "-o", folder / "tokens"], [folder / "tokens"]),
    }


SCRIPT = ["script", "-G", "-F", "ip,rawip,prev,how", "-i"]


@dataclass
class Score:
    """Percentages of all steps, but for `traced_right`, which is of those called traced."""
    right: float
    traced: float
    traced_right: float


def truth_of(prefix):
    return Path(f"{prefix}.truth").read_text().split()[::2]


def sequential_percent(prefix):
    """How often the instruction before in memory is the one that ran: the score of a blind shift by one."""
    ways = Path(f"{prefix}.truth").read_text().split()[1::2]
    return 100 * ways.count("next") / len(ways)


def score(script_output, truth):
    rows = [line.split() for line in script_output.splitlines() if line.strip()]
    assert len(rows) == len(truth) > 0, (len(rows), len(truth))
    right = [prev == ran for (_, _, prev, _), ran in zip(rows, truth)]
    traced = [ok for ok, (*_, how) in zip(right, rows) if how == "traced"]
    return Score(100 * sum(right) / len(rows), 100 * len(traced) / len(rows), 100 * sum(traced) / max(len(traced), 1))
