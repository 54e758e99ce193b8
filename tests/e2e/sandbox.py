"""Runs precip where a seccomp filter denies perf_event_open, as in a container."""
import subprocess
import unittest
from pathlib import Path

from support import PRECIP, Case


def proc_number(path, default=0):
    path = Path("/proc/sys/kernel") / path
    return int(path.read_text()) if path.exists() else default


class SandboxCase(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.sandbox = cls.compile("sandbox.c")
        cls.tasks = cls.compile("tasks.c")
        if cls.sh(cls.sandbox, "EPERM", "true", status=None).returncode:
            raise unittest.SkipTest("seccomp filters cannot be installed")

    @classmethod
    def denied(cls, *args, errno="EPERM", **options):
        return cls.sh(cls.sandbox, errno, PRECIP, *args, **options)

    @classmethod
    def denied_ptrace_too(cls, *args, **options):
        leak_checks_need_ptrace = {"ASAN_OPTIONS": "exitcode=99:detect_leaks=0"}
        return cls.sh(cls.sandbox, "EPERM", "--no-ptrace", PRECIP, *args, env=leak_checks_need_ptrace, **options)

    @classmethod
    def need_kernel_events(cls):
        if cls.json("doctor")["checks"][0]["status"] != "ok":
            raise unittest.SkipTest("perf_event_open is denied here")

    def background(self, *argv, **options):
        """Starts a program, which is killed when the test ends."""
        process = self.enterContext(subprocess.Popen([str(a) for a in argv], cwd=self.dir, env=self.env, text=True,
                                                     stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, **options))
        self.addCleanup(process.kill)
        return process

    def running(self, *argv):
        """Starts a program that prints a line once it is under way."""
        process = self.background(*argv)
        process.stdout.readline()
        return process
