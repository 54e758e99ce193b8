"""`record`: its targets, its command, and its file."""
import collections
import json
import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from recording import RECORD_SAMPLE, RecordingCase, records, wait_until
from support import PRECIP, SANITIZED, need, need_root


def cpu_seconds(pid):
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def command_of(recorder):
    return int(Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().split()[0])


class Command(RecordingCase):
    def test_streams_and_status_are_the_commands(self):
        done = self.precip("record", "sh", "-c", "cat; echo own >&2; exit 7", input="text", status=7)
        self.assertEqual(done.stdout, "text")
        self.assertRegex(done.stderr, r"(?m)^own\nprecip: wrote \d+ \w+ of .* to perf.data")
        self.precip("record", "sh", "-c", "kill -USR1 $$", status=128 + signal.SIGUSR1)
        self.assertEqual(self.precip("record", "-q", "true").stderr, "")

    def test_the_command_finds_its_limits_signals_and_descriptors_as_they_were(self):
        def prepare():
            resource.setrlimit(resource.RLIMIT_NOFILE, (64, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        for command in (["grep", "-E", "^Sig[BI]|open files", "/proc/self/status", "/proc/self/limits"],
                        ["ls", "/proc/self/fd"]):
            self.assertEqual(self.precip("record", "-g", *command, preexec_fn=prepare).stdout,
                             self.sh(*command, preexec_fn=prepare).stdout)

    def test_the_previous_file_becomes_old(self):
        self.precip("record", "true", umask=0)
        first = self.data.read_bytes()
        self.precip("record", "true")
        self.assertEqual((self.dir / "perf.data.old").read_bytes(), first)
        self.assertEqual({path.name: path.stat().st_mode & 0o777 for path in self.dir.glob("perf.data*")},
                         {"perf.data": 0o600, "perf.data.old": 0o600})

    def test_no_failure_costs_an_earlier_recording(self):
        script = self.dir / "bad interpreter"
        script.write_text("#!/no/such/shell\n")
        script.chmod(0o755)
        for name in "perf.data", "perf.data.old":
            (self.dir / name).write_text(name)
        for args, naming in ((["no-such-command"], "no-such-command"), (["frames"], "./frames"),
                             (["/etc/passwd"], "Permission denied"), ([script], "interpreter"), ([], "nothing to"),
                             (["-e", "cpu-clok", "true"], "cpu-clok"), (["--aio", "true"], "--aio"),
                             (["-F", "0", "true"], "-F"), (["-F", "9", "-c", "9", "true"], "-F and -c"),
                             (["-m", "8X", "true"], "8X"), (["--call-graph", "dwraf", "true"], "dwarf"),
                             (["-p", "4194305"], "4194305"), (["-C", "60000", "true"], "60000"),
                             (["-G", "no-such-group", "true"], "no-such-group"), (["-k", "sundial", "true"], "sundial"),
                             (["-e", "cpu-clock", "-b", "true"], "cpu-clock"),
                             (["-o", "no/folder", "true"], "no/folder")):
            with self.subTest(args=args):
                self.refused("record", *args, naming=naming)
                self.assertEqual({path.name: path.read_text() for path in self.dir.glob("perf.data*")},
                                 {"perf.data": "perf.data", "perf.data.old": "perf.data.old"})

    def test_a_name_that_cannot_be_had_costs_neither_recording(self):
        (self.dir / "taken").write_text("earlier")
        (self.dir / "taken.old" / "folder").mkdir(parents=True)
        self.assertEqual(self.refused("record", "-o", "taken", "echo", "ran", naming="is in").stdout, "ran\n")
        self.assertEqual((self.dir / "taken").read_text(), "earlier")
        self.assertEqual(next(self.dir.glob("taken.??????")).read_bytes()[:8], b"PERFILE2")

    def test_a_signal_ends_the_recording_and_the_command(self):
        for number in signal.SIGINT, signal.SIGTERM:
            self.setUp()
            recorder = self.recorder(self.frames, "deep", "60")
            command = command_of(recorder)
            wait_until(lambda: cpu_seconds(command) > 0.05)
            recorder.send_signal(number)
            self.assertEqual(recorder.wait(60), 128 + number)
            self.assertFalse(Path(f"/proc/{command}").exists())
            self.assertGreater(self.count_in("spin"), 100)
            self.assertEqual(self.precip("evlist").stderr, "")

    def test_ctrl_c_on_a_terminal_reaches_the_command_once(self):
        counter = "import signal, time; signal.signal(2, lambda *_: print('got')); print('ready'); time.sleep(1)"
        pid, terminal = pty.fork()
        if not pid:
            os.chdir(self.dir)
            os.execve(PRECIP, [PRECIP, "record", sys.executable, "-Sc", counter], self.env)
        with open(terminal, "r+b", buffering=0) as screen:
            while b"ready" not in screen.readline():
                pass
            screen.write(b"\x03")
            self.assertEqual(os.waitpid(pid, 0)[1], 0)
            self.assertEqual(screen.read(4096).count(b"got"), 1)


class Events(RecordingCase):
    def test_frequency_and_period(self):
        for args, expected in (["-F", "1000"], 200), (["-c", "2000000"], 100):
            self.record(*args, self.frames, "deep", "0.2")
            self.assertAlmostEqual(len(self.samples()), expected, delta=expected / 4)

    def test_a_fixed_period_is_kept_for_software_events(self):
        counts = []
        for period in 1, 10:
            self.precip("record", "-e", "page-faults", "-c", period, self.tasks, "faults", 1, 0)
            counts.append(len(self.samples()))
        self.assertAlmostEqual(counts[0] / counts[1], 10, delta=1)

    def test_a_timer_is_never_called_precise(self):
        self.assertIn("no precise mode", self.precip("record", "-e", "cpu-clock:ppp", "true").stderr)
        self.assertEqual(self.json("evlist")["events"][0]["precise_ip"], 0)

    def test_a_named_event_is_recorded_or_refused(self):
        done = self.precip("record", "-e", "cycles", "true", status=None)
        self.assertIn("cycles", self.json("evlist")["events"][0]["name"] if self.data.exists() else done.stderr)
        self.assertEqual(self.data.exists(), not done.returncode)

    def test_several_events_and_groups(self):
        for events in "cpu-clock,page-faults", "{cpu-clock,page-faults}":
            self.precip("record", "-g", "-e", events, self.frames, "deep", "0.05")
            recorded = self.json("evlist")["events"]
            self.assertEqual([event["name"].split(":")[0] for event in recorded], ["cpu-clock", "page-faults"])
            self.assertTrue(all(event["samples"] for event in recorded))
        self.assertIn("page-faults", self.perf("script", "-f").stdout)

    def test_tracepoints_carry_their_fields_and_obey_their_filter(self):
        need_root()
        if self.precip("list", "sched:sched_process_exec", status=None).stdout.count("sched_process_exec") == 0:
            self.skipTest("needs tracefs")
        self.precip("record", "-e", "sched:sched_process_exec", "--filter", 'filename ~ "*true"', "sh", "-c",
                    "/bin/true; /bin/echo; /bin/true")
        for text in self.precip("script").stdout, self.perf("script", "-f").stdout:
            self.assertEqual((text.count("filename="), text.count("filename=/bin/true")), (2, 2))

    def test_delay(self):
        self.record("-D", "300", "sh", "-c", f"{self.tasks} split 1 1; sleep 1; {self.frames} deep 0.05")
        samples = self.samples()
        self.assertNotIn("tasks", {sample.comm for sample in samples})
        self.assertGreater(self.count_in("spin", samples), 100)

    def test_clock_and_cpu(self):
        cpu = max(os.sched_getaffinity(0))
        before = time.clock_gettime(time.CLOCK_REALTIME)
        self.record("-k", "realtime", "--sample-cpu", self.frames, "deep", "0.01",
                    preexec_fn=lambda: os.sched_setaffinity(0, {cpu}))
        where, when = self.precip("script", "-F", "cpu,time").stdout.split()[:2]
        self.assertEqual(int(where.strip("[]")), cpu)
        self.assertTrue(before < float(when.rstrip(":")) < time.time())

    def test_an_ordinary_user(self):
        self.precip_unprivileged("record", "-e", "cpu-clock", self.frames, "deep", "0.1")
        self.assertGreater(self.count_in("spin", self.samples("-f")), 300)


class Targets(RecordingCase):
    def test_children_that_fork_without_exec_have_names(self):
        self.record(self.tasks, "children", 200, 2)
        named = [sample for sample in self.samples() if sample.names == ["spin"]]
        self.assertGreater(len({sample.pid for sample in named}), 190)

    def test_a_child_is_followed_after_its_parent_has_gone_but_a_sleeping_one_is_not_waited_for(self):
        self.record("sh", "-c", f"{self.frames} deep 0.2 &")
        self.assertGreater(self.count_in("spin"), 400)
        sleeper = int(self.record("sh", "-c", "sleep 200 >/dev/null 2>&1 & echo $!", timeout=100).stdout)
        os.kill(sleeper, signal.SIGKILL)

    def test_no_inherit(self):
        self.record("-i", self.tasks, "threads", 2, 30)
        self.assertEqual(self.count_in("spin"), 0)

    def test_attaching_to_a_process_or_one_thread(self):
        busy = self.background(self.frames, "threads", "60", "5", "400", "2")
        wait_until(lambda: len(os.listdir(f"/proc/{busy.pid}/task")) == 3)
        workers = {int(tid) for tid in os.listdir(f"/proc/{busy.pid}/task")} - {busy.pid}
        for args, tids in (["-p", busy.pid], workers), (["-t", min(workers)], {min(workers)}):
            self.record("-g", *args, "sleep", "0.3")
            samples = [sample for sample in self.samples() if sample.names[:1] == ["spin"]]
            self.assertEqual({sample.tid for sample in samples}, tids)
            self.assertTrue(all(sample.comm == "frames" and "deep" in sample.names for sample in samples))

    def test_the_recording_ends_with_the_process(self):
        process = self.background("sleep", "200")
        recorder = self.recorder("-p", process.pid)
        process.kill()
        self.assertEqual(recorder.wait(60), 0)

    def test_many_sleeping_threads_under_a_low_descriptor_limit(self):
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        if hard < 700 * os.cpu_count():
            self.skipTest("the hard limit on descriptors is too low")
        process = self.background(self.tasks, "sleepers", 600, 60000)
        wait_until(lambda: len(os.listdir(f"/proc/{process.pid}/task")) == 602)
        self.record("-p", process.pid, "sleep", "0.5",
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, hard)))
        self.assertEqual({sample.comm for sample in self.samples()}, {"worker"})

    def test_threads_that_start_and_end_while_we_attach_are_sampled_once(self):
        relay = self.running(self.compile("relay.c"), 400, 5)
        for _ in range(3):
            self.record("-F", "4000", "-p", relay.pid, "sleep", "0.3")
            samples = self.samples()
            counts = sorted(collections.Counter(sample.tid for sample in samples if sample.comm == "runner").values())
            self.assertAlmostEqual(counts[len(counts) // 2], 20, delta=4)
            self.assertLess(counts[-1], 28)
            self.assertIn(b"passer", self.data.read_bytes(), "the threads that start each other were missed")

    def test_cpus_and_the_whole_system(self):
        need_root()
        cpu = max(os.sched_getaffinity(0))
        earlier = self.background(self.frames, "deep", "60", preexec_fn=lambda: os.sched_setaffinity(0, {cpu}))
        for args in ["-a"], ["-C", cpu]:
            self.record("-N", *args, "sleep", "0.3")
            self.assertGreater(self.count_in("spin", self.samples("--pid", earlier.pid)), 0)
        self.assertEqual({int(word.strip("[]")) for word in self.precip("script", "-F", "cpu").stdout.split()}, {cpu})

    def test_a_cgroup(self):
        need_root()
        roots = [line.split()[1] for line in Path("/proc/mounts").read_text().splitlines()
                 if line.split()[2] == "cgroup2" or "perf_event" in line]
        if len(roots) != 1 or not os.access(roots[0], os.W_OK):
            self.skipTest("needs one writable cgroup hierarchy")
        group = Path(roots[0]) / self.dir.name
        group.mkdir()
        self.addCleanup(group.rmdir)
        inside = self.background(self.frames, "deep", "60")
        (group / "cgroup.procs").write_text(str(inside.pid))
        self.record("-G", group.name, "sleep", "0.3")
        self.assertEqual({sample.pid for sample in self.samples()}, {inside.pid})


class File(RecordingCase):
    def test_perf_reads_every_form(self):
        for args in [], ["-g"], ["-z", "-g"], ["--call-graph", "fp"]:
            self.record(*args, self.frames, "deep", "0.05")
            ours = self.count_in("spin")
            self.assertGreater(ours, 100)
            for version in filter(shutil.which, ["perf", "perf7"]):
                with self.subTest(args=args, version=version):
                    self.assertEqual(self.count_in("spin", self.perf_samples(version)), ours)
                    self.assertIn("spin", self.perf("report", "--stdio", version=version).stdout)

    def test_perf_annotates(self):
        need("objdump")
        self.record(self.frames, "deep", "0.05")
        for version in filter(shutil.which, ["perf", "perf7"]):
            listing = self.perf("annotate", "--stdio", "-s", "spin", version=version).stdout
            self.assertRegex(listing, r"[1-9]\d\.\d\d +:")

    def test_samply_imports_our_stacks(self):
        need("samply")
        self.record("-g", self.frames, "deep", "0.05")
        self.sh("samply", "import", "--save-only", "-o", "samply.json", self.data)
        threads = json.loads((self.dir / "samply.json").read_text())["threads"]
        self.assertGreater(max(thread["stackTable"]["length"] for thread in threads), 60)

    def test_a_stream_is_not_mixed_with_the_commands_output(self):
        done = self.record("-o", "-", "sh", "-c", f"echo hello; {self.frames} deep 0.05", text=False)
        self.assertIn(b"hello", done.stderr)
        self.assertIn(b"spin", self.precip("script", "-i", "-", input=done.stdout, text=False).stdout)
        self.assertIn(b"spin", self.perf("script", "-i", "-", input=done.stdout, text=False).stdout)

    def test_a_closed_pipe_ends_the_recording(self):
        recorder = self.background(PRECIP, "record", "-o", "-", self.frames, "deep", "600", stderr=subprocess.DEVNULL)
        os.read(recorder.stdout.fileno(), 1)
        recorder.stdout.close()
        self.assertGreater(recorder.wait(60), 0)

    def test_stack_contents_are_never_stored(self):
        secret = self.compile("secret.c")
        for args in [], ["-g"], ["--call-graph", "dwarf,4096"], ["--call-graph", "fp"]:
            self.record(*args, secret)
            self.assertGreater(self.count_in("spin_on_secret"), 20)
            inside = [body for kind, body in records(self.data) if kind == RECORD_SAMPLE]
            self.assertFalse([body for body in inside if b"PASSWORD" in body])

    def test_the_return_address_is_stored_without_stacks(self):
        self.record(self.frames, "short", "0.1")
        sizes = self.perf("report", "-D").stdout
        self.assertIn("ustack: size 8", sizes)
        self.assertIn("ustack: size 0", sizes)

    def test_it_is_readable_while_written_and_after_a_kill(self):
        for args in [], ["-z"]:
            self.setUp()
            recorder = self.recorder("-F", "1000", *args, self.frames, "deep", "60")
            command = command_of(recorder)
            try:
                wait_until(lambda: cpu_seconds(command) > 0.1)
                os.kill(command, signal.SIGSTOP)
                wait_until(lambda: self.precip("script", "-F", "tid").stdout.count("\n") > 900 * cpu_seconds(command))
                recorder.kill()
                recorder.wait()
            finally:
                os.kill(command, signal.SIGKILL)
            self.assertGreater(self.count_in("spin"), 80)

    def test_a_full_disk_leaves_what_was_written_and_the_command_alive(self):
        done = self.record("sh", "-c", f"{self.frames} deep 0.5; echo finished", status=1,
                           preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400000, 400000)))
        self.assertEqual(done.stdout, "finished\n")
        self.assertIn("only the first part", done.stderr)
        # The file holds some 1,150 samples, of which a slow start can take many.
        self.assertGreater(len(self.samples()), 1000)
        self.assertGreater(self.count_in("spin"), 500)

    def test_every_loss_is_counted_even_at_the_very_end(self):
        recorder = self.recorder("-F", "2000", "-m", "2", self.frames, "deep", "0.5")
        command = command_of(recorder)
        recorder.send_signal(signal.SIGSTOP)
        wait_until(lambda: ") Z" in Path(f"/proc/{command}/stat").read_text())
        recorder.send_signal(signal.SIGCONT)
        self.assertIn("lost", recorder.stderr.read())
        recorder.wait()
        self.assertGreater(self.lost(), 0)
        if tuple(map(int, os.uname().release.split(".")[:1])) >= (6,):
            self.assertAlmostEqual(self.lost() + len(self.samples()), 1000, delta=150)
        report = self.precip("report", "--stdio")
        self.assertIn("lost", report.stdout + report.stderr)

    def test_memory_stays_flat(self):
        if SANITIZED:
            self.skipTest("the sanitizer holds on to freed memory")
        peak = "grep VmRSS /proc/$PPID/status"
        lines = self.record("-g", "-F", "10000", "sh", "-c",
                            f"{self.frames} deep 0.2; {peak}; {self.frames} deep 2; {peak}").stdout.splitlines()
        early, late = (int(line.split()[1]) for line in lines)
        self.assertLess(late - early, 8 << 10)
        self.assertGreater(self.data.stat().st_size, 10 << 20)

    def test_a_program_that_is_replaced_during_the_recording_keeps_its_names(self):
        shutil.copy(self.frames, self.dir / "app")
        self.record("-g", "sh", "-c", f"./app deep 0.2; cp {self.tasks} app; ./app split 1 50; rm app")
        samples = self.samples()
        self.assertGreater(self.count_in("heavy", samples), 300)
        self.assertGreater(sum("descend" in sample.names for sample in samples), 600)

    def test_a_program_in_private_namespaces_keeps_its_names(self):
        need("unshare")
        (self.dir / "private").mkdir()
        enter = ["unshare", "--map-root-user", "--mount", "--pid", "--fork", "sh", "-c"]
        if self.sh(*enter, "mount -t tmpfs none private", status=None).returncode:
            self.skipTest("cannot make namespaces")
        program = self.compile("frames.c", "-Wl,--build-id=uuid", name="outside")
        self.record("-g", *enter, f"mount -t tmpfs none private; mv {program} private/app; private/app deep 0.3")
        self.assertGreater(sum("descend" in sample.names for sample in self.samples()), 900)
