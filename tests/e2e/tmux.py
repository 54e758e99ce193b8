"""A terminal for tests: a shell in a tmux server of its own, driven by keys and read from the screen."""
import os
import re
import shlex
import tempfile
import time
from pathlib import Path

from support import PRECIP, need

PROMPT = "ready>"
PATIENCE_SECONDS = 60


def until(condition, describe):
    """Returns the first true value of `condition`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(describe())
        time.sleep(0.03)
    return value


class Terminal:
    def __init__(self, case, columns=120, rows=30):
        need("tmux", "bash")
        self.case = case
        self.folder = Path(tempfile.mkdtemp(dir=case.dir))
        self.tmux("-f", os.devnull, "new-session", "-d", "-x", columns, "-y", rows,
                  "env", "-u", "NO_COLOR", "TERM=screen", f"PS1={PROMPT} ", "bash", "--norc", "--noediting")
        case.addCleanup(self.tmux, "kill-server")
        self.wait_for(PROMPT)
        self.type(f"stty -g > {shlex.quote(str(self.folder / 'modes'))}; clear; echo before")
        self.wait_for(r"\Abefore\n")

    def tmux(self, *args):
        return self.case.sh("tmux", "-u", "-S", self.folder / "socket", *args, env={"TMUX": ""}).stdout

    def ask(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def press(self, *keys):
        """Keys go by tmux's names."""
        self.tmux("send-keys", "--", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)
        self.press("Enter")

    def start(self, *args, wrapper=()):
        self.type(shlex.join(str(word) for word in (*wrapper, PRECIP, *args)))
        until(lambda: self.ask("alternate_on") == "1", self.screen)

    def pid(self):
        """Of the program that the shell runs."""
        return int(self.case.sh("pgrep", "-P", self.ask("pane_pid")).stdout)

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def selected(self):
        """The last row in reverse video, which is a menu's choice while one is open."""
        rows = re.findall(r"\x1b\[(?:\d+;)*7(?:;\d+)*m(.*)", self.screen("-e"))
        return re.sub(r"\x1b\[[\d;]*m", "", rows[-1]) if rows else ""

    def wait_for(self, pattern):
        return until(lambda: re.search(pattern, self.screen(), re.M), lambda: f"no {pattern!r} in\n{self.screen()}")

    def wait_for_no(self, pattern):
        until(lambda: not re.search(pattern, self.screen(), re.M), lambda: f"{pattern!r} stays in\n{self.screen()}")

    def wait_for_selected(self, pattern):
        return until(lambda: re.search(pattern, self.selected()),
                     lambda: f"{self.selected()!r} is selected, not {pattern!r}, in\n{self.screen()}")

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def assert_restored(self, status=0):
        """Waits for the shell, and checks the screen, the cursor, the modes and the program's status."""
        until(lambda: self.ask("alternate_on") == "0", self.screen)
        self.wait_for(PROMPT + r"\s*\Z")
        self.case.assertEqual((self.ask("cursor_flag"), self.ask("keypad_cursor_flag")), ("1", "0"))
        self.type(f"echo status $? $(stty -g | cmp - {shlex.quote(str(self.folder / 'modes'))} && echo same) end")
        found = self.wait_for(r"^status (\d+) (.*)end\n" + PROMPT + r"\s*\Z")
        self.case.assertEqual(found.groups(), (str(status), "same "), self.screen())

    def quit(self):
        self.press("Q")
        self.assert_restored()
