"""The cache of binaries, archives that carry it to another machine, and debuginfod."""
import concurrent.futures
import http.server
import os
import shutil
import stat
import tarfile
import threading
import unittest
from pathlib import Path

from named import hot_line, NamesCase
from support import need_root, NOBODY


class Cache(NamesCase):
    def setUp(self):
        shutil.rmtree(self.dir / "cache", ignore_errors=True)
        self.program = self.spin("spin", "-static", "-gz")
        self.record(self.program, flags=["-g"])

    def entries(self):
        return [path for path in (self.dir / "cache" / "precip").rglob("*") if path.is_file()]

    def script(self, **options):
        return self.precip("script", **options).stdout

    def test_it_is_private(self):
        self.script()
        self.assertTrue(self.entries())
        for path in (self.dir / "cache").rglob("*"):
            self.assertEqual(stat.S_IMODE(path.stat().st_mode) & 0o077, 0, path)

    def test_damaged_entries_are_rebuilt(self):
        expected = self.script(env={"PRECIP_CACHE_LIMIT": "0"})
        self.assertEqual(self.script(), expected)
        derived = {path: path.read_bytes() for path in self.entries() if path.name.startswith("functions")}
        self.assertTrue(derived)
        for damage in (lambda data: data[:len(data) // 2], lambda data: data[:100] + b"\xff" * 50 + data[150:],
                       lambda data: b""):
            for path in self.entries():
                path.write_bytes(damage(path.read_bytes()))
            self.assertEqual(self.script(), expected)
            self.assertEqual({path: path.read_bytes() for path in derived}, derived)

    def test_a_damaged_copy_of_the_code_is_not_used(self):
        kept = self.dir / "cache" / "precip" / self.build_id(self.program) / "elf"
        kept.write_bytes(kept.read_bytes().replace(b"spin\0", b"nips\0"))
        self.program.unlink()
        self.assertRegex(self.top(), "^0x")

    def test_a_large_program_is_kept_too(self):
        (self.dir / "ballast").write_bytes(bytes(40 << 20))
        self.sh("objcopy", "--add-section", "ballast=ballast", self.spin("large", "-DSPIN=large"))
        self.record("sh", "-c", "./large 1000; : >large", flags=["-g"])
        self.assertEqual(self.top(), "large")

    def test_a_program_without_a_build_id_is_copied_once(self):
        program, copies = self.spin("no-id", "-Wl,--build-id=none"), []
        for _ in range(2):
            self.record(program)
            copies.append({path: path.stat().st_ino for path in self.entries() if len(path.parent.name) < 40})
        self.assertTrue(copies[0])
        self.assertEqual(copies[0], copies[1])

    def test_recording_replaces_a_damaged_copy(self):
        kept = self.dir / "cache" / "precip" / self.build_id(self.program) / "elf"
        kept.write_bytes(kept.read_bytes().replace(b"spin\0", b"nips\0"))
        self.record(self.program)
        self.program.unlink()
        self.assertEqual(self.top(), "spin")

    def test_several_precips_at_once(self):
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            outputs = set(pool.map(lambda _: self.script(env=self.fresh_cache()), range(4)))
        self.assertEqual(outputs, {self.script()})

    def test_a_folder_that_cannot_be_written(self):
        expected = self.script()
        (self.dir / "perf.data").chmod(0o644)
        self.assertEqual(self.precip_unprivileged("script", env={"XDG_CACHE_HOME": "/proc/none"}).stdout, expected)

    def test_two_users_with_one_home(self):
        need_root()
        os.chown(self.dir / "cache" / "precip", NOBODY, NOBODY)
        theirs = self.entries()
        self.record(self.spin("mine", "-DSPIN=mine"))
        (self.dir / "mine").unlink()
        self.assertEqual(self.top(), "mine")
        self.assertEqual(self.entries(), theirs)

    def test_the_oldest_go_when_it_is_full(self):
        limit = 3 * self.program.stat().st_size + 4096
        programs = [self.spin(f"spin{i}", "-static", "-gz", f"-DSPIN=spin{i}") for i in range(4)]
        for program in programs:
            self.record(program, env={"PRECIP_CACHE_LIMIT": str(limit)})
        self.assertLessEqual(sum(path.stat().st_size for path in self.entries()), limit)
        kept = {path.parent.name for path in self.entries()}
        self.assertEqual([self.build_id(program) in kept for program in (programs[0], programs[3])], [False, True])


class Archive(NamesCase):
    def setUp(self):
        self.elsewhere = self.dir / self.id().rsplit(".")[-1]
        self.elsewhere.mkdir()
        self.there = {"cwd": self.elsewhere, "env": self.fresh_cache()}

    def test_the_other_machine_reads_the_same(self):
        program, unidentified = self.spin("spin"), self.spin("no-id", "-DSPIN=no_id", "-Wl,--build-id=none")
        self.sh("objcopy", "--only-keep-debug", program, "spin.debug")
        self.sh("objcopy", "--strip-all", "--add-gnu-debuglink=spin.debug", program)
        self.compile("names/jit.c")
        log = Path(self.record("sh", "-c", "./spin; ./no-id; ./jit map", flags=["-g"]).stdout.strip())
        for path in program, unidentified, self.dir / "spin.debug", self.dir / "jit", log:
            path.unlink()
        expected = self.precip("script").stdout
        for name in "churn", "spin", "no_id", "second one":
            self.assertIn(f" {name}", expected)
        self.precip("archive")
        with tarfile.open(self.dir / "perf.data.tar.gz") as archive:
            self.assertEqual(archive.extractfile("perf.data").read(), (self.dir / "perf.data").read_bytes())
        self.precip("archive", "--unpack", self.dir / "perf.data.tar.gz", **self.there)
        self.assertEqual(self.precip("script", **self.there).stdout, expected)

    def test_through_a_pipe(self):
        self.record(self.spin("spin"))
        (self.dir / "spin").unlink()
        packed = self.precip("archive", "--no-debug", "-o", "-", text=False).stdout
        self.precip("archive", "--unpack", "-", input=packed, text=False, **self.there)
        self.assertEqual(self.top(**self.there), "spin")

    def test_nothing_is_lost_to_a_bad_archive_or_a_mistake(self):
        self.record(self.spin("spin"))
        self.refused("archive", "-o", "perf.data", naming="perf.data")
        self.precip("archive", "--no-debug", "-o", "whole.tar.gz")
        self.refused("archive", "--unpack", "whole.tar.gz", naming="perf.data exists")
        whole = (self.dir / "whole.tar.gz").read_bytes()
        for name, content in ("cut", whole[:len(whole) // 2]), ("tail", whole[:-4]), ("text", b"hello\n"):
            (self.dir / name).write_bytes(content)
            self.refused("archive", "--unpack", self.dir / name, naming="damaged", **self.there)
        self.refused("archive", "--unpack", self.dir / "whole.tar.gz", naming="PRECIP_CACHE_LIMIT", cwd=self.elsewhere,
                     env={"PRECIP_CACHE_LIMIT": "1K"})
        self.assertEqual(list(self.elsewhere.iterdir()), [])

    def test_members_cannot_leave_their_folders(self):
        (self.dir / "content").write_text("x")
        for names in ["../escaped"], ["perf.data", "cache/../../escaped"], ["perf.data", "cache/00/../../escaped"]:
            with tarfile.open(self.dir / "odd.tar.gz", "w:gz", format=tarfile.USTAR_FORMAT) as archive:
                for name in names:
                    archive.add(self.dir / "content", name)
            self.refused("archive", "--unpack", self.dir / "odd.tar.gz", naming="damaged", **self.there)
        self.assertEqual(list(self.dir.rglob("escaped")), [])


class Debuginfod(NamesCase):
    def serve(self, files, asked):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                asked.append(self.path)
                self.send_response(200 if self.path in files else 404)
                self.send_header("Content-Length", str(len(files.get(self.path, b""))))
                self.end_headers()
                self.wfile.write(files.get(self.path, b""))

            def log_message(self, *args):
                pass

        server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1"}

    def test_files_come_from_the_server_that_the_user_names(self):
        program = self.spin("spin")
        self.sh("objcopy", "--only-keep-debug", program, "served.dbg")
        self.sh("strip", program)
        prefix, asked = f"/buildid/{self.build_id(program)}", []
        server = self.serve({f"{prefix}/debuginfo": (self.dir / "served.dbg").read_bytes(),
                             f"{prefix}/executable": program.read_bytes()}, asked)
        self.record(program, env=server)
        self.assertRegex(self.top(), "^sub_")
        self.assertEqual(asked, [])
        program.unlink()
        env = {**server, **self.fresh_cache()}
        if "is not installed" in self.precip("report", "--stdio", env=env).stderr:
            raise unittest.SkipTest("libdebuginfod is not installed")
        self.assertEqual(self.top(env=env), "spin")
        self.assertEqual(os.path.basename(self.top("srcline", env=env))[:7], hot_line("spin.c")[:7])
        self.assertIn(f"{prefix}/executable", asked)
