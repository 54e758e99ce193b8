"""The forms in which real perf writes its files, files that are damaged, and inject."""
import os
import random
import re
import resource
import signal
import subprocess
import time
import unittest

import built_files
from support import Case, need, need_arch, need_root

FIELDS = "comm,tid,time,period,event,ip,dso"


class Recorded(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.loop = cls.compile("idiv.c")

    @classmethod
    def perf_record(cls, name, *options, command=None, version="perf7"):
        done = cls.perf("record", "--no-bpf-event", "-N", "-o", name, *options, "--", *(command or (cls.loop, 20)),
                        version=version, status=None, text=False)
        if done.returncode:
            raise unittest.SkipTest(f"{version} cannot record with {options}: {done.stderr[-200:]}")
        return done.stdout

    def lines(self, *args, **options):
        text = self.precip("script", "--skid=off", "--ns", "-G", "-F", FIELDS, *args, text=False, **options).stdout
        return [line.split() for line in text.decode().splitlines()]

    def perf_lines(self, *args):
        text = self.perf("script", "--ns", "-G", "-F", FIELDS, *args, version="perf7").stdout
        return [line.split() for line in text.splitlines()]

    def assert_reads_as_perf(self, path):
        ours = self.lines("-i", path)
        self.assertGreater(len(ours), 10)
        self.assertEqual(ours, self.perf_lines("-i", path))


class Forms(Recorded):
    def test_compressed_and_folder_forms(self):
        need("perf7")
        for i, options in enumerate((["-z"], ["--threads"], ["--threads", "-z"])):
            with self.subTest(options):
                self.perf_record(f"form{i}.data", "-e", "cpu-clock:u", *options)
                self.assert_reads_as_perf(f"form{i}.data")
        self.refused("report", "-i", "form1.data/data", naming="--threads")
        self.refused("inject", "-i", "form1.data", "-o", "form1.data/data.0", naming="is being read")

    def test_a_file_large_enough_for_a_second_thread(self):
        self.perf_record("large.data", "-e", "cpu-clock:u", "-m", "2048", "--call-graph", "dwarf,32768",
                         command=(self.loop, 60))
        self.assertGreater((self.dir / "large.data").stat().st_size, 8 << 20)
        self.assert_reads_as_perf("large.data")

    def test_a_stream_from_a_pipe_or_a_file(self):
        stream = self.perf_record("-", "-e", "cpu-clock:u")
        (self.dir / "stream.data").write_bytes(stream)
        self.assert_reads_as_perf("stream.data")
        self.assertEqual(self.lines("-i", "-", input=stream), self.lines("-i", "stream.data"))

    def test_a_group_that_its_leader_reads(self):
        self.perf_record("group.data", "-e", "{cpu-clock,task-clock,page-faults}:uS")
        self.assert_reads_as_perf("group.data")
        leader, member, _ = self.json("evlist", "-i", "group.data")["events"][:3]
        self.assertEqual((member["samples"], member["derived_samples"]), (0, leader["samples"]))

    def test_deferred_call_chains_are_joined_in_time_order(self):
        framed = self.compile("idiv.c", "-O0", name="framed")
        self.perf_record("defer.data", "-e", "cpu-clock:u", "--call-graph", "fp,defer", command=(framed, 20))
        script = "script", "--no-inline", "--ns", "-F", "time,ip,sym", "-i", "defer.data"
        ours = self.precip(*script, "--skid=off").stdout
        times = list(map(float, re.findall(r"([\d.]+):", ours)))
        self.assertEqual(times, sorted(times))
        theirs = self.perf(*script, version="perf7").stdout
        pattern = r" main\n\s+\w+ __libc_start"
        self.assertGreater(len(re.findall(pattern, ours)), len(times) / 2)
        self.assertEqual(len(re.findall(pattern, ours)), len(re.findall(pattern, theirs)))

    def test_tracepoint_fields_print_as_in_perf(self):
        need_root()
        need("unshare")
        record = ("mount -t tracefs none /sys/kernel/tracing 2>/dev/null; "
                  "exec perf7 record --no-bpf-event -N -o tp.data "
                  "-e sched:sched_process_exec,sched:sched_process_fork,kmem:kmalloc -- sh -c '/bin/true; /bin/true'")
        if self.sh("unshare", "--mount", "sh", "-c", record, status=None).returncode:
            self.skipTest("perf7 cannot record tracepoints here")

        def fields(text):
            return re.sub(r"call_site=\S+", "", text).split()
        theirs = self.perf("script", "-F", "trace:event,trace", "-i", "tp.data", version="perf7").stdout
        self.assertIn("filename=/bin/true", theirs)
        self.assertEqual(fields(self.precip("script", "-F", "event,trace", "-i", "tp.data").stdout), fields(theirs))

    def test_the_file_of_a_killed_perf(self):
        self.perf("--version", version="perf7")
        command = ["perf7", "record", "--no-bpf-event", "-e", "cpu-clock:u", "-m", "2", "-o", "killed.data", "--",
                   self.loop, "100000"]
        path = self.dir / "killed.data"
        with subprocess.Popen(command, cwd=self.dir, env=self.env, start_new_session=True,
                              stderr=subprocess.DEVNULL) as recorder:
            while recorder.poll() is None and not (path.exists() and path.stat().st_size > 60000):
                time.sleep(0.02)
            os.killpg(recorder.pid, signal.SIGKILL)
        report = self.precip("report", "--stdio", "-i", path).stdout
        self.assertIn("unfinished", report)
        self.assertIn("cpu-clock", report)
        self.assertRegex(report, r"% .* main\n")

    def test_evlist_sees_through_precise_ip_on_a_timer(self):
        self.perf_record("timer.data", "-e", "cpu-clock:uppp")
        event = self.json("evlist", "-i", "timer.data")["events"][0]
        self.assertEqual((event["precise_ip"], event["exact_samples"], event["precision"]), (3, 0, "skid"))
        text = self.precip("evlist", "-v", "-i", "timer.data").stdout
        self.assertIn("precise_ip: 3", text)
        self.assertIn("precise_ip 3 was asked for, but no sample is exact", text)

    def test_data_addresses_are_named(self):
        self.precip("record", "-e", "page-faults:u", "-c", "1", "-d", "--", self.compile("touch_table.c"))
        rows = self.json("report", "-s", "symbol_daddr,dcacheline,dso_daddr", "-S", "main")["events"][0]["rows"]
        self.assertEqual({(row["symbol_daddr"], row["dcacheline"], row["dso_daddr"]) for row in rows},
                         {(f"table+{at + 8:#x}", f"table+{at:#x}", "touch_table")
                          for at in range(0, 100 << 16, 1 << 16)})

    def test_header_and_stats_agree_with_perf(self):
        self.perf_record("plain.data", "-e", "cpu-clock:u", version="perf")
        for option, pattern in (("--header-only", r"# (?:hostname|os release|arch|nrcpus \w+|cpuid|cmdline) : .*\S"),
                                ("--stats", r"(?:SAMPLE|MMAP2|COMM|EXIT) events: +\d+")):
            theirs = re.findall(pattern, self.perf("report", option, "-i", "plain.data").stdout)
            self.assertGreater(len(theirs), 3)
            self.assertEqual(re.findall(pattern, self.precip("report", option, "-i", "plain.data").stdout), theirs)


class Unfinished(Recorded):
    def test_other_tools_read_what_a_full_disk_left(self):
        def fill_disk_early():
            resource.setrlimit(resource.RLIMIT_FSIZE, (300000, 300000))
        self.precip("record", "-N", "-e", "cpu-clock/name=ticks/", "--", self.loop, 400, status=1,
                    preexec_fn=fill_disk_early)
        ours = self.precip("script", "-G", "-F", "event").stdout.split()
        self.assertRegex(ours[0], "^ticks")
        for version in "perf", "perf7":
            self.assertEqual(self.perf("script", "-G", "-F", "event", version=version).stdout.split(), ours)
        need("samply")
        self.sh("samply", "import", "--save-only", "-o", "profile.json", "perf.data")
        self.assertIn("idiv", (self.dir / "profile.json").read_text())


class Damage(Case):
    def test_what_is_no_recording_is_named(self):
        (self.dir / "empty").touch()
        (self.dir / "text").write_text("some notes, and long enough to hold a header\n" * 5)
        (self.dir / "stump").write_bytes(built_files.ibs().file()[:60])
        (self.dir / "folder").mkdir()
        for path, cause in (("missing", "does not exist"), ("empty", "is empty"), ("text", "not a perf.data"),
                            ("stump", "cut off"), ("folder", "is a folder"), ("/bin/sh", "is a program"),
                            ("/dev/zero", "not a perf.data"), ("-", "is empty")):
            for command in "evlist", "report":
                self.refused(command, "-i", path, naming=cause)

    def test_a_cut_file_gives_what_it_has_with_a_warning(self):
        contents = built_files.every_field("<").file()
        (self.dir / "cut.data").write_bytes(contents[:len(contents) // 2])
        self.assertIn("damaged", self.precip("report", "--stdio", "-i", "cut.data").stdout)
        self.assertIn(self.json("evlist", "-i", "cut.data")["events"][0]["samples"], range(3, 12))

    def test_no_damage_crashes_a_command(self):
        seeded = random.Random(1)
        originals = [built_files.every_field("<").file(), built_files.every_field(">").pipe(),
                     built_files.spe_on_two_cpus(2).file(), built_files.ibs().file()]
        commands = [["report", "--stdio"], ["script"], ["inject", "-o", "out.data"], ["evlist", "-v"],
                    ["report", "--stdio", "--mem-mode"], ["report", "--stdio", "-b"], ["report", "--header-only"]]
        for turn in range(140):
            contents = bytearray(originals[turn % len(originals)])
            for _ in range(seeded.randrange(1, 12)):
                contents[seeded.randrange(len(contents))] = seeded.choice([0, 255, seeded.randrange(256)])
            (self.dir / "damaged.data").write_bytes(contents)
            done = self.precip(*commands[turn % len(commands)], "-i", "damaged.data", status=None, timeout=60)
            self.assertIn(done.returncode, (0, 1), (turn, done.stderr))


class Inject(Recorded):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.precip("record", "-e", "cpu-clock", "-g", "-o", "raw.data", "--", cls.loop, 100)
        cls.precip("inject", "-i", "raw.data", "-o", "fixed.data")

    def test_perf_annotate_blames_the_division(self):
        need_arch("x86_64")
        for version in "perf", "perf7":
            text = self.perf("annotate", "--stdio", "-i", "fixed.data", "-s", "main", version=version).stdout
            share, instruction = max((float(share), name)
                                     for share, name in re.findall(r"(\d+\.\d\d) +: +\w+: +(\w+)", text))
            self.assertRegex(instruction, "^idiv")
            self.assertGreater(share, 50)

    def test_it_holds_the_corrected_samples_and_is_never_corrected_again(self):
        expected = self.precip("script", "-i", "raw.data").stdout
        stream = self.precip("inject", "-i", "fixed.data", text=False).stdout
        self.assertEqual(self.precip("script", "-i", "fixed.data").stdout, expected)
        self.assertEqual(self.precip("script", "-i", "-", input=stream, text=False).stdout.decode(), expected)
        self.assertTrue(self.json("evlist", "-i", "fixed.data")["events"][0]["corrected"])
        for version in "perf", "perf7":
            self.assertIn(b"main", self.perf("report", "--stdio", "-i", "-", input=stream, text=False,
                                             version=version).stdout)

    def test_stack_copies_become_call_chains(self):
        self.perf_record("dwarf.data", "-e", "cpu-clock:u", "--call-graph", "dwarf")
        self.precip("inject", "-i", "dwarf.data", "-o", "chains.data")
        self.assertNotRegex(self.precip("evlist", "-v", "-i", "chains.data").stdout, "REGS|STACK_USER")
        self.assertLess((self.dir / "chains.data").stat().st_size * 10, (self.dir / "dwarf.data").stat().st_size)
        self.assertEqual(self.precip("script", "-i", "chains.data").stdout,
                         self.precip("script", "-i", "dwarf.data").stdout)
        self.assertIn("_start", self.perf("script", "-i", "chains.data").stdout)
        self.assertEqual((self.dir / "chains.data").stat().st_mode & 0o777, 0o600)

    def test_the_input_is_never_harmed(self):
        before = (self.dir / "raw.data").read_bytes()
        (self.dir / "link.data").symlink_to("raw.data")
        for output in "raw.data", "link.data":
            self.refused("inject", "-i", "raw.data", "-o", output, naming="is being read")
        with open(self.dir / "raw.data") as redirected:
            self.refused("inject", "-i", "-", "-o", "raw.data", stdin=redirected, naming="is being read")
        self.refused("inject", "-i", "missing", "-o", "raw.data", naming="does not exist")
        self.refused("inject", "-i", "raw.data", "-o", "/dev/full", naming="No space left")
        self.assertEqual((self.dir / "raw.data").read_bytes(), before)
