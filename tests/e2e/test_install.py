"""The installed program and the Debian package, outside the checkout."""
import unittest

from support import BUILD, Case, need, SANITIZED


@unittest.skipIf(SANITIZED, "a sanitized build is not installed")
class Install(Case):
    def check(self, prefix):
        program = self.compile("call_shapes.c")
        self.assertIn("churn", self.sh(prefix / "bin/precip", "run", "--", program, "30").stderr)
        for path in ("share/man/man1/precip-report.1*", "share/bash-completion/completions/precip",
                     "include/precip/event.h", "lib*/**/pkgconfig/precip.pc"):
            self.assertTrue(list(prefix.glob(path)), path)

    def test_install(self):
        self.sh("cmake", "--install", BUILD, "--prefix", self.dir / "prefix")
        self.check(self.dir / "prefix")

    def test_debian_package(self):
        need("cpack", "dpkg-shlibdeps", "file")
        self.sh("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.dir)
        (package,) = self.dir.glob("precip_*.deb")
        self.assertIn("libc6", self.sh("dpkg-deb", "--field", package, "Depends").stdout)
        self.sh("dpkg-deb", "--extract", package, "unpacked")
        self.check(self.dir / "unpacked/usr")
