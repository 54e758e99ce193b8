"""`top`, on processes that the tests start."""
import os
import re
import signal

from sandbox import SandboxCase
from support import PRECIP, need_root
from tmux import Terminal, until

FAST = ("-d", 0.2, "-e", "cpu-clock:u")


class Top(SandboxCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = cls.compile("browsed.c")

    def test_a_command_is_browsed_live_and_its_output_waits(self):
        terminal = Terminal(self)
        terminal.start("top", *FAST, "-g", "--", self.program, 0)
        terminal.wait_for("one_round")
        self.assertNotIn("is running", terminal.screen())
        command = int(self.sh("pgrep", "-P", terminal.pid()).stdout)
        terminal.press("/")
        terminal.type("divide")
        terminal.press("c")
        terminal.wait_for("◂ one_round")
        samples = terminal.wait_for(r"\d+ samples of")[0]
        terminal.wait_for_no(samples)
        terminal.wait_for("◂ one_round")
        terminal.press("a")
        terminal.wait_for("the slow line")
        terminal.wait_for_selected("div")
        terminal.press("f")
        terminal.wait_for("frozen")
        terminal.quit()
        terminal.wait_for("browsed is running")
        self.assertRaises(ProcessLookupError, os.kill, command, 0)

    def test_a_process_fades_once_it_stops_and_outlives_top(self):
        process = self.running(self.program, 0)
        terminal = Terminal(self)
        terminal.start("top", "-d", 0.1, "-F", 200, "-p", process.pid)
        terminal.wait_for("divide")
        process.send_signal(signal.SIGSTOP)
        terminal.wait_for_no("divide")
        process.send_signal(signal.SIGCONT)
        terminal.wait_for("divide")
        terminal.press("C-c")
        terminal.assert_restored()
        self.assertIsNone(process.poll())

    def test_the_last_table_stays_when_the_command_ends(self):
        terminal = Terminal(self, rows=50)
        script = f"{self.program} 20; until test -e go; do sleep 0.1; done; exit 3"
        terminal.start("top", *FAST, "--", "sh", "-c", script)
        terminal.wait_for("divide")
        (self.dir / "go").touch()
        terminal.assert_restored(3)
        terminal.wait_for("Overhead")

    def test_suspending_restores_the_terminal(self):
        terminal = Terminal(self)
        terminal.start("top", *FAST, "--", self.program, 0)
        terminal.wait_for("divide")
        terminal.press("C-z")
        terminal.assert_restored(128 + signal.SIGTSTP)
        terminal.type("fg")
        until(lambda: terminal.ask("alternate_on") == "1", terminal.screen)
        terminal.quit()

    def test_text_has_a_table_for_each_refresh(self):
        script = f"{self.program} 30; sleep 0.3"
        text = self.precip("top", "--stdio", "-d", 0.1, "-E", 2, "--", "sh", "-c", script).stdout
        tables = text.split("# Samples:")[1:]
        self.assertGreater(len(tables), 1)
        self.assertEqual(len(re.findall(r"(?m)^ +\d+\.\d\d%", tables[-1])), 2)
        self.assertIn("divide", text)
        self.assertFalse((self.dir / "perf.data").exists())

    def test_text_ends_quietly_with_its_reader(self):
        done = self.sh("sh", "-c", '"$0" top --stdio -d 0.1 -- sleep 100 | head -n 1', PRECIP, timeout=60)
        self.assertNotIn("pipe", done.stderr)

    def test_the_whole_system_includes_our_process(self):
        need_root()
        self.need_kernel_events()
        self.running(self.program, 0)
        text = self.precip("top", "--stdio", "-a", "-F", 500, "--comms", "browsed", "--", "sleep", 0.7).stdout
        self.assertIn("divide", text)

    def test_it_works_where_perf_event_open_is_denied(self):
        done = self.precip_unprivileged("top", "--stdio", "--", self.program, 30, wrapper=(self.sandbox, "EPERM"))
        self.assertIn("divide", done.stdout)
        self.assertIn("tracer", done.stderr)

    def test_errors_reach_a_restored_terminal(self):
        terminal = Terminal(self)
        terminal.type(f"{PRECIP} top -- no-such-program")
        terminal.wait_for("precip: .*no-such-program")
        terminal.assert_restored(1)
        self.refused("top", "-d", 0, "--", "true", naming="-d takes")
