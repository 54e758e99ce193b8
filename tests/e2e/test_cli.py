"""Help, man pages, completions and the pager."""
import os
import pty
import re
import signal
import subprocess

from support import Case, need, PRECIP


class Cli(Case):
    def commands(self):
        listing = self.precip("--help").stdout.split("Commands:")[1].split("Examples:")[0]
        return re.findall(r"^  (\w+) ", listing, re.M)

    def test_every_option_is_in_the_help_the_manual_and_the_completions_once(self):
        self.assertLessEqual({"run", "record", "stat", "top", "list", "report", "annotate", "script", "diff", "evlist",
                              "inject", "export", "doctor"}, set(self.commands()))
        fish = self.precip("help", "--completion", "fish").stdout
        for command in self.commands():
            text = self.precip(command, "--help").stdout
            self.assertIn(f"precip {command}", text.split("Examples:")[1])
            words = re.findall(r"^  (?:-\w, |    )--(?:\[no-\])?([\w-]+)", text, re.M)
            letters = re.findall(r"^  -(\w)", text, re.M)
            self.assertEqual(len(words + letters), len(set(words + letters)), command)
            manual = self.precip("help", "--man", command).stdout.replace("\\-", "-")
            for word in words:
                self.assertIn(word, manual)
                self.assertIn(f"from {command}' -l {word} ", fish)

    def test_man_pages_render(self):
        need("man")
        for command in [[], ["report"], ["record"]]:
            done = self.sh("man", "--warnings", "-l", "-", input=self.precip("help", "--man", *command).stdout)
            self.assertIn("EXAMPLES", done.stdout)
            self.assertEqual(done.stderr, "")

    def test_bash_completes(self):
        def complete(*words):
            script = ('source <("$0" help --completion bash); COMP_WORDS=(precip "$@"); COMP_CWORD=$#; '
                      '_precip; echo "${COMPREPLY[@]}"')
            return self.sh("bash", "-c", script, PRECIP, *words).stdout.split()
        self.assertEqual(complete("re"), ["record", "report"])
        self.assertEqual(complete("report", "--no-ch"), ["--no-children"])
        self.assertEqual(complete("export", "--format", "f"), ["folded", "firefox"])

    def test_fish_completes(self):
        need("fish")
        script = self.precip("help", "--completion", "fish").stdout + "complete -C 'precip report --no-ch'"
        self.assertEqual(self.sh("fish", "-N", input=script).stdout.split()[0], "--no-children")

    def test_zsh_accepts_its_completions(self):
        need("zsh")
        script = 'words=(precip report); CURRENT=3; _arguments() { print -l -- "$@" }\n'
        done = self.sh("zsh", "-f", input=script + self.precip("help", "--completion", "zsh").stdout)
        self.assertIn("*--sort=[", done.stdout)

    def test_mistakes_are_named(self):
        self.refused("reprot", naming="did you mean 'report'")
        self.refused("report", "--stido", naming="did you mean --stdio")
        self.refused("report", "-s", naming="-s needs a value")
        self.refused("report", "--percent-limit", "lots", naming="--percent-limit takes a number")
        self.refused("report", "--skid=maybe", naming="on|off")
        self.refused("report", "perf.data", naming="takes only options")

    def test_a_name_may_be_shortened_but_not_to_another_option(self):
        self.refused("report", "--no-child", "--dso=libc.so.6", "-i", "absent.data", naming="absent.data")
        self.refused("report", "--source", "--stdio", naming="no option --source")
        self.refused("report", "--source", naming="no option --source")
        self.refused("diff", "-c", "delta", naming="no option -c")

    def test_perfs_options_are_ours_or_refused_by_name(self):
        for command in ("report", "annotate", "script", "diff", "top", "record", "stat"):
            usage = self.perf(command, "-h", status=None)
            listed = re.findall(r"--(?:\[no-\])?([\w-]+)", self.precip(command, "--help").stdout)
            for name in set(re.findall(r"^ +(?:-\w, )?--([\w-]+)", usage.stdout + usage.stderr, re.M)):
                if name not in listed and name.removeprefix("no-") not in listed:
                    with self.subTest(command=command, name=name):
                        self.refused(command, f"--{name}", "--help", naming=f"no option --{name}")

    def test_ctrl_c_waits_for_the_pager(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        pager = "cat >/dev/null; kill -INT $PPID; sleep 0.3; touch left"
        done = subprocess.run([PRECIP, "--help"], stdout=theirs, cwd=self.dir,
                              env={**self.env, "PAGER": pager, "TERM": "xterm"})
        self.assertEqual((done.returncode, (self.dir / "left").exists()), (-signal.SIGINT, True))

    def test_only_a_terminal_gets_the_pager(self):
        env = {"PAGER": "cat >paged", "TERM": "xterm"}
        self.precip("--help", env=env)
        self.assertFalse((self.dir / "paged").exists())
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        subprocess.run([PRECIP, "--help"], stdout=theirs, cwd=self.dir, env={**self.env, **env}, check=True)
        self.assertIn("Commands:", (self.dir / "paged").read_text())
