"""Breakpoints, probes and tracepoints against known counts; list; and drivers loaded with --pmu."""
import json
import os
import re
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

from sandbox import SandboxCase
from support import BUILD, NOBODY, PRECIP, need, need_root

STEPS = 500
WAIT_PMU = BUILD / "examples" / "wait_pmu.so"


class EventCase(SandboxCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.need_kernel_events()
        cls.pie = cls.compile("known_counts.c", "-fPIE", "-pie", name="known counts é")

    def values(self, text):
        return [event["value"] for event in json.loads(text)["events"]]

    def count(self, *args, **options):
        return self.values(self.precip("stat", "--json", *args, **options).stderr)

    def waiting(self, *argv):
        """Starts a command that prints a line and then waits for one."""
        process = self.enterContext(subprocess.Popen(argv, cwd=self.dir, env=self.env, text=True, stdin=subprocess.PIPE,
                                                     stdout=subprocess.PIPE, stderr=subprocess.PIPE))
        self.addCleanup(process.kill)
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)


class Breakpoints(EventCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        probe = cls.precip("stat", "-e", "mem:0x1000/4:w", "true", status=None)
        if probe.returncode or "not supported" in probe.stderr:
            raise unittest.SkipTest("this machine has no hardware breakpoints")

    def test_counts_in_threads_and_children_however_linked(self):
        for flags in (["-fPIE", "-pie"], ["-no-pie"], ["-fPIE", "-static-pie"]):
            with self.subTest(flags):
                program = self.compile("known_counts.c", *flags)
                self.assertEqual(self.count("-e", "mem:watched:w,mem:step", program), [STEPS, STEPS])

    def test_by_address(self):
        need("nm")
        program = self.compile("known_counts.c", "-no-pie")
        address = re.search(r"(\w+) . watched", self.sh("nm", program).stdout)[1]
        self.assertEqual(self.count("-e", f"mem:0x{address}/2:w:u", program), [STEPS])

    def test_as_an_ordinary_user_with_repeats(self):
        done = self.precip_unprivileged("stat", "--json", "-r", "2", "-e", "mem:watched:w:u", self.pie)
        self.assertEqual(self.values(done.stderr), [STEPS])

    def test_in_a_running_process(self):
        target = self.waiting(self.pie, "wait")
        stat = self.waiting(PRECIP, "stat", "--json", "-e", "mem:watched:w:u,mem:syscall", "-p", str(target.pid),
                            "--", "sh", "-c", "echo ready; read line")
        target.communicate("\n")
        self.assertEqual(self.values(stat.communicate("\n")[1]), [STEPS, STEPS])

    def test_every_write_is_recorded(self):
        self.precip("record", "-e", "mem:watched:w:u", "-c", "1", self.pie)
        (row,) = self.json("report", "-s", "symbol")["events"][0]["rows"]
        self.assertEqual((row["symbol"], row["samples"]), ("step", STEPS))

    def test_bad_symbols(self):
        self.refused("stat", "-e", "mem:watchde", self.pie, naming="did you mean 'watched'?")
        (self.dir / "tls.c").write_text("__thread int mine; int main(void) { return mine; }")
        self.refused("stat", "-e", "mem:mine", self.compile(self.dir / "tls.c"), naming="thread-local")


class Tracing(EventCase):
    @classmethod
    def setUpClass(cls):
        need_root()
        super().setUpClass()
        if "syscalls:sys_enter_lseek" not in cls.precip("list", "sys_enter_lseek").stdout:
            raise unittest.SkipTest("system call tracepoints are not available")

    def need_uprobes(self):
        if not Path("/sys/bus/event_source/devices/uprobe").exists():
            self.skipTest("this kernel has no uprobes")

    def test_tracepoints_with_globs_and_filters(self):
        self.assertEqual(self.count("-e", "syscalls:sys_*_getppid", "-e", "syscalls:sys_enter_lseek",
                                    "--filter", "fd == 901", self.pie), [STEPS, STEPS, STEPS // 4])
        self.refused("stat", "-e", "syscalls:sys_enter_lseek", "--filter", "nothing == 1", self.pie, naming="nothing")

    def test_uprobes_follow_threads_and_children(self):
        self.need_uprobes()
        self.assertEqual(self.count("-e", f"uprobe:{self.pie}:step,uretprobe:{self.pie}:step", self.pie), [STEPS] * 2)
        self.refused("stat", "-e", f"uprobe:{self.pie}:watched", self.pie, naming="mem:watched")

    def test_every_call_is_recorded(self):
        self.need_uprobes()
        self.precip("record", "-e", f"uprobe:{self.pie}:step", self.pie)
        (row,) = self.json("report", "-s", "symbol")["events"][0]["rows"]
        self.assertEqual((row["symbol"], row["samples"]), ("step", STEPS))

    def test_no_probe_is_left_behind(self):
        self.need_uprobes()
        name = f"step_{os.getpid()}"
        program = self.compile("known_counts.c", f"-Dstep={name}")
        arguments = ["stat", "-e", f"uprobe:{program}:{name}"]

        def defined():
            return name in self.precip("list", "--raw-dump", "tracepoint").stdout

        self.precip(*arguments, program)
        self.refused(*arguments, "-e", "nonsense", program, naming="nonsense")
        self.assertFalse(defined())
        for ending in (signal.SIGKILL, signal.SIGTERM):
            stat = self.waiting(PRECIP, *arguments, program, "wait")
            self.assertTrue(defined())
            stat.send_signal(ending)
            stat.communicate()
            self.until(lambda: not defined())

    def test_an_ordinary_user_is_told_why_not(self):
        done = self.precip_unprivileged("stat", "-e", "sched:sched_switch", "true", status=None)
        if done.returncode:
            self.assertIn("root", done.stderr)


class Listing(EventCase):
    def names(self, *args, **options):
        return [event["name"] for event in self.json("list", *args, **options)["events"]]

    def test_kinds_and_patterns(self):
        self.assertIn("page-faults OR faults", self.precip("list", "sw").stdout)
        self.assertEqual(self.names("--unit", "software", "*-clock"), ["cpu-clock", "task-clock"])
        self.assertEqual(self.precip("list", "--raw-dump", "--unit", "software", "MAJOR").stdout, "major-faults\n")
        self.assertIn("no event matches", self.precip("list", "no such event").stderr)

    def test_what_is_listed_can_be_counted(self):
        for name in self.names("hw", "sw", "cache"):
            done = self.precip("stat", "--json", "-e", name, "true")
            self.assertNotEqual(json.loads(done.stderr)["events"][0]["status"], "not supported", name)

    def test_another_machines_sysfs(self):
        pmu = self.dir / "sys/bus/event_source/devices/power"
        (pmu / "events").mkdir(parents=True)
        for name, text in {"type": "30", "events/energy": "config=2", "events/energy.unit": "J\x1b[0m",
                           "events/energy.scale": "0.5"}.items():
            (pmu / name).write_text(text + "\n")
        env = {"SYSFS_PATH": str(self.dir / "sys")}
        self.assertEqual(self.json("list", "pmu", env=env)["events"], [
            {"name": "power/energy/", "kind": "pmu", "pmu": "power", "unit": "J\x1b[0m", "encoding": "power/config=2/",
             "scale": 0.5}])
        self.assertNotIn("\x1b", self.precip("list", "pmu", env=env).stdout)

    def test_a_kprobe_is_defined_and_removed(self):
        (self.dir / "tracing/events").mkdir(parents=True)
        definitions = self.dir / "tracing/kprobe_events"
        definitions.touch()
        self.refused("stat", "-e", "kretprobe:do_exit", "true", env={"TRACEFS_PATH": str(definitions.parent)},
                     naming="cannot read the id")
        self.assertRegex(definitions.read_text(), r"\Ar:(precip_\w+/do_exit) do_exit\n-:\1\n\Z")

    def test_a_denied_cpu_names_the_setting(self):
        done = self.precip_unprivileged("stat", "-e", "cs", "-C", "0", "true", status=None)
        if not done.returncode:
            self.skipTest(f"user {NOBODY} may measure CPUs here")
        self.assertIn("perf_event_paranoid", done.stderr)


class AgainstPerf(EventCase):
    NAMES = ("cycles", "branches:u", "idle-cycles-backend:k", "ref-cycles:uh", "cs:I", "cycles:upp", "r1a8:u",
             "faults:D", "cgroup-switches:e", "L1-dcache-load-misses", "LLC-stores", "dTLB-prefetch-misses",
             "iTLB-loads", "branch-load-misses", "node-store-misses", "l1i-miss", "mem:0x1000", "mem:0x1000/8:w:u",
             "mem:0x1000:x", "cpu-clock/config1=5/u", "software/config=2/k")
    FIELDS = ("type", "config", "config1", "config2", "bp_type", "exclude_user", "exclude_kernel", "exclude_hv",
              "exclude_idle", "precise_ip", "pinned", "exclusive")

    def test_names_give_the_attrs_that_perf_sends(self):
        need_root()
        if len(list(Path("/sys/bus/event_source/devices").glob("*/cpus"))) > 1:
            self.skipTest("perf's versions differ on hybrid processors")
        for name in self.NAMES:
            log = self.perf("stat", "-vv", "-e", name, "true", status=None).stderr
            attr = log.split("perf_event_attr:")[1].split("-----")[0]
            theirs = dict(re.findall(r"(\w+)(?: })? +(\d\w*)", attr))
            ours = self.sh(BUILD / "tests" / "event_attr", name).stdout.split()
            self.assertEqual(dict(zip(self.FIELDS, map(int, ours))),
                             {field: int(theirs.get(field, "0"), 0) for field in self.FIELDS}, name)


class OwnDriver(EventCase):
    def test_is_listed(self):
        shutil.copy(WAIT_PMU, self.dir)
        self.assertIn("wait/blocked/", self.precip("list", "--pmu", "wait_pmu.so", "driver").stdout)

    def test_counts_children_too(self):
        start = time.monotonic()
        (blocked_ms,) = self.count("--pmu", WAIT_PMU, "-e", "wait/blocked/", "sh", "-c", "sleep 1; true")
        self.assertGreater(blocked_ms, 1200)
        self.assertLess(blocked_ms, 2000 * (time.monotonic() - start))

    def test_records(self):
        self.precip("record", "--pmu", WAIT_PMU, "-e", "wait/blocked/", "sleep", "0.3")
        (event,) = self.json("report", "-s", "comm,symbol")["events"]
        self.assertEqual((event["name"], event["rows"][0]["comm"]), ("wait/blocked/", "sleep"))
        self.assertRegex(event["rows"][0]["symbol"], "sleep|syscall")

    def test_records_with_names_where_perf_event_open_is_denied(self):
        self.denied("record", "--pmu", WAIT_PMU, "-e", "wait/blocked/", "sleep", "0.3")
        (event,) = self.json("report", "-s", "symbol")["events"]
        self.assertRegex(event["rows"][0]["symbol"], "sleep|syscall")

    def test_bad_files(self):
        self.refused("list", "--pmu", "missing.so", naming="missing.so")
        self.refused("list", "--pmu", self.compile("known_counts.c", "-shared", "-fPIC"), naming="precip_pmu_plugin")
        self.refused("list", "--pmu", WAIT_PMU, "--pmu", WAIT_PMU, naming="already")
