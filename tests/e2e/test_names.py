"""Code gets its right name, however it was built, stripped, rebuilt or run."""
import collections
import os
import re
import shutil
import unittest

from named import hot_line, NamesCase
from support import need, need_arch, need_root, PROGRAMS

SPIN_LINE = hot_line("spin.c")


class Layouts(NamesCase):
    def test_linkers_and_bases(self):
        for flags in (["-fuse-ld=bfd"], ["-fuse-ld=lld"], ["-fuse-ld=mold"], ["-no-pie"], ["-static"], ["-static-pie"],
                      ["-Wl,-Ttext-segment=0x12340000"], ["-fuse-ld=lld", "-Wl,--image-base=0x200000"],
                      ["-Wl,-z,noseparate-code"], ["-Wl,-z,max-page-size=0x200000"]):
            with self.subTest(flags=flags):
                need(*(f"ld.{flag[9:]}" for flag in flags if flag.startswith("-fuse-ld=")))
                self.record(self.spin("spin", *flags), flags=["-g"])
                self.assertEqual(self.top(), "spin")
                self.assertTrue(any(stack[-3:] == ["main", "spin", "churn"] for stack in self.stacks()))

    def check_both_segments(self, *flags):
        program = self.compile("names/bare.c", "-Wl,--section-start=far_text=0x9000000", *flags)
        self.assertGreaterEqual(self.sh("readelf", "-lW", program).stdout.count(" R E "), 2)
        self.record(program)
        shares = self.shares()
        self.assertGreater(min(shares["near_spin"], shares["far_spin"]), 5)
        self.assertGreater(shares["near_spin"] + shares["far_spin"], 90)

    def test_two_code_segments(self):
        for linker in "bfd", "lld":
            with self.subTest(linker=linker):
                need(f"ld.{linker}")
                self.check_both_segments(f"-fuse-ld={linker}")

    def test_32_bit_program(self):
        need_arch("x86_64")
        flags = "-m32", "-nostdlib", "-static", "-fno-pie"
        try:
            self.sh(self.compile("names/bare.c", *flags))
        except OSError as error:
            raise unittest.SkipTest("this kernel does not run 32-bit programs") from error
        self.check_both_segments(*flags)

    def sampled_symbols(self, program):
        self.record(program, flags=["-F", "10000"])
        return self.shares() + self.shares("symbol", "--skid=off")

    def test_plt_stubs(self):
        variants = [[], ["-Wl,-z,now"], ["-static"]] + [["-Wl,-z,ibtplt"]] * (os.uname().machine == "x86_64")
        for flags in variants:
            with self.subTest(flags=flags):
                program = self.compile("names/library_calls.c", *flags)
                # A stub is one jump, and in some runs no interrupt ever lands on it or after it.
                self.assertTrue(any("strlen@plt" in self.sampled_symbols(program) for _ in range(10)))

    def test_vdso_functions_have_names_and_callers(self):
        self.record(self.compile("names/library_calls.c"), "time", flags=["-g"])
        self.assertRegex(self.top("symbol", "--dsos", "[vdso]"), r"^__(vdso|kernel)_clock_gettime$")
        self.assertTrue(any("tell_time" in stack and stack[-1].startswith(("__vdso", "__kernel"))
                            for stack in self.stacks()))

    def test_aliases_are_named_as_perf_names_them(self):
        need("python3")
        self.perf_record(shutil.which("python3"), "-c", "import re\nfor i in range(3000): re.compile(f'a{i}.*[b-z]')")

        def counts(text):
            found = collections.Counter()
            for count, name in re.findall(r"^ +[\d.]+% +(\d+) +\[\.\] (\S+)", text, re.M):
                found[name] += int(count)
            return found

        arguments = "report", "--stdio", "-n", "-s", "symbol"
        ours, theirs = counts(self.precip(*arguments, "--skid=off").stdout), counts(self.perf(*arguments).stdout)
        named = {name: count for name, count in theirs.items() if not re.search(r"^0x|plt$|^_init$", name)}
        self.assertTrue(named)
        self.assertEqual({name: ours[name] for name in named}, named)


