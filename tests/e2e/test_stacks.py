"""Stacks from `record -g` and from perf's copies of the stack, against single-stepping, gdb, perf and the source."""
import json
import re
import resource
import shutil
import sys

from recording import RecordingCase
from support import BUILD, PROGRAMS, need, need_arch

DEEP = ["spin", "spin_to_the_end", *["descend"] * 60, "deep"]


def is_cut(sample):
    return any(name.startswith("[cut") for name in sample.names[-1:])


class StackCase(RecordingCase):
    def stacks_in(self, leaf, samples=None):
        found = [sample for sample in (self.samples() if samples is None else samples) if sample.names[:1] == [leaf]]
        self.assertGreater(len(found), 10)
        return found

    def assert_all_begin(self, samples, names):
        self.assertEqual({tuple(sample.names[:len(names)]) for sample in samples}, {tuple(names)})

    def assert_whole(self, samples, share=1.0):
        self.assertGreaterEqual(sum(not is_cut(sample) for sample in samples), share * len(samples))


class EveryInstruction(StackCase):
    def step(self, *command, steps=200000):
        done = self.sh(BUILD / "tests" / "unwind_truth", steps, *command, status=None)
        if done.returncode == 1:
            self.skipTest("ptrace is denied")
        counts = json.loads(done.stdout)
        self.assertEqual(counts["wrong"], 0, done.stderr)
        self.assertLess(counts["cut"], 40, done.stderr)
        self.assertGreater(counts["whole"], 2000)

    def test_with_the_loader_and_lazy_stubs(self):
        need("ld.lld")
        self.step(self.compile("frames.c", "-fuse-ld=lld", "-Wl,-z,lazy", name="lazy"), "all", 0, 3)

    def test_as_usually_linked(self):
        self.step(self.frames, "all", 0, 3)

    def test_without_call_frame_information(self):
        self.step(self.compile("frames.c", "-static", "-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables",
                               name="bare"), "all", 0, 3)

    def test_musl(self):
        self.step(self.compile("frames.c", "-static", name="musl", compiler="musl-gcc"), "all", 0, 3)


