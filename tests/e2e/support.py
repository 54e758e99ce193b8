"""What the end-to-end tests share: the built program, a scratch folder, compilers and peers."""
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
BUILD = Path(os.environ.get("PRECIP_BUILD", ROOT / "build")).resolve()
PRECIP = BUILD / "precip"
SANITIZED = bool(os.environ.get("PRECIP_SANITIZE"))
NOBODY = 65534


def need(*programs):
    """Skips the test unless all these programs are installed."""
    for program in programs:
        if not shutil.which(str(program)):
            raise unittest.SkipTest(f"{program} is not installed")


def need_arch(machine):
    if os.uname().machine != machine:
        raise unittest.SkipTest(f"needs an {machine} machine")


def need_root():
    if os.geteuid():
        raise unittest.SkipTest("needs root")


def corpus():
    if not os.environ.get("PRECIP_CORPUS"):
        raise unittest.SkipTest("PRECIP_CORPUS does not name a folder of public recordings")
    return Path(os.environ["PRECIP_CORPUS"])


class Case(unittest.TestCase):
    """Each class gets a scratch folder, `dir`, which is also its working directory, home and cache."""

    @classmethod
    def setUpClass(cls):
        cls.dir = Path(tempfile.mkdtemp(prefix="precip-test-"))
        cls.addClassCleanup(shutil.rmtree, cls.dir, ignore_errors=True)
        cls.env = dict(os.environ, HOME=str(cls.dir), XDG_CACHE_HOME=str(cls.dir / "cache"), LC_ALL="C.UTF-8",
                       DEBUGINFOD_URLS="", RUSTUP_HOME=os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
                       ASAN_OPTIONS="exitcode=99", UBSAN_OPTIONS="exitcode=99:print_stacktrace=1")

    @classmethod
    def sh(cls, *argv, status=0, env=None, **options):
        """Runs a program and checks its exit status, unless that is None."""
        options = {"cwd": cls.dir, "timeout": 300, "text": True, **options}
        if options["text"]:
            options["errors"] = "replace"
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run([str(a) for a in argv], capture_output=True, env={**cls.env, **(env or {})}, **options)
        if status is not None and done.returncode != status:
            raise AssertionError(f"{argv} exited with {done.returncode}, not {status}:\n{done.stderr[-4000:]}")
        return done

    @classmethod
    def precip(cls, *args, **options):
        return cls.sh(PRECIP, *args, **options)

    @classmethod
    def json(cls, command, *args, **options):
        return json.loads(cls.precip(command, "--json", *args, **options).stdout)

    @classmethod
    def perf(cls, *args, version="perf", **options):
        """Runs real perf; `version="perf7"` asks for perf 7."""
        need(version)
        if cls.sh(version, "--version", status=None).returncode:
            raise unittest.SkipTest(f"{version} does not run on this kernel")
        return cls.sh(version, *args, **options)

    @classmethod
    def compile(cls, source, *flags, name=None, compiler="cc"):
        """Builds a file of tests/programs, or any path, with -O2 -g unless `flags` say otherwise."""
        need(compiler)
        output = cls.dir / (name or Path(source).stem)
        cls.sh(compiler, "-O2", "-g", "-D_GNU_SOURCE", "-pthread", PROGRAMS / source, "-o", output, *flags)
        return output

    @classmethod
    def precip_unprivileged(cls, *args, wrapper=(), **options):
        """Runs precip as an ordinary user, who may write to the scratch folder."""
        if os.geteuid():
            return cls.sh(*wrapper, PRECIP, *args, **options)
        cls.dir.chmod(0o777)
        copy = cls.dir / "precip-copy"
        if not copy.exists():
            shutil.copy(PRECIP, copy)
        env = {"XDG_CACHE_HOME": str(cls.dir / "user-cache"), **options.pop("env", {})}
        return cls.sh(*wrapper, copy, *args, user=NOBODY, group=NOBODY, extra_groups=[], env=env, **options)

    def refused(self, *args, naming, **options):
        """Asserts that precip fails cleanly, with a message that holds `naming`."""
        done = self.precip(*args, status=None, **options)
        self.assertTrue(done.returncode > 0 and done.returncode != 99, (done.returncode, done.stderr))
        self.assertIn(naming, done.stderr)
        return done
