"""The HTML export, by clicks in a real browser."""
from browsed import NASTY_SOURCE, NASTY_SYMBOL, NASTY_THREAD, BrowsedCase, shown
from browser import Browser
from tmux import until

NAMES = "#functions tbody td:nth-child(4)"


class Page(BrowsedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.precip("export", "--format", "html", "-o", "page.html")
        cls.browser = Browser(cls)

    def setUp(self):
        self.browser.open(self.dir / "page.html")

    def tearDown(self):
        self.assertEqual(self.browser.problems(), [])

    def test_it_asks_for_nothing_but_itself(self):
        self.browser.click(".frame", "divide")
        asked = {url for url in self.browser.requests() if not url.startswith("data:")}
        self.assertEqual(asked, {(self.dir / "page.html").as_uri()})

    def test_table_and_trust_agree_with_the_report(self):
        rows = self.json("report", "-s", "symbol")["events"][0]["rows"][:3]
        self.assertEqual(self.browser.texts(NAMES)[:3], [row["symbol"] for row in rows])
        for text, row in zip(self.browser.texts("#functions tbody td:first-child"), rows):
            self.assertAlmostEqual(float(text.rstrip("%")), row["percent"], delta=0.011)
        self.browser.find("#trust li", "traced")

    def test_table_sorts_by_its_headings(self):
        self.browser.click("th", "Function")
        names = [name.removesuffix(" (inlined)") for name in self.browser.texts(NAMES)]
        self.assertEqual(names, sorted(names))
        self.browser.click("th", "Function")
        self.assertEqual(self.browser.texts(NAMES)[0], "計算する")
        self.browser.click("th", "Total")
        self.assertLess(self.browser.texts(NAMES).index("one_round"), self.browser.texts(NAMES).index("divide"))

    def test_flame_graph_has_the_shares_and_zooms(self):
        whole = self.browser.width("#flame")
        percent = self.json("report", "-S", "divide")["events"][0]["rows"][0]["percent"]
        self.assertAlmostEqual(100 * self.browser.width(".frame", "divide") / whole, percent, delta=1)
        self.browser.click(".frame", "divide")
        self.assertAlmostEqual(self.browser.width(".frame", "divide"), self.browser.width("#flame"), delta=1)
        self.assertNotIn("chase", self.browser.texts(".frame"))
        self.assertIn("one_round", self.browser.texts(".frame.above"))
        self.browser.click("#flame-reset")
        self.assertLess(self.browser.width(".frame", "divide"), 0.99 * whole)

    def test_search_marks_frames_and_narrows_the_table(self):
        self.browser.type("#search", "DIVID")
        self.assertEqual(self.browser.texts(".frame.match"), ["divide"])
        self.assertEqual(self.browser.texts(NAMES), ["divide"])
        self.assertEqual(self.browser.texts("#flame-status"), [self.browser.texts("#functions td")[1] + " matched"])

    def test_code_has_source_heat_and_jumps(self):
        self.browser.click(NAMES, "divide")
        self.browser.find("#code .source", "the slow line")
        self.assertRegex(self.browser.texts(".insn.chosen")[0], r"\d%.*div")
        listing = self.json("annotate", "-s", "divide")["functions"][0]["instructions"]
        jump = next(insn for insn in listing if "target" in insn)
        self.assertTrue(self.browser.texts("#code svg path"))
        self.browser.click("#code .link", jump["text"])
        self.browser.find(".insn.chosen", jump["target"][2:])

    def test_a_long_listing_opens_on_its_hottest_instruction(self):
        self.browser.click(NAMES, "strlen")
        row, pane = (self.browser.evaluate("arguments[0].getBoundingClientRect()", self.browser.find(selector))
                     for selector in (".insn.chosen", "#code-panel"))
        self.assertTrue(pane["top"] < row["top"] < pane["bottom"], (row, pane))
        self.browser.evaluate("byId('code-scroll').scrollTo(0, 1e9)")
        until(lambda: self.browser.texts("#code > div:last-of-type .insn"), lambda: "the last rows never appear")

    def test_hot_field_stands_on_its_layout(self):
        self.browser.find("#fields h3", "struct link")
        rows = self.browser.texts("#fields article:first-child tbody tr")
        self.assertRegex("\n".join(rows), r"(?s)tag.*\(hole\).*weight.*padding.*cache line 1.*%728next.*browsed\.c:\d+")
        self.browser.click(NAMES, "chase")
        self.browser.find(".insn.chosen .field", "struct link.next")

    def test_theme_switches(self):
        colour = "getComputedStyle(document.body).backgroundColor"
        before = self.browser.evaluate(colour)
        self.browser.click("#theme")
        self.assertNotEqual(self.browser.evaluate(colour), before)

    def test_hostile_text_stays_text(self):
        self.precip("export", "-i", self.record_nasty(), "-o", "nasty.html")
        self.browser.open(self.dir / "nasty.html")
        self.browser.click(NAMES, shown(NASTY_SYMBOL))
        self.browser.find("#code .source", shown(NASTY_SOURCE))
        self.browser.find("#code .source", "nasty é.c")
        self.browser.find(".frame", shown(NASTY_THREAD))
        self.assertEqual(self.browser.texts("[onclick]"), [])

    def test_recording_without_samples(self):
        self.precip("record", "-e", "cpu-clock:u", "-c", 10**12, "-o", "empty.data", "true")
        self.precip("export", "-i", "empty.data", "-o", "empty.html")
        self.browser.open(self.dir / "empty.html")
        self.browser.find("#summary", "0 samples")

    def test_recording_without_stacks_and_code(self):
        program = self.compile("browsed.c", "-Wl,--build-id=none", name="gone")
        self.precip("record", "-e", "cpu-clock:u", "-o", "flat.data", "--", program, 5)
        program.unlink()
        self.precip("export", "-i", "flat.data", "-o", "flat.html", env={"XDG_CACHE_HOME": str(self.dir / "empty")})
        self.browser.open(self.dir / "flat.html")
        self.browser.click("#functions tbody tr", "gone")
        self.browser.find("#code-status", str(program))
