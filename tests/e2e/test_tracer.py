"""Sampling where perf_event_open is denied."""
import json
import os
import signal
import subprocess
import time
import unittest
from collections import Counter
from pathlib import Path

from sandbox import SandboxCase, proc_number
from support import PRECIP, PROGRAMS, SANITIZED, need, need_arch

PERIOD_MS = 1000 / 499


def thread_statuses(pid):
    for path in Path(f"/proc/{pid}/task").glob("*/status"):
        try:
            yield dict(line.split(":\t", 1) for line in path.read_text().splitlines() if ":\t" in line)
        except OSError:
            pass


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class TracerCase(SandboxCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        if proc_number("yama/ptrace_scope") > (2 if os.geteuid() == 0 else 1):
            raise unittest.SkipTest("Yama forbids ptrace")

    def record(self, *args, **options):
        return self.denied("record", "-o", "traced.data", *args, **options)

    def rows(self, sort, *args, file="traced.data"):
        return self.json("report", "-f", "-i", file, "--no-children", "-s", sort, *args)["events"][0]["rows"]

    def shares(self, sort="symbol", **options):
        return Counter({row[sort]: row["percent"] for row in self.rows(sort, **options)})

    def samples_by_thread(self, comm="worker"):
        lines = self.precip("script", "-i", "traced.data", "-G", "-F", "comm,tid").stdout.splitlines()
        return Counter(line.split()[1] for line in lines if line.split()[0] == comm)


class Access(TracerCase):
    def test_each_refusal_is_named_in_one_line(self):
        for errno in "EPERM", "EACCES", "ENOSYS":
            with self.subTest(errno):
                said = self.record(self.tasks, "split", 1, 25, errno=errno).stderr
                lines = [line for line in said.splitlines() if "perf_event_open" in line]
                self.assertEqual(len(lines), 1, said)
                self.assertIn(errno, lines[0])
                self.assertIn("ptrace", lines[0])
                self.assertGreater(self.shares()["heavy"], 50)

    def test_run_gives_the_answer(self):
        done = self.denied("run", "--", self.tasks, "split", 1, 50)
        self.assertIn("heavy", done.stdout + done.stderr)

    def test_top_shows_a_command(self):
        self.assertIn("heavy", self.denied("top", "--stdio", "--", self.tasks, "split", 1, 100).stdout)

    def test_a_named_event_is_not_swapped(self):
        done = self.record("-e", "cycles", "true", status=1)
        self.assertIn("cycles", done.stderr)

    def test_a_rate_past_the_tracers_is_lowered_aloud(self):
        self.assertIn("10000 Hz", self.record("-F", 50000, "true").stderr)

    def test_the_whole_system_is_refused(self):
        self.assertIn("perf_event_open", self.record("-a", "true", status=1).stderr)

    def test_without_ptrace_both_causes_are_named(self):
        said = self.denied_ptrace_too("record", "true", status=1).stderr
        self.assertIn("ptrace", said)
        self.assertIn("perf_event_open", said)

    def test_another_namespaces_proc_is_refused(self):
        need("unshare")
        if SANITIZED or self.sh("unshare", "-pf", "true", status=None).returncode:
            self.skipTest("needs the right to make a pid namespace, and no leak checks, which read /proc too")
        done = self.sh("unshare", "-pf", self.sandbox, "EPERM", PRECIP, "record", "true", status=1)
        self.assertIn("pid namespace", done.stderr)

    def test_the_status_is_the_commands(self):
        self.record("sh", "-c", "exit 7", status=7)
        self.record("sh", "-c", "kill -KILL $$", status=128 + signal.SIGKILL)

    def test_perf_reads_the_file(self):
        self.record("-g", self.tasks, "split", 1, 25)
        self.assertIn("heavy", self.perf("report", "-i", "traced.data", "--stdio").stdout)


class StaticProgramOfAnOrdinaryUser(TracerCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        static = cls.compile("tasks.c", "-static", name="static")
        cls.precip_unprivileged("record", "-g", "-o", "traced.data", static, "split", 4, 125,
                                wrapper=(cls.sandbox, "EPERM"))

    def test_a_three_to_one_split(self):
        shares = self.shares()
        self.assertAlmostEqual(shares["heavy"], 75, delta=3)
        self.assertAlmostEqual(shares["spin"], 25, delta=3)

    def test_skid_is_corrected(self):
        need_arch("x86_64")
        listing = self.json("annotate", "-f", "-i", "traced.data", "-s", "heavy")["functions"][0]["instructions"]
        hottest = max(listing, key=lambda instruction: instruction["percent"])
        self.assertIn("idiv", hottest["text"])
        self.assertGreater(hottest["percent"], hottest["raw_percent"])

    def test_stacks_are_whole(self):
        folded = self.precip("export", "-f", "-i", "traced.data", "--format", "folded").stdout.splitlines()
        stacks = [line for line in folded if ";heavy" in line]
        self.assertTrue(stacks)
        for stack in stacks:
            self.assertIn(";main;", stack)


class ThreadsAndChildren(TracerCase):
    def test_equal_work_gets_equal_shares_on_too_few_cpus(self):
        self.record(self.tasks, "threads", 8, 150, preexec_fn=lambda: os.sched_setaffinity(
            0, sorted(os.sched_getaffinity(0))[:2]))
        samples = self.samples_by_thread()
        self.assertEqual(len(samples), 8)
        for count in samples.values():
            self.assertAlmostEqual(count, 150 / PERIOD_MS, delta=10)

    def test_only_the_busy_one_of_600_threads_shows(self):
        limited = ("sh", "-c", 'ulimit -Sn 40; exec "$@"', "sh", self.sandbox, "EPERM", PRECIP)
        script = f"ulimit -Sn; {self.tasks} sleepers 600 400"
        done = self.sh(*limited, "record", "-o", "traced.data", "sh", "-c", script)
        self.assertEqual(done.stdout, "40\n")
        (busy,) = self.samples_by_thread().values()
        self.assertAlmostEqual(busy, 400 / PERIOD_MS, delta=15)
        self.assertLess(len(self.samples_by_thread("tasks")), 30)

    def test_a_thousand_short_children_have_symbols(self):
        self.record(self.tasks, "children", 1000, 2)
        self.assertGreater(len(self.samples_by_thread()), 300)
        self.assertGreater(self.shares()["spin"], 75)

    def test_an_orphan_has_symbols(self):
        self.record(self.tasks, "orphan", 1, 100)
        self.assertGreater(self.shares()["spin"], 85)

    def test_a_go_program_has_names_and_stacks(self):
        need("go")
        self.sh("go", "build", "-o", "sorter", PROGRAMS / "sorter.go")
        self.record("-g", "-F", 2000, "./sorter")
        folded = self.precip("export", "-i", "traced.data", "--format", "folded").stdout.splitlines()
        stacks = [line for line in folded if ";main.arrange" in line]
        self.assertTrue(stacks)
        self.assertGreater(sum(";runtime.goexit" in stack for stack in stacks), 0.9 * len(stacks))

    def test_a_thread_that_execs_is_followed(self):
        self.record(self.tasks, "thread-exec", 1, 40)
        self.assertGreater(self.shares()["heavy"], 60)

    def test_libraries_that_take_each_others_place(self):
        for name in "first", "other":
            self.compile("reloaded.c", "-shared", "-fPIC", f"-DPLUGIN={name}", name=f"{name}.so")
        self.record(self.compile("reloaded.c"), "./first.so", "./other.so")
        shares = self.shares()
        self.assertGreater(min(shares["first"], shares["other"]), 25)

    def test_attaching_while_threads_come_and_go_samples_each_once(self):
        churn = self.running(self.tasks, "churn", 3, 30)
        self.record("-p", churn.pid, "sleep", 1)
        samples = self.samples_by_thread()
        self.assertGreater(len(samples), 3)
        self.assertLess(max(samples.values()), 30 / PERIOD_MS + 5)
        self.assertGreater(self.shares()["spin"], 85)
        self.assert_free(churn)

    def test_what_a_paused_recorder_misses_is_reported_as_lost(self):
        busy = self.running(self.tasks, "churn", 1, 60000)
        recorder = self.attached_recorder(busy, stderr=subprocess.PIPE)
        start = cpu_seconds(busy.pid)
        while cpu_seconds(busy.pid) < start + 0.4:
            recorder.send_signal(signal.SIGSTOP)
            time.sleep(0.05)
            if any("stop" in status["State"] for status in thread_statuses(busy.pid)):
                recorder.send_signal(signal.SIGCONT)  # the pause came in the middle of a sample
                time.sleep(0.01)
        recorder.send_signal(signal.SIGCONT)
        recorder.terminate()
        self.assertIn("lost", recorder.communicate()[1])

    def test_a_killed_recorder_leaves_nothing_stopped(self):
        churn = self.running(self.tasks, "churn", 3, 1)
        recorder = self.attached_recorder(churn, stderr=subprocess.DEVNULL)
        recorder.kill()
        self.assertEqual(recorder.wait(), -signal.SIGKILL)
        self.assert_free(churn)

    def attached_recorder(self, process, **options):
        recorder = self.background(self.sandbox, "EPERM", PRECIP, "record", "-F", 2000, "-p", process.pid, **options)
        while recorder.poll() is None and all(s["TracerPid"] == "0" for s in thread_statuses(process.pid)):
            time.sleep(0.01)
        time.sleep(0.3)
        return recorder

    def assert_free(self, process):
        self.assertIsNone(process.poll())
        for status in thread_statuses(process.pid):
            self.assertEqual(status["TracerPid"], "0")
            self.assertNotIn("stop", status["State"])


class TheProgramSeesNothing(TracerCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = cls.compile("undisturbed.c")

    def check(self, mode):
        self.record("-F", 5000, self.program, mode)

    def test_no_eintr(self):
        self.check("waits")
        self.assertTrue(self.rows("symbol"))

    def test_no_short_transfer(self):
        self.check("transfers")

    def test_no_lost_signal(self):
        self.check("signals")

    def test_ignored_signals_stay_ignored(self):
        self.check("ignored")

    def test_ignored_signals_fail_no_wait_of_another_thread(self):
        self.check("woken")

    def test_tasks_may_be_killed_at_any_moment(self):
        self.record("-F", 5000, self.tasks, "massacre", 150, 0)

    def test_job_control(self):
        self.check("jobs")

    def test_the_tracer_counts_cpu_time(self):
        done = self.precip("stat", "--json", "-e", "tracer/cpu-clock/", self.tasks, "threads", 3, 50)
        self.assertAlmostEqual(json.loads(done.stderr)["events"][0]["value"], 160, delta=10)
