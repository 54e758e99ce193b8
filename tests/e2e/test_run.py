"""run, on the bundled example."""
from support import Case, need_arch, ROOT


class Run(Case):
    def test_names_the_line_the_instruction_and_the_field(self):
        need_arch("x86_64")
        done = self.precip("run", "--", self.compile(ROOT / "examples/demo/orders.c"))
        self.assertRegex(done.stdout, r"^turnover \S+ fees \S+\n$")
        self.assertRegex(done.stderr, r"match_orders .*← main\n.*orders.c:\d+ .*limit.price;\n.*mov .*limit.price\n")
        self.assertRegex(done.stderr, r"split_fees .*\n.*amount / parties.*\n.*idiv ")
        self.assertIn("Blame: ", done.stderr)
        self.assertLess(len(done.stderr.splitlines()), 40)

    def test_passes_the_status_on(self):
        done = self.precip("run", "-o", "brief.data", "--", "sh", "-c", "echo out; exit 7", status=7)
        self.assertEqual(done.stdout, "out\n")
        self.assertIn("raise -F", done.stderr)
        self.refused("run", "--", "./absent", naming="absent")
