"""The terminal UI, by keys and by what the screen shows."""
import os
import random
import re
import signal

from browsed import NASTY_SOURCE, NASTY_SYMBOL, NASTY_THREAD, BrowsedCase, shown
from tmux import Terminal, until

DIVISION = r"\b[isu]?div\b"
FOREGROUND_OR_BACKGROUND = r"\x1b\[(\d+;)*[34][0-8]"


class Browsing(BrowsedCase):
    def open(self, *args, **size):
        terminal = Terminal(self, **size)
        terminal.start(*args)
        terminal.wait_for("q quit")
        return terminal

    def choose(self, terminal, label):
        """Moves down the open menu to an item, and takes it."""
        terminal.wait_for(label)
        items = re.findall(r"│ ([^│]*)│", terminal.screen())
        terminal.press(*["Down"] * [label in item for item in items].index(True), "Enter")

    def test_table_shows_the_figures_of_the_report_and_its_trust(self):
        terminal = self.open("report", "--no-children")
        for row in self.json("report")["events"][0]["rows"][:3]:
            figure = terminal.wait_for(rf"([\d.]+)%.* {row['symbol']}$")[1]
            self.assertAlmostEqual(float(figure), row["percent"], delta=0.011)
        terminal.press("i")
        terminal.wait_for("How far to trust")
        terminal.wait_for("traced")
        terminal.press("q")
        terminal.wait_for("Overhead")
        terminal.press("q")
        terminal.assert_restored()
        terminal.wait_for("^before$")

    def test_search_narrows_the_rows_as_it_is_typed(self):
        terminal = self.open("report")
        terminal.press("/", "C", "h", "a")
        terminal.wait_for_no("divide")
        terminal.wait_for_selected("chase")
        terminal.press("x")
        terminal.wait_for("No row matches")
        terminal.press("Enter", "a", "+", "e", "E", "C", "c", "t", "d", "Enter", "End", "Left")
        terminal.wait_for("divide")
        terminal.press("/")
        terminal.type("算す")
        terminal.wait_for_selected("計算する")
        terminal.quit()

    def test_rows_expand_to_callees_and_callers(self):
        terminal = self.open("report")
        terminal.press("/")
        terminal.type("one_round")
        terminal.press("+")
        terminal.wait_for(r"├▸ divide$")
        terminal.wait_for(r"▸ chase$")
        terminal.press("c")
        terminal.wait_for(r"└◂ main$")
        terminal.wait_for_no("divide")
        terminal.press("C")
        terminal.wait_for_no("◂")
        terminal.press("e")
        terminal.wait_for(r"◂ _start$")
        terminal.press("Down", "a")
        terminal.wait_for(r"\A main ")
        terminal.press("Left", "Left", "/")
        terminal.type("__libc_start_main")
        terminal.press("a")
        terminal.wait_for_selected(r"\b(call|bl)\b")
        terminal.quit()

    def test_expanding_all_reaches_rows_that_were_out_of_sight(self):
        terminal = self.open("report")
        terminal.press("E")
        terminal.wait_for("▸")
        terminal.press("/")
        terminal.type("one_round")
        terminal.wait_for(r"├▸ divide$")
        terminal.press("C")
        terminal.wait_for_no("▸")
        terminal.quit()

    def test_fields_choose_the_columns(self):
        terminal = Terminal(self)
        terminal.start("report", "-F", "overhead,period,symbol")
        terminal.wait_for(r"Overhead +Period +Symbol")
        terminal.quit()

    def test_sorting_changes_the_order_and_the_keys(self):
        terminal = self.open("report")
        terminal.press("s")
        self.choose(terminal, "Order by own share")
        terminal.wait_for_selected(self.json("report")["events"][0]["rows"][0]["symbol"])
        terminal.press("s")
        self.choose(terminal, "Group by dso")
        terminal.wait_for_no("Symbol|divide")
        terminal.wait_for("libc")
        terminal.press("s")
        self.choose(terminal, "Group by other")
        terminal.type("symbul")
        terminal.wait_for("did you mean")
        terminal.quit()

    def test_zooming_to_a_thread_and_a_binary_and_out(self):
        terminal = self.open("report", "--no-children")
        terminal.press("/")
        terminal.type("計算")
        terminal.press("t", "Left")
        terminal.wait_for(r"thread aside \d+")
        terminal.wait_for_no("divide|/計算")
        terminal.press("Left")
        terminal.wait_for("divide")
        terminal.press("/")
        terminal.type("libc")
        terminal.press("Enter")
        self.choose(terminal, "Zoom into libc")
        terminal.press("Left")
        terminal.wait_for_no("divide|/libc")
        terminal.wait_for("only libc")
        terminal.press("d")
        terminal.wait_for("divide")
        terminal.quit()

    def test_listing_opens_on_the_slow_instruction_and_raw_figures_differ(self):
        terminal = self.open("report", "--no-children", "-S", "divide")
        terminal.press("Enter", "Enter")
        terminal.wait_for("the slow line")
        terminal.wait_for_selected(DIVISION)
        terminal.press("Home")
        terminal.wait_for_selected(r"browsed\.c:\d+")
        terminal.press("H")
        terminal.wait_for_selected(DIVISION)
        terminal.press("s")
        terminal.wait_for_no("the slow line")
        terminal.press("r", "H")
        terminal.wait_for(r"raw · .*\n.*\n +Raw +Blamed")
        terminal.wait_for_selected(rf"^(?!.*{DIVISION}).*[0-9a-f]: ")
        terminal.press("q")
        terminal.wait_for("Overhead")
        terminal.quit()

    def test_jumps_and_calls_are_followed_and_retraced(self):
        listing = self.json("annotate", "-s", "divide")["functions"][0]["instructions"]
        jump = next(insn for insn in listing if int(insn.get("target", insn["address"]), 16) < int(insn["address"], 16))
        terminal = self.open("annotate", "divide")
        terminal.press("/")
        terminal.type(jump["address"][2:] + ":")
        terminal.press("Enter")
        terminal.wait_for_selected(jump["target"][2:] + ":")
        terminal.press("Left")
        terminal.wait_for_selected(jump["address"][2:] + ":")
        terminal.press("Left", "/")
        terminal.type("chase")
        terminal.wait_for_selected("chase")
        terminal.quit()

        terminal = self.open("report", "-S", "one_round")
        terminal.press("a", "/")
        terminal.type("<chase>")
        terminal.press("Enter")
        terminal.wait_for(r"link = link->next")
        terminal.press("Left")
        terminal.wait_for_selected("<chase>")
        terminal.quit()

    def test_an_instruction_leads_to_its_struct(self):
        terminal = self.open("annotate", "chase")
        terminal.wait_for_selected(r"struct link\.next")
        terminal.press("T")
        terminal.wait_for(r"\d.* 72 .*next")
        terminal.wait_for("padding")
        terminal.press("Left", "Left", "T")
        terminal.wait_for(r"(?s)Hot fields.*struct link")
        terminal.quit()

    def test_events_are_switched(self):
        self.precip("record", "-e", "cpu-clock:u,page-faults:u", "-o", "two.data", "--", self.program, 5)
        terminal = self.open("report", "-i", "two.data")
        terminal.wait_for(r"cpu-clock:u \(1/2\)")
        terminal.press("Tab")
        terminal.wait_for(r"page-faults:u \(2/2\)")
        terminal.wait_for_no("divide")
        terminal.press("+")
        terminal.wait_for("record with -g")
        terminal.quit()

    def test_help_lists_the_keys_of_the_page(self):
        terminal = self.open("report", rows=50)
        terminal.press("?")
        terminal.wait_for(r"^ d +zoom into the row's binary")
        terminal.press("q", "/")
        terminal.type("divide")
        terminal.press("a", "?")
        terminal.wait_for(r"^ H +go to the hottest")
        terminal.wait_for_no("binary")
        terminal.quit()

    def test_resizing_keeps_columns_straight_and_survives_a_tiny_screen(self):
        terminal = self.open("report", "--no-children", "-s", "symbol,dso", columns=80, rows=24)
        narrow, wide = (terminal.wait_for(rf"^.*{name} +(?=browsed)")[0] for name in ("divide", "計算する"))
        self.assertEqual(len(narrow), len(wide) + len("計算する"))
        terminal.resize(3, 2)
        terminal.press("Enter", "Enter", "?", "q", "q", "+")
        terminal.wait_for_no("Overhead")
        terminal.resize(150, 40)
        until(lambda: "q quit" in terminal.screen().splitlines()[39], terminal.screen)
        terminal.wait_for("█")
        terminal.quit()

    def test_random_keys_do_no_harm(self):
        keys = [*"a+eEC/scmtdkFLnTrvi?HNjoltpbgG 5x", *["Down", "Enter", "Left"] * 4, "Up", "NPage", "PPage", "Tab"]
        for args in (["report"], ["annotate"], ["top", "-g", "-d", 0.1, "--", self.program, 0]):
            terminal = self.open(*args, columns=60, rows=12)
            chooser = random.Random(args[0])
            for _ in range(40):
                terminal.press(*chooser.choices(keys, k=25))
            terminal.press("Enter", "Enter", "Enter", "Left", "Left")
            terminal.quit()

    def test_no_color_is_obeyed(self):
        terminal = self.open("report")
        self.assertRegex(terminal.screen("-e"), FOREGROUND_OR_BACKGROUND)
        terminal.quit()
        terminal.start("report", wrapper=("env", "NO_COLOR=1"))
        terminal.wait_for("q quit")
        self.assertNotRegex(terminal.screen("-e"), FOREGROUND_OR_BACKGROUND)
        terminal.quit()

    def test_signals_restore_the_terminal(self):
        terminal = Terminal(self)
        terminal.type("ulimit -c 0")
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGABRT):
            with self.subTest(number):
                terminal.start("report")
                terminal.wait_for("q quit")
                os.kill(terminal.pid(), number)
                terminal.assert_restored(128 + number)

    def test_suspending_restores_the_terminal_and_resuming_redraws(self):
        terminal = self.open("report")
        terminal.press("C-z")
        terminal.assert_restored(128 + signal.SIGTSTP)
        terminal.type("fg")
        terminal.wait_for("divide")
        terminal.quit()

    def test_hostile_text_stays_text(self):
        terminal = self.open("report", "--no-children", "-i", self.record_nasty(), columns=200)
        terminal.wait_for(re.escape(shown(NASTY_SYMBOL)))
        terminal.wait_for(re.escape(shown(NASTY_THREAD)))
        terminal.press("/")
        terminal.type("onclick")
        terminal.press("a")
        terminal.wait_for(re.escape(shown(NASTY_SOURCE)))
        self.assertNotEqual(terminal.ask("pane_title"), "title")
        terminal.quit()

    def test_without_a_terminal_it_is_refused(self):
        self.refused("annotate", "--tui", naming="--stdio")
