"""Functions, lines and inline frames of many kinds of file, against binutils and llvm-symbolizer."""
import os
import random
import re
import unittest

from support import BUILD, Case, need, need_arch, PROGRAMS

SYMBOLIZE = BUILD / "tests" / "symbolize"


class SymbolsCase(Case):
    def functions(self, path):
        rows = (line.split(" ", 2) for line in self.sh(SYMBOLIZE, path).stdout.splitlines())
        return [(int(start, 16), int(size, 16), name) for start, size, name in rows]

    def sample_addresses(self, path, count=400):
        """Seeded addresses, as many from each function as from any other."""
        chance = random.Random(1)
        return "".join(f"{start + chance.randrange(size):#x}\n"
                       for start, size, _ in chance.choices(self.functions(path), k=count))

    def frames(self, path, addresses):
        return [line.split("\t") for line in self.sh(SYMBOLIZE, path, "-", input=addresses).stdout.splitlines()]


class Stubs(SymbolsCase):
    def check_calls_land_on_stubs(self, library, objdump="objdump"):
        """third() calls first and then second, whatever the linker put between them."""
        need(objdump)
        listing = self.sh(objdump, "-d", "--disassemble=third", library).stdout
        names = {start: name for start, _, name in self.functions(library)}
        targets = re.findall(r"\t(?:call|bl)\s+([0-9a-f]+) <(?!__x86)", listing)
        self.assertEqual([names.get(int(target, 16)) for target in targets], ["first@plt", "second@plt"])

    def library(self, *flags, compiler="cc"):
        return self.compile("names/bare.c", "-DCALLS", "-shared", "-fPIC", "-nostdlib", *flags, compiler=compiler)

    def test_x86(self):
        need_arch("x86_64")
        for linker, *flags in (("bfd",), ("bfd", "-Wl,-z,now"), ("bfd", "-Wl,-z,ibtplt"), ("bfd", "-m32"),
                               ("bfd", "-m32", "-Wl,-z,ibtplt"), ("gold",), ("lld",), ("mold",), ("mold", "-Wl,-z,now"),
                               ("lld", "-fcf-protection", "-Wl,-z,force-ibt")):
            with self.subTest(linker=linker, flags=flags):
                need(f"ld.{linker}")
                self.check_calls_land_on_stubs(self.library(f"-fuse-ld={linker}", *flags))

    def test_arm64(self):
        for flags in (), ("-Wl,-z,now",), ("-mbranch-protection=standard", "-Wl,-z,force-bti,-z,pac-plt"):
            with self.subTest(flags=flags):
                library = self.library(*flags, compiler="aarch64-linux-gnu-gcc")
                self.check_calls_land_on_stubs(library, "aarch64-linux-gnu-objdump")

    def test_indirect_functions_of_a_static_program(self):
        for compiler, *flags in ("cc",), ("cc", "-fuse-ld=lld"), ("aarch64-linux-gnu-gcc",):
            with self.subTest(compiler=compiler, flags=flags):
                need(*(["ld.lld"] if flags else []))
                program = self.compile("names/library_calls.c", "-static", *flags, compiler=compiler)
                self.assertIn("strlen@plt", [name for _, _, name in self.functions(program)])


class Stripped(SymbolsCase):
    def test_each_function_keeps_its_extent_and_no_neighbours_name(self):
        program = self.compile("names/spin.c", "-rdynamic")
        extents = {name: (start, size) for start, size, name in self.functions(program)}
        self.sh("strip", program)
        stripped = self.functions(program)
        self.assertIn((*extents["main"], "main"), stripped)
        self.assertIn((*extents["spin"], f"sub_{extents['spin'][0]:x}"), stripped)

    def test_functions_never_overlap(self):
        functions = self.functions(self.compile("names/spin.c", "-static"))
        self.assertGreater(len(functions), 500)
        for (start, size, _), (following, _, _) in zip(functions, functions[1:]):
            self.assertTrue(0 < size <= following - start)

    def test_go_table_agrees_with_the_debug_information(self):
        need("go")
        for name, *flags in ("full",), ("bare", "-ldflags=-s -w"):
            self.sh("go", "build", "-o", name, *flags, PROGRAMS / "names" / "spin.go")
        addresses = self.sample_addresses(self.dir / "bare")
        pairs = list(zip(self.frames(self.dir / "full", addresses), self.frames(self.dir / "bare", addresses)))
        # The table counts the padding after a function as part of it.
        described = [(full, bare) for full, bare in pairs if len(full) > 1 and not bare[1].startswith("??")]
        self.assertGreater(len(described), len(pairs) / 2)
        for full, bare in described:
            self.assertEqual(os.path.basename(bare[1]), os.path.basename(full[1]))