class Shapes(StackCase):
    def test_every_way_of_linking_gives_the_same_stacks(self):
        for name, flags in {"bfd": [], "lld": ["-fuse-ld=lld"], "mold": ["-fuse-ld=mold"], "static": ["-static"],
                            "static-pie": ["-static-pie"], "base": ["-no-pie", "-Wl,-Ttext-segment=0x10000000"],
                            "segments": ["-Wl,--section-start=.far=0x4000000"],
                            "debug-frame": ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]}.items():
            with self.subTest(name):
                need(*[f"ld.{name}"] * (name in ("lld", "mold")))
                self.record("-g", self.compile("frames.c", "-fomit-frame-pointer", *flags, name=name), "deep", "0.08")
                samples = self.stacks_in("spin")
                self.assert_all_begin(samples, DEEP + ["main"])
                self.assert_whole(samples)

    def test_frames_are_those_that_gdb_shows(self):
        need("gdb")
        program = self.compile("frames.c", "-no-pie", "-static", name="fixed")
        for shape in "deep", "signal":
            self.record("-g", program, shape, "0.05")
            text = self.sh("gdb", "-nx", "-batch", "-ex", "handle SIGILL nostop pass", "-ex", "break spin", "-ex",
                           "set backtrace past-main", "-ex", "run", "-ex", "frame apply all -q p/x $pc",
                           "--args", program, shape, "0", status=None).stdout
            frames = [int(number, 16) for number in re.findall(r"= (0x[0-9a-f]+)", text)]
            if not frames:
                self.skipTest("gdb cannot run programs here")
            # The trampoline and the interrupted frame made no call, and are stored one byte on.
            made_no_call = {4, 5} if shape == "signal" else set()
            expected = list(dict.fromkeys(pc + (i in made_no_call) for i, pc in enumerate(frames)))[1:]
            for sample in self.stacks_in("spin"):
                self.assertEqual(list(dict.fromkeys(sample.addresses))[1:], expected)

    def test_perf_shows_our_stacks(self):
        self.record("-g", self.frames, "deep", "0.05")
        for version in filter(shutil.which, ["perf", "perf7"]):
            self.assert_all_begin(self.stacks_in("spin", self.perf_samples(version)), DEEP + ["main"])

    def test_a_stack_too_large_to_copy_is_marked_as_cut(self):
        self.record("-g", self.frames, "deep", "0.05", 100, 1024)
        for sample in self.stacks_in("spin"):
            self.assertTrue(is_cut(sample))
            self.assertEqual(set(sample.names[2:-1]), {"descend_far"})

    def test_untouched_pages_cut_only_the_first_stacks(self):
        self.record("-g", "-F", "1000", self.frames, "sparse", "0.7")
        self.assert_whole(self.stacks_in("spin")[-20:])

    def test_four_threads(self):
        self.record("-g", self.frames, "threads", "0.08")
        samples = self.stacks_in("spin")
        self.assertEqual(len({sample.tid for sample in samples}), 4)
        self.assert_all_begin(samples, DEEP)
        self.assert_whole(samples)

    def test_an_ordinary_user_with_little_locked_memory(self):
        for limit in 0, min(8 << 20, resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] % (1 << 64)):
            self.precip_unprivileged("record", "-e", "cpu-clock", "-g", self.frames, "deep", "0.1",
                                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (limit, limit)))
            self.assert_all_begin(self.stacks_in("spin", self.samples("-f")), DEEP + ["main"])

    def test_the_tracer(self):
        self.denied("record", "-g", self.frames, "deep", "0.2")
        samples = self.stacks_in("spin")
        self.assert_all_begin(samples, DEEP + ["main"])
        self.assert_whole(samples)

    def test_a_signal_handler_and_the_instruction_that_it_interrupted(self):
        self.record("-g", self.frames, "signal", "0.05")
        for samples in self.samples(), self.perf_samples():
            self.assertEqual({(*sample.names[2:4], *sample.names[5:8]) for sample in self.stacks_in("spin", samples)},
                             {("handler", "on_illegal", "interrupted", "signalled", "main")})

    def test_prologues_epilogues_stubs_and_the_vdso(self):
        for shape, function in ("short", "short_calls"), ("library", "library_calls"):
            self.record("-g", self.frames, shape, "0.2")
            samples = [sample for sample in self.samples() if function in sample.names]
            self.assertGreater(len(samples), 600)
            self.assertTrue(all(sample.names[sample.names.index(function) + 1] == "main" for sample in samples))
            self.assert_whole(self.samples(), 0.99)

    def test_generated_code_with_and_without_a_frame(self):
        self.record("-g", self.frames, "generated", "0.1")
        samples = self.samples()
        self.assertEqual({tuple(sample.names[2:4]) for sample in self.stacks_in("spin", samples)},
                         {("generated", "main")})
        self.assertGreater(sum(sample.names[1:3] == ["generated", "main"] for sample in samples), 10)

    def test_generated_code_under_an_interpreter_without_unwind_tables(self):
        need_arch("x86_64")
        self.record("-g", self.frames, "interpreted", "0.05")
        self.assertEqual({tuple(sample.names[3:6]) for sample in self.stacks_in("spin")},
                         {("interprets", "interpreted", "main")})

    def test_a_coroutine_ends_at_its_own_bottom(self):
        self.record("-g", self.frames, "coroutine", "0.05")
        self.assertEqual({tuple(sample.names) for sample in self.stacks_in("spin")},
                         {("spin", "spin_to_the_end", "coroutine")})

    def test_frame_pointers_as_in_perf(self):
        program = self.compile("frames.c", "-O0", name="framed")
        self.record("--call-graph", "fp", program, "deep", "0.05")
        self.assertGreater(sum(sample.names[:len(DEEP)] == DEEP for sample in self.samples()), 100)

    def test_perfs_copies_of_the_stack_unwind_as_perf_unwinds_them(self):
        self.perf("record", "-N", "-B", "-o", self.data, "-e", "cpu-clock:u", "--call-graph", "dwarf",
                  self.frames, "short", "0.1")
        ours, theirs = self.samples(), self.perf_samples()
        both = [(a.names, b.names) for a, b in zip(ours, theirs) if "main" in b.names]
        if not both:
            self.skipTest("this perf cannot unwind")
        self.assertGreater(sum(a[:b.index("main") + 1] == b[:b.index("main") + 1] for a, b in both), 0.99 * len(both))


class Languages(StackCase):
    def assert_reach_the_root(self, *command):
        self.precip("record", "-e", "cpu-clock:u", "-g", "sh", "-c", 'ulimit -t 1; "$@"; true', "sh", *command)
        samples = self.samples()
        self.assertGreater(len(samples), 100)
        self.assert_whole(samples, 0.995)
        return samples

    def test_cpython(self):
        self.assert_reach_the_root(sys.executable, "-c", "import json, unittest, asyncio\n"
                                   "for i in range(300): json.loads(json.dumps([{'a': [str(i)] * 9}] * 300))")

    def test_cpp(self):
        self.assert_reach_the_root(self.compile("ledger.cc", compiler="c++"))

    def test_rust(self):
        need("rustc")
        self.sh("rustc", "-O", PROGRAMS / "tokens.rs")
        self.assert_reach_the_root("./tokens")

    def test_go_stripped(self):
        need("go")
        self.sh("go", "build", "-ldflags=-s -w", "-o", "sorter", PROGRAMS / "sorter.go")
        self.precip("record", "-e", "cpu-clock:u", "-g", "./sorter")
        samples = [sample for sample in self.samples() if "main.arrange" in sample.names]
        self.assertGreater(len(samples), 100)
        self.assert_whole(samples, 0.99)
        self.assertEqual({sample.names[-1].removesuffix(".abi0") for sample in samples if not is_cut(sample)},
                         {"runtime.goexit"})
        # Called on the system stack it makes a tail call, so only as the leaf can it have callers.
        callers = {tuple(sample.names[depth + 1:]) for sample in self.samples()
                   for depth, name in enumerate(sample.names) if depth and name.startswith("runtime.systemstack")}
        self.assertEqual(callers, {()})
