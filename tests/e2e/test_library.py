"""libprecip as other programs use it: installed, and under ThreadSanitizer."""
import re
import unittest

from sandbox import SandboxCase
from support import BUILD, ROOT, SANITIZED, Case, need

EXAMPLES = ROOT / "examples" / "library"


@unittest.skipIf(SANITIZED, "a sanitized build is not installed")
class Installed(SandboxCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.need_kernel_events()
        cls.prefix = cls.dir / "prefix"
        cls.sh("cmake", "--install", BUILD, "--prefix", cls.prefix)
        (cls.library,) = cls.prefix.glob("**/libprecip.so")
        cls.env.update(PKG_CONFIG_PATH=str(cls.library.parent / "pkgconfig"), LD_LIBRARY_PATH=str(cls.library.parent))

    def check_count_region(self, program):
        faults = int(re.search(r"(\d+) page-faults", self.sh(program).stdout)[1])
        self.assertIn(faults, range(1000, 1020))

    def flags(self):
        return self.sh("pkg-config", "--cflags", "--libs", "precip").stdout.split()

    def test_pkg_config(self):
        flags = self.flags()
        self.check_count_region(self.compile(EXAMPLES / "count_region.c", *flags))
        self.assertRegex(self.sh(self.compile(EXAMPLES / "sample_self.c", *flags)).stdout, r"% 0x[0-9a-f]+")
        driver = self.compile(EXAMPLES / "wait_pmu.c", "-shared", "-fPIC", *flags)
        self.assertIn("msec", self.precip("stat", "--pmu", driver, "-e", "wait/blocked/", "sleep", "0.01").stderr)

    def test_survives_every_failed_allocation(self):
        program = self.compile("starved.c", *self.flags())
        for names in ("{cs,faults}:u,own/config=1,name=x/,software/config=2/,mem:0x1000,cycles", "cylces", "nope//"):
            self.assertGreater(int(self.sh(program, names).stdout.split()[0]), 10)

    def test_cmake_package(self):
        (self.dir / "CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.18)
            project(outside C)
            find_package(precip 0.1 REQUIRED)
            foreach(kind precip static)
              add_executable(with_${{kind}} "{EXAMPLES}/count_region.c")
              target_link_libraries(with_${{kind}} precip::${{kind}})
            endforeach()""")
        self.sh("cmake", "-S", ".", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.sh("cmake", "--build", "build")
        self.check_count_region(self.dir / "build/with_precip")
        self.check_count_region(self.dir / "build/with_static")

    def test_exports_its_headers_and_needs_libc_alone(self):
        need("nm", "readelf")
        headers = "".join(path.read_text() for path in (self.prefix / "include/precip").iterdir())
        exported = re.findall(r" T (\w+)", self.sh("nm", "-D", self.library).stdout)
        self.assertEqual(set(exported), set(re.findall(r"\b(precip_\w+)\(", headers)))
        needed = re.findall(r"NEEDED.*\[(\w+)", self.sh("readelf", "-d", self.library).stdout)
        self.assertLessEqual(set(needed), {"libc", "libdl", "libpthread", "ld"})

    def test_headers_compile_as_strict_c_and_cxx(self):
        need("c++")
        header = self.prefix / "include/precip/pmu.h"
        for language in (["cc", "-xc", "-std=c11"], ["c++", "-xc++"]):
            self.sh(*language, "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only", f"-I{self.prefix}/include",
                    header)


@unittest.skipIf(SANITIZED, "it makes a build of its own")
class Threads(Case):
    def test_ring_under_thread_sanitizer(self):
        # ThreadSanitizer cannot place its shadow memory under the widest address randomisation.
        need("setarch")
        (self.dir / "empty.c").write_text("int main(void) { return 0; }")
        if self.sh("sh", "-c", "cc -fsanitize=thread empty.c && setarch -R ./a.out", status=None).returncode:
            self.skipTest("ThreadSanitizer does not work here")
        sources = [path for folder in ("base", "event") for path in (ROOT / "src" / folder).glob("*.c")]
        program = self.compile("ring_stress.c", "-fsanitize=thread", "-O0", f"-I{ROOT}/include", f"-I{ROOT}/src",
                               *sources, *(ROOT / "src" / "pmu").glob("kernel*.c"))
        arrived, lost = map(int, re.findall(r"\d+", self.sh("setarch", "-R", program, "50000").stdout))
        self.assertEqual(arrived + lost, 50000)
        self.assertGreater(arrived, 100)