class DebugFiles(NamesCase):
    def stripped(self, name, *flags):
        """A program without symbols, and its debug file."""
        program, debug = self.spin(name, *flags), self.dir / f"{name}.dbg"
        self.sh("objcopy", "--only-keep-debug", program, debug)
        self.sh("strip", program)
        return program, debug

    def check_names_and_lines(self, *args, **options):
        self.assertEqual(self.top("symbol", *args, **options), "spin")
        self.assertEqual(os.path.basename(self.top("srcline", *args, **options))[:7], SPIN_LINE[:7])

    def test_debug_link(self):
        for name, flags in ("linked", []), ("linked by crc", ["-Wl,--build-id=none"]):
            with self.subTest(name):
                program, debug = self.stripped(name, *flags)
                self.sh("objcopy", f"--add-gnu-debuglink={debug}", program)
                self.perf_record(program)
                self.check_names_and_lines()
                self.spin(debug.name, "-DSPIN=other", *flags)
                self.assertRegex(self.top(), "^sub_")

    def test_build_id_file(self):
        program, debug = self.stripped("by-id", "-O1")
        build_id = self.build_id(program)
        self.record(program)
        self.assertRegex(self.top(), "^sub_")
        place = self.dir / "root/usr/lib/debug/.build-id" / build_id[:2] / f"{build_id[2:]}.debug"
        place.parent.mkdir(parents=True)
        debug.rename(place)
        self.check_names_and_lines("--symfs", self.dir / "root")

    def test_dwz_file(self):
        need("dwz")
        programs = self.spin("first", "-gdwarf-4"), self.spin("second", "-gdwarf-4", "-DSPIN=other")
        self.sh("dwz", "-m", "common.debug", "-r", *programs)
        self.record(programs[0], flags=["-g"])
        self.check_names_and_lines()
        self.assertTrue(any(stack[-2:] == ["spin", "churn"] for stack in self.stacks()))

    def test_gnu_debugdata(self):
        need("xz")
        program, debug = self.stripped("mini", "-Os")
        self.sh("objcopy", "--strip-debug", debug)
        self.sh("xz", debug)
        self.sh("objcopy", "--add-section", f".gnu_debugdata={debug}.xz", program)
        self.record(program)
        self.assertEqual(self.top(), "spin")

    def test_stripped_code_has_one_entry_a_function(self):
        program, debug = self.stripped("bare", "-rdynamic")
        address = re.search(r"^0*(\w+) t spin$", self.sh("nm", debug).stdout, re.M).group(1)
        self.record(program)
        self.assertGreater(self.shares()[f"sub_{address}"], 80)

    def test_split_and_compressed_debug_information(self):
        for compiler, flag in ("gcc", "-gsplit-dwarf"), ("clang", "-gdwarf-5"), ("gcc", "-gz"):
            with self.subTest(flag):
                self.record(self.spin("spin", flag, compiler=compiler), flags=["-g"])
                self.check_names_and_lines()
                self.assertTrue(any(stack[-2:] == ["spin", "churn"] for stack in self.stacks()))

    def test_moved_sources_with_crlf(self):
        old, new = self.dir / "old", self.dir / "nëw place"
        old.mkdir()
        (old / "spin.c").write_bytes((PROGRAMS / "names" / "spin.c").read_bytes().replace(b"\n", b"\r\n"))
        self.record(self.compile(old / "spin.c"))
        old.rename(new)
        self.assertNotIn("HOT LINE", self.precip("annotate", "--stdio", "-s", "spin").stdout)
        listing = self.precip("annotate", "--stdio", "-s", "spin", "--source-map", f"/no=/such,{old}={new}", text=False)
        self.assertRegex(listing.stdout, rb"HOT LINE \*/( |\n)")


class Languages(NamesCase):
    def test_cxx(self):
        self.record(self.compile("names/templates.cc", compiler="g++"), flags=["-g"])
        shares = self.shares()
        self.assertGreater(shares["shop::Till<long>::count"], 20)
        self.assertTrue(any(name.startswith("main::{lambda()#1}::operator()") for name in shares))
        self.assertTrue(any(stack[-2:] == ["shop::Till<long>::count", "shop::accumulate<long>"]
                            for stack in self.stacks()))
        self.assertTrue(any(name.startswith("_ZN4shop4Till") for name in self.shares("symbol", "--no-demangle")))

    def test_overloads_are_kept_apart(self):
        self.record(self.compile("names/overloads.cc", compiler="g++"), flags=["-g"])
        rows = self.json("report", "--no-children", "-s", "symbol", "--symbols", "work")["events"][0]["rows"]
        self.assertEqual([row["symbol"] for row in rows], ["work", "work"])
        report = self.precip("report", "--stdio", "-g", "none").stdout
        self.assertEqual(sorted(re.findall(r"\] (work.*)", report)), ["work(int)", "work(long)"])

    def test_rust(self):
        need("rustc")
        for flags in [], ["-C", "symbol-mangling-version=v0"]:
            with self.subTest(flags=flags):
                self.sh("rustc", "-O", "-g", *flags, PROGRAMS / "names" / "generics.rs")
                self.record(self.dir / "generics", flags=["-g"])
                self.assertRegex(self.top(), r"^<?generics::shop::Till>?::count$")
                self.assertTrue(any(frame.startswith("generics::shop::accumulate") and "::h" not in frame
                                    for stack in self.stacks() for frame in stack))

    def test_stripped_go(self):
        need("go")
        self.sh("go", "build", "-o", "gopher", "-ldflags=-s -w", PROGRAMS / "names" / "spin.go")
        self.record(self.dir / "gopher")
        (self.dir / "gopher").unlink()
        self.assertEqual(self.top(), "main.(*till).count")
        self.assertEqual(os.path.basename(self.top("srcline")), hot_line("spin.go"))


