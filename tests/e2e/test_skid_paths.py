"""`prev` against single-stepping, which knows what really ran."""
import os

import ground_truth
from support import BUILD, PRECIP, PROGRAMS, Case, need, need_arch


class Steps(Case):
    def trace(self, name, *command, steps=8000, pause_ms=150):
        self.sh(BUILD / "tests" / "single_step", name, 1, steps, pause_ms, *command,
                env={"ASAN_OPTIONS": "detect_leaks=0"})
        return name

    def score(self, name, form):
        listed = self.precip(*ground_truth.SCRIPT, f"{name}.{form}").stdout
        return ground_truth.score(listed, ground_truth.truth_of(self.dir / name))

    def check(self, name):
        with_regs, plain = self.score(name, "regs"), self.score(name, "plain")
        self.assertGreaterEqual(with_regs.right, 97)
        self.assertGreaterEqual(plain.right, 90)
        for score in with_regs, plain:
            self.assertGreaterEqual(score.traced, 50)
            self.assertGreaterEqual(score.traced_right, 99.8)
        self.assertEqual(self.score(name, "lbr").right, 100)

    def check_program(self, name):
        build, command = ground_truth.commands(self.dir)[name]
        need((build or command)[0])
        if build:
            self.sh(*build)
        self.check(self.trace(name, *command))

    def test_cpython(self):
        self.check_program("CPython")

    def test_perl(self):
        self.check_program("Perl")

    def test_tcl(self):
        self.check_program("Tcl")

    def test_zstd(self):
        self.check_program("zstd")

    def test_xz(self):
        self.check_program("xz")

    def test_sqlite(self):
        self.check_program("SQLite")

    def test_stripped_cxx(self):
        self.check_program("C++")

    def test_rust(self):
        self.check_program("Rust")

    def test_labels_cases_and_longjmp(self):
        for number, flags in enumerate([["-O1"], ["-no-pie", "-fno-pie", "-s"], ["-Os", "-static", "-s"]]):
            with self.subTest(flags):
                self.check(self.trace(f"detours{number}", self.compile("detours.c", *flags), steps=4000, pause_ms=20))

    def test_stubs_of_functions_that_have_other_names(self):
        name = self.trace("aliases", self.compile("aliases.c", "-fno-builtin"), steps=3000, pause_ms=20)
        truth = ground_truth.truth_of(self.dir / name)
        rows = self.precip("script", "-G", "--skid=off", "-F", "ip,sym", "-i", f"{name}.plain").stdout.splitlines()
        stubs = {row.split()[0] for row in rows if row.endswith("free@plt")}
        listed = self.precip(*ground_truth.SCRIPT, f"{name}.plain").stdout.splitlines()
        self.assertEqual({row.split()[2] == ran for row, ran in zip(listed, truth) if ran in stubs}, {True})

    def test_arm64(self):
        need_arch("x86_64")
        need("qemu-aarch64", "aarch64-linux-gnu-g++")
        self.sh("aarch64-linux-gnu-g++", "-std=c++17", "-O2", "-static", PROGRAMS / "ledger.cc", "-o", "ledger-arm64")
        self.check(self.trace("arm64", "--qemu", "qemu-aarch64", "ledger-arm64"))

    def test_a_file_gives_the_same_answer_on_any_number_of_cores(self):
        need("perl", "taskset")
        name = self.trace("again", "perl", "-e", ground_truth.PERL, steps=3000)
        for form in "regs", "plain":
            command = [*ground_truth.SCRIPT, f"{name}.{form}"]
            on_one_core = self.sh("taskset", "-c", min(os.sched_getaffinity(0)), PRECIP, *command).stdout
            self.assertEqual(self.precip(*command).stdout, on_one_core)
