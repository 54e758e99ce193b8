"""stat and doctor, with the kernel's events, with stand-ins for hardware, and where perf_event_open is denied."""
import csv
import json
import os
import signal
import subprocess
import time
import unittest

from sandbox import SandboxCase, proc_number
from support import PRECIP, ROOT, need_root

PAGES = 1000


def by_name(counts):
    return {event["name"]: event for event in counts["events"]}


def values(counts):
    return {name: event["value"] for name, event in by_name(counts).items()}


def columns(text):
    return list(csv.reader(line for line in text.splitlines() if line and not line.startswith("#")))


class StatCase(SandboxCase):
    def counts(self, *args, **options):
        return json.loads(self.precip("stat", "--json", *args, **options).stderr)

    def counts_denied(self, *args, **options):
        return json.loads(self.denied("stat", "--json", *args, **options).stderr)


class KernelEvents(StatCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.need_kernel_events()

    def test_the_default_table(self):
        done = self.precip("stat", "sh", "-c", "echo out; exit 3", status=3)
        self.assertEqual(done.stdout, "out\n")
        self.assertIn("Performance counter stats for 'sh -c echo out; exit 3':", done.stderr)
        self.assertRegex(done.stderr, r"\d\.\d\d msec task-clock +# +\d\.\d{3} CPUs utilized")
        self.assertRegex(done.stderr, r"\d +page-faults +# +[\d.]+ K?/sec")
        self.assertRegex(done.stderr, r"seconds time elapsed\s+[\d.]+ seconds user\s+[\d.]+ seconds sys")
        self.assertEqual(done.stderr.count("no hardware PMU") + done.stderr.count("insn per cycle"), 1)

    def test_threads_and_children_are_counted_unless_left_out(self):
        job = ("-e", "{faults,task-clock}", self.tasks, "faults", 3, 0)
        self.assertAlmostEqual(values(self.counts(*job))["faults"], 6 * PAGES + 200, delta=200)
        self.assertLess(values(self.counts("-i", *job))["faults"], PAGES)

    def test_columns_are_perfs(self):
        for extra in [], ["-r", 2], ["-I", 60000]:
            with self.subTest(extra):
                args = ("stat", "-x,", "-e", "task-clock,faults", *extra, self.tasks, "faults", 2, 0)
                ours, theirs = columns(self.precip(*args).stderr), columns(self.perf(*args).stderr)[-2:]
                at = "-I" in extra
                self.assertEqual([len(row) for row in ours], [len(row) for row in theirs])
                self.assertEqual([row[at + 1:at + 3] for row in ours],
                                 [[row[at + 1], row[at + 2].split(":")[0]] for row in theirs])
                self.assertAlmostEqual(int(ours[1][at]), int(theirs[1][at]), delta=50)

    def test_repeats_give_the_mean_and_its_error(self):
        script = f"echo >> runs; exec {self.tasks} faults $(wc -l < runs) 0"
        counts = self.counts("-r", 3, "-e", "faults", "sh", "-c", script)
        (faults,) = counts["events"]
        self.assertEqual(counts["runs"], 3)
        self.assertAlmostEqual(faults["value"], 4 * PAGES + 400, delta=400)
        self.assertAlmostEqual(faults["error_percent"] * faults["value"] / 100, 2 * PAGES / 3 ** 0.5, delta=60)

    def test_intervals_add_up(self):
        intervals = self.counts("-I", 20, "-e", "task-clock", self.tasks, "threads", 1, 100)["intervals"]
        self.assertGreater(len(intervals), 1)
        self.assertAlmostEqual(sum(values(interval)["task-clock"] for interval in intervals), 130, delta=31)

    def test_limits_end_the_command(self):
        self.assertEqual(len(self.counts("-I", 10, "--interval-count", 2, "sleep", 200)["intervals"]), 2)
        self.assertGreaterEqual(self.counts("--timeout", 20, "sleep", 200)["elapsed_ns"], 20e6)

    def test_a_delay_leaves_the_start_out(self):
        self.assertEqual(values(self.counts("-D", 60000, "-e", "faults", "true"))["faults"], 0)

    def test_the_output_file_survives_a_mistake(self):
        file = self.dir / "counts é.txt"
        for extra, tables in ([], 1), (["--append"], 2), ([], 1):
            self.assertNotIn("faults", self.precip("stat", "-o", file, *extra, "-e", "faults", "true").stderr)
            self.assertEqual(file.read_text().count("faults"), tables)
        self.refused("stat", "-o", file, "no-such-command", naming="no-such-command")
        self.assertIn("faults", file.read_text())
        self.refused("stat", "-o", "/dev/full", "true", naming="/dev/full")

    def test_an_ordinary_user_gets_the_names_asked_for(self):
        if proc_number("perf_event_paranoid") != 2:
            raise unittest.SkipTest("needs perf_event_paranoid 2")
        done = self.precip_unprivileged("stat", "--json", "-e", "faults,cs", self.tasks, "faults", 3, 0)
        counts = json.loads(done.stderr)
        self.assertEqual(list(values(counts)), ["faults", "cs"])
        self.assertGreaterEqual(values(counts)["cs"], 3)
        self.assertIn("Only user mode", counts["notes"][0])

    def test_a_missing_event_is_not_zero(self):
        rows = columns(self.precip("stat", "-x,", "-e", "software/config=999/,faults", "true").stderr)
        self.assertEqual(rows[0][0], "<not supported>")
        self.assertGreater(int(rows[1][0]), 0)

    def test_attaching_while_threads_come_and_go_counts_each_once(self):
        churn = self.running(self.tasks, "churn", 1, 2)
        (clock,) = self.counts("-e", "task-clock", "-p", churn.pid, "sleep", 0.3)["events"]
        self.assertTrue(0 < clock["metric_value"] < 1.2, clock)

    def test_per_thread(self):
        churn = self.running(self.tasks, "churn", 2, 60000)
        while len(os.listdir(f"/proc/{churn.pid}/task")) < 3:
            time.sleep(0.01)
        rows = self.counts("--per-thread", "-e", "task-clock", "-p", churn.pid, "sleep", 0.2)["events"]
        self.assertEqual({row["tid"] for row in rows}, set(map(int, os.listdir(f"/proc/{churn.pid}/task"))))
        self.assertEqual([row["value"] > 5 for row in rows], [False, True, True])

    def test_ctrl_c_prints_the_counts(self):
        stat = self.background(PRECIP, "stat", "sh", "-c", "echo; exec sleep 200", stderr=subprocess.PIPE)
        stat.stdout.readline()
        stat.send_signal(signal.SIGINT)
        self.assertIn("task-clock", stat.communicate()[1])

    def test_per_cpu(self):
        need_root()
        rows = columns(self.precip("stat", "-x,", "-a", "-A", "-e", "cpu-clock", "sleep", 0.05).stderr)
        self.assertEqual(len(rows), os.sysconf("SC_NPROCESSORS_ONLN"))
        for row in rows:
            self.assertRegex(row[0], r"CPU\d+")
            self.assertGreater(float(row[1]), 45)
        self.assertEqual([row["cpu"] for row in self.counts("-C", 0, "-A", "-e", "cs", "true")["events"]], [0])

    def test_a_cgroup(self):
        need_root()
        job = self.tasks, "faults", 1, 0
        done = self.precip("stat", "-x,", "-G", "/", "-e", "faults,duration_time", *job, status=None)
        if done.returncode and "cgroup" in done.stderr:
            raise unittest.SkipTest(done.stderr)
        faults, duration = columns(done.stderr)
        self.assertEqual(faults[2:4], ["faults", "/"])
        self.assertGreater(int(faults[0]), 2 * PAGES)
        self.assertGreater(int(duration[0]), 1e6)

    def test_a_filter_applies_to_the_event_before_it(self):
        if self.precip("stat", "-e", "syscalls:sys_enter_write", "true", status=None).returncode:
            raise unittest.SkipTest("system call tracepoints are not available")
        event = ("-e", "syscalls:sys_enter_write")
        counts = self.counts(*event, "--filter", "count == 3", *event, "sh", "-c", "echo ab; echo abc")
        self.assertEqual([row["value"] for row in counts["events"]], [1, 2])

    def test_mistakes_are_named(self):
        for args, naming in [((), "nothing to measure"), (("-e", "cycels", "true"), "cycles"),
                             (("-A", "true"), "-A needs"), (("--per-thread", "true"), "--per-thread needs"),
                             (("-r", 2, "-I", 10, "true"), "-r"), (("--json", "-x,", "true"), "--json"),
                             (("--filter", "a", "true"), "--filter"), (("--topdown", "true"), "--topdown")]:
            self.refused("stat", *args, naming=naming)


class Hardware(StatCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.need_kernel_events()
        if cls.json("doctor")["sampler"] != "timer":
            raise unittest.SkipTest("the real PMU would be asked before the stand-in")

    def pmu(self, counters):
        return "--pmu", self.compile("core_pmu.c", "-shared", "-fPIC", f"-I{ROOT}/include", f"-DCOUNTERS={counters}")

    def job(self):
        return self.tasks, "split", 1, 50

    def test_derived_figures(self):
        rows = by_name(self.counts(*self.pmu(16), "-d", *self.job()))
        for name, figure, unit in [("cycles", 1, "GHz"), ("instructions", 2, "insn per cycle"),
                                   ("branch-misses", 120, "of all branches"),
                                   ("LLC-load-misses", 100, "of all LL-cache accesses")]:
            self.assertAlmostEqual(rows[name]["metric_value"], figure, delta=figure / 4)
            self.assertEqual(rows[name]["metric_unit"], unit)

    def test_a_scaled_count_shows_its_share(self):
        args = (*self.pmu(1), "-e", "cycles,instructions", *self.job())
        rows = self.counts(*args)["events"]
        self.assertAlmostEqual(sum(row["running_percent"] for row in rows), 100, delta=5)
        for rate, row in enumerate(rows, 1):
            self.assertAlmostEqual(row["value"] / 200e6, rate, delta=rate / 5)
        self.assertRegex(self.precip("stat", *args).stderr, r"cycles .*\(\d+\.\d\d%\)")

    def test_a_group_that_never_fits_is_not_counted(self):
        for group in "{cycles,instructions}", "{cycles,instructions}:D":
            done = self.precip("stat", "-x,", *self.pmu(1), "-e", group, *self.job())
            self.assertEqual([row[0] for row in columns(done.stderr)], ["<not counted>"] * 2)
            self.assertNotIn("cannot open", done.stderr)

    def test_no_member_of_a_pinned_group_that_came_too_late_reads_as_zero(self):
        groups = "{cycles,instructions}:D,{branches,branch-misses}:D"
        done = self.precip("stat", "-x,", *self.pmu(2), "-e", groups, *self.job())
        self.assertEqual([row[0] == "<not counted>" for row in columns(done.stderr)], [False, False, True, True])
        self.assertNotIn("cannot open", done.stderr)

    def test_both_kinds_of_core_add_up(self):
        """With one counter the two parts take turns, as they do when a task moves between the kinds of core."""
        for cpu, name in enumerate(["cpu_core", "cpu_atom"]):
            folder = self.dir / "sys/bus/event_source/devices" / name
            folder.mkdir(parents=True)
            (folder / "type").write_text(f"{4 + 1000 * cpu}\n")
            (folder / "cpus").write_text(f"{cpu}\n")
        args = ("-e", "cycles", *self.job())
        hybrid = {"SYSFS_PATH": str(self.dir / "sys")}
        (row,) = self.counts(*self.pmu(1), *args, env=hybrid)["events"]
        self.assertAlmostEqual(row["value"] / 200e6, 1, delta=0.1)
        self.assertGreater(row["running_percent"], 95)
        (row,) = self.counts(*self.pmu(2), *args, env=hybrid)["events"]
        self.assertAlmostEqual(row["value"] / 200e6, 2, delta=0.2)


class Denied(StatCase):
    def test_each_refusal_is_named_in_one_line(self):
        for errno in "EPERM", "EACCES", "ENOSYS":
            said = self.denied("stat", "true", errno=errno).stderr
            (line,) = [line for line in said.splitlines() if "perf_event_open" in line]
            self.assertIn(errno, line)
            self.assertIn("/proc", line)
            self.assertRegex(said, r"msec task-clock +# .* CPUs utilized(.|\n)*page-faults +# .*/sec")

    def test_an_ordinary_user_gets_the_totals_of_threads_and_children(self):
        script = f"{self.tasks} faults 3 0; {self.tasks} children 3 30; head -c 5000000 /dev/zero > /dev/null"
        done = self.precip_unprivileged("stat", "--json", "sh", "-c", script, wrapper=(self.sandbox, "EPERM"))
        counts = json.loads(done.stderr)
        found = values(counts)
        self.assertAlmostEqual(found["page-faults"], 6 * PAGES + 600, delta=600)
        self.assertGreater(found["task-clock"], 90)
        self.assertLessEqual(found["task-clock"] * 1e6, counts["user_ns"] + counts["system_ns"] + 1e4)
        self.assertGreaterEqual(found["context-switches"], 10)
        self.assertEqual(found["write-bytes"], 5000000)
        self.assertGreater(found["read-bytes"], 5000000)
        self.assertGreater(found["peak-memory"], 3 * PAGES * os.sysconf("SC_PAGESIZE") * 0.9)

    def test_what_proc_lacks_is_not_supported(self):
        rows = self.counts_denied("-e", "cycles,faults:k,faults:u", "true")["events"]
        self.assertEqual([row["status"] for row in rows], ["not supported", "not supported", "counted"])

    def test_intervals_see_running_children(self):
        intervals = self.counts_denied("-I", 20, "-e", "task-clock", self.tasks, "children", 1, 150)["intervals"]
        times = [values(interval)["task-clock"] for interval in intervals]
        self.assertAlmostEqual(sum(times), 160, delta=12)
        self.assertLess(times[-1], 100)

    def test_a_running_process_is_counted_once(self):
        churn = self.running(self.tasks, "churn", 1, 2)
        (clock,) = self.counts_denied("-e", "task-clock", "-p", churn.pid, "sleep", 0.3)["events"]
        self.assertTrue(0 < clock["metric_value"] < 1.2, clock)

    def test_threads_apart(self):
        churn = self.running(self.tasks, "churn", 1, 60000)
        while len(tids := sorted(os.listdir(f"/proc/{churn.pid}/task"), key=lambda tid: tid != str(churn.pid))) < 2:
            time.sleep(0.01)
        rows = self.counts_denied("--per-thread", "-e", "task-clock", "-t", ",".join(tids), "sleep", 0.2)["events"]
        self.assertEqual([row["value"] > 5 for row in rows], [False, True])

    def test_the_whole_system_is_refused(self):
        self.assertIn("perf_event_open is denied", self.denied("stat", "-a", "true", status=1).stderr)


class Doctor(StatCase):
    def checks(self, done):
        return {check["name"]: check for check in json.loads(done.stdout)["checks"]}

    def test_it_agrees_with_stat(self):
        can_count = self.counts("-e", "cycles", "true")["events"][0]["status"] == "counted"
        self.assertEqual(self.checks(self.precip("doctor", "--json"))["hardware_counters"]["status"] == "ok", can_count)
        self.assertIn("Hardware counters", self.precip("doctor").stdout)

    def test_it_names_seccomp_and_the_remedy(self):
        done = self.denied("doctor", "--json")
        check = self.checks(done)["perf_event_open"]
        self.assertEqual(check["status"], "unavailable")
        self.assertIn("seccomp", check["detail"])
        self.assertTrue(check["remedy"])

    def test_it_finds_ptrace_denied(self):
        done = self.denied_ptrace_too("doctor", "--json")
        self.assertEqual(json.loads(done.stdout)["sampler"], "none")
        self.assertIn("SYS_PTRACE", self.checks(done)["ptrace"]["remedy"])

    def test_it_names_paranoid_for_an_ordinary_user(self):
        self.need_kernel_events()
        if proc_number("perf_event_paranoid") != 2:
            raise unittest.SkipTest("needs perf_event_paranoid 2")
        checks = self.checks(self.precip_unprivileged("doctor", "--json"))
        for name in "kernel_mode", "whole_system":
            self.assertEqual(checks[name]["status"], "unavailable")
            self.assertIn("perf_event_paranoid", checks[name]["remedy"])