class Lines(SymbolsCase):
    def check_against_llvm(self, path, reference=None):
        need("llvm-symbolizer")
        addresses = self.sample_addresses(path)
        expected = self.sh("llvm-symbolizer", "--no-demangle", f"--obj={reference or path}", input=addresses).stdout
        inlined = 0
        for cache in "cold", "warm":
            for address, ours, theirs in zip(addresses.split(), self.frames(path, addresses), expected.split("\n\n")):
                names, places = theirs.split("\n")[0::2], [line.rsplit(":", 1)[0] for line in theirs.split("\n")[1::2]]
                if places[0].endswith(":0"):
                    continue
                with self.subTest(cache=cache, address=address):
                    self.assertEqual(list(map(os.path.basename, ours[1::2])), list(map(os.path.basename, places)))
                    for our_name, name in zip(ours[0::2], names[:-1]):
                        self.assertTrue(our_name == name or name.startswith(("_Z", "_R")), (our_name, name))
                inlined += len(places) > 1
        self.assertGreater(inlined, 0)

    def test_forms_of_debug_information(self):
        for compiler, *flags in (("gcc", "-gdwarf-4"), ("gcc", "-gdwarf-5"), ("gcc", "-gz=zlib"), ("gcc", "-flto"),
                                 ("gcc", "-gz=zlib-gnu"), ("gcc", "-gsplit-dwarf"), ("clang", "-gdwarf-5"),
                                 ("gcc", "-gsplit-dwarf", "-gdwarf-4"), ("clang", "-gsplit-dwarf", "-gdwarf-5"),
                                 ("aarch64-linux-gnu-gcc",)):
            with self.subTest(compiler=compiler, flags=flags):
                self.check_against_llvm(self.compile("names/spin.c", *flags, compiler=compiler))

    def test_zstd_sections(self):
        program = self.compile("names/spin.c")
        if self.sh("objcopy", "--compress-debug-sections=zstd", program, "packed", status=None).returncode:
            raise unittest.SkipTest("objcopy cannot write zstd sections")
        self.check_against_llvm(self.dir / "packed", reference=program)

    def test_cxx(self):
        for compiler in "g++", "clang++":
            with self.subTest(compiler=compiler):
                self.check_against_llvm(self.compile("ledger.cc", compiler=compiler))

    def test_discarded_code_does_not_cover_real_code(self):
        source = self.dir / "discarded.c"
        source.write_text((PROGRAMS / "names" / "spin.c").read_text() + "void unused(void) {\n" +
                          "".join(f"sink += {i};\n" for i in range(2000)) + "}\n")
        last_real_line = len((PROGRAMS / "names" / "spin.c").read_text().splitlines())
        program = self.compile(source, "-ffunction-sections", "-Wl,--gc-sections")
        start, size, _ = next(function for function in self.functions(program) if function[2] == "spin")
        for frames in self.frames(program, "".join(f"{start + i:x}\n" for i in range(size))):
            self.assertTrue(0 < int(frames[1].rsplit(":", 1)[1]) <= last_real_line, frames)

    def test_the_c_library(self):
        libc = re.search(r"=> (\S+/libc\.so\.6)", self.sh("ldd", "/bin/sh").stdout).group(1)
        if all(len(frames) < 3 for frames in self.frames(libc, self.sample_addresses(libc))):
            raise unittest.SkipTest("the C library's debug information is not installed")
        self.check_against_llvm(libc)

    def test_a_fifo_named_as_a_split_unit_is_not_opened(self):
        program = self.compile("names/spin.c", "-gsplit-dwarf", name="waits")
        for split in self.dir.glob("waits*.dwo"):
            split.unlink()
            os.mkfifo(split)
        frames = self.frames(program, self.sample_addresses(program))
        self.assertTrue(any(frame[0] == "spin" and "spin.c" in frame[1] for frame in frames))