class Rebuilds(NamesCase):
    def test_the_code_that_ran_outlives_its_file(self):
        for flags in [], ["-Wl,--build-id=none"]:
            with self.subTest(flags=flags):
                program, other = self.spin("rebuilt", *flags), self.spin("other", "-DSPIN=other", "-O0", *flags)
                self.record(program)
                listing = self.json("annotate", "-s", "spin")
                for change in lambda: program.write_bytes(other.read_bytes()), program.unlink:
                    change()
                    self.assertEqual(self.top(), "spin")
                    self.assertEqual(self.json("annotate", "-s", "spin"), listing)

    def test_new_source_is_not_shown_under_old_code(self):
        source, text = self.dir / "edited.c", (PROGRAMS / "names" / "spin.c").read_text()
        source.write_text(text)
        self.record(self.compile(source))
        self.assertIn("HOT LINE", self.precip("annotate", "--stdio", "-s", "spin").stdout)
        source.write_text("/* NEW TEXT */\n" * 30 + text)
        self.compile(source)
        listing = self.precip("annotate", "--stdio", "-s", "spin").stdout
        self.assertNotIn("NEW TEXT", listing)
        self.assertIn("edited since the recording", listing)

    def test_rebuilt_and_deleted_while_recording(self):
        for flags in [], ["-Wl,--build-id=none"]:
            with self.subTest(flags=flags):
                self.spin("app", *flags)
                self.spin("second", "-DSPIN=second", *flags)
                self.spin("third", "-DSPIN=third", *flags)
                self.record("sh", "-c", "./app 400; cat second >app; ./app 400; mv third app; ./app 400; rm app",
                            flags=["-g"])
                shares = self.shares()
                self.assertGreater(min(shares["spin"], shares["second"], shares["third"]), 20)

    def test_a_later_copy_of_the_recording_does_not_fit_a_new_build(self):
        program, uncached = self.spin("no-id", "-Wl,--build-id=none"), {"PRECIP_CACHE_LIMIT": "0"}
        self.record(program)
        self.assertEqual(self.top(env=uncached), "spin")
        program.write_bytes(self.spin("other", "-DSPIN=other", "-Wl,--build-id=none").read_bytes())
        (self.dir / "perf.data").touch()
        self.assertEqual(self.top(), "spin")
        self.assertRegex(self.top(env=uncached), "^0x")

    def test_a_new_build_is_never_taken_for_the_old(self):
        for flags in [], ["-Wl,--build-id=none"]:
            with self.subTest(flags=flags):
                self.perf_record(self.spin("unkept", "-O1", *flags))
                self.spin("unkept", "-O1", "-DSPIN=other", *flags)
                self.assertRegex(self.top(), "^0x")
                done = self.precip("report", "--stdio")
                self.assertIn("changed since it was recorded", " ".join((done.stdout + done.stderr).split()))

    def test_perfs_cache_is_used(self):
        program = self.spin("in perfs cache", "-O3")
        self.perf("record", "-o", "perf.data", "-e", "cpu-clock:u", "--no-bpf-event", program)
        program.unlink()
        self.assertEqual(self.top("symbol", env=self.fresh_cache()), "spin")

    def test_a_fifo_in_place_of_the_file_is_not_opened(self):
        program = self.spin("now a fifo", "-Og")
        self.perf_record(program)
        program.unlink()
        os.mkfifo(program)
        self.assertEqual(self.top("dso", timeout=20), "now a fifo")


class Containers(NamesCase):
    def contained(self, *flags):
        """A command that runs a program at a path where, outside its namespaces, there is another."""
        need_root()
        need("unshare")
        private = "unshare", "--mount", "--pid", "--fork"
        if self.sh(*private, "true", status=None).returncode:
            raise unittest.SkipTest("namespaces cannot be created here")
        (self.dir / "inside").mkdir(exist_ok=True)
        self.spin("inside/app", "-DSPIN=outside", *flags)
        self.spin("app", "-DSPIN=contained", *flags)
        return *private, "sh", "-c", "mount -t tmpfs none inside && mv app inside && inside/app 400"

    def test_namespace_that_has_ended(self):
        for flags in [], ["-Wl,--build-id=none"]:
            with self.subTest(flags=flags):
                self.record(*self.contained(*flags))
                self.assertEqual(self.top(), "contained")

    def test_the_hosts_file_of_the_same_name_is_not_used(self):
        self.perf_record(*self.contained("-Wl,--build-id=none"))
        self.assertRegex(self.top(), "^0x")
