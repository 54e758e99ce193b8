"""Kernels and modules, and recordings from other machines, which this machine's files must not name."""
import collections
import os
import re
import resource
import struct
import unittest
from pathlib import Path

from named import NamesCase
from support import need_root

KERNEL, USER, HAS_BUILD_ID = 1, 2, 1 << 14
LINKED, LOADED, MODULE, BPF = 0xffffffff81000000, 0xffffffff9a200000, 0xffffffffc0100000, 0xffffffffc0800000


def padded(text):
    return text.encode().ljust(len(text.encode()) // 8 * 8 + 8, b"\0")


def record(kind, misc, body):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def mapping(mode, start, length, offset, path, build_id=""):
    identity = struct.pack("<B3x20s", len(build_id) // 2, bytes.fromhex(build_id))
    body = struct.pack("<iiQQQ", *[-1 if mode == KERNEL else 7] * 2, start, length, offset) + identity
    return record(10, mode | HAS_BUILD_ID * bool(build_id), body + struct.pack("<II", 5, 2) + padded(str(path)))


def kernel(start=LOADED, build_id=""):
    return mapping(KERNEL, start, 0x1000000, start, "[kernel.kallsyms]_text", build_id)


def sample(ip):
    return record(9, KERNEL if ip >> 63 else USER, struct.pack("<Qii", ip, 7, 7))


class OtherMachine(NamesCase):
    def write(self, *records):
        """A recording of cpu-clock, with the features hostname and os release."""
        data = b"".join(records)
        attr = struct.pack("<IIQQQ", 1, 128, 0, 1000, 3).ljust(128 + 16, b"\0")
        texts = [struct.pack("<I64s", 64, text) for text in (b"elsewhere", b"5.0.0-other")]
        end = 104 + len(attr) + len(data)
        header = struct.pack("<8s9Q24x", b"PERFILE2", 104, len(attr), 104, len(attr), 104 + len(attr), len(data), 0, 0,
                             1 << 3 | 1 << 4)
        sections = struct.pack("<4Q", end + 32, 68, end + 100, 68)
        (self.dir / "perf.data").write_bytes(header + attr + data + sections + b"".join(texts))

    def names(self, *args, **options):
        lines = self.precip("script", "--skid=off", "-F", "ip,sym,dso", *args, **options).stdout.splitlines()
        return [" ".join(line.split()[1:]) for line in lines]

    def address(self, path, name):
        return int(re.search(rf"^(\w+) . {name}$", self.sh("nm", path).stdout, re.M).group(1), 16)

    def vmlinux(self, name, *flags):
        return self.compile("names/bare.c", "-nostdlib", "-static", "-fpie", "-Wl,-e,main,--build-id",
                            f"-Wl,-Ttext-segment={LINKED:#x},--defsym=_text={LINKED:#x}", *flags, name=name)

    def test_kallsyms_of_another_boot_with_modules_and_bpf(self):
        (self.dir / "kallsyms").write_text(
            f"{LINKED:x} T _text\n{LINKED + 0x100:x} t alias\n{LINKED + 0x100:x} T schedule\n"
            f"{LINKED + 0x200:x} T vfs_read\n{MODULE + 0x40:x} t snd_open\t[snd_pcm]\n", newline="\r\n")
        program = record(17, KERNEL, struct.pack("<QIHH", BPF, 0x80, 1, 0) + padded("bpf_prog_1234_filter"))
        self.write(kernel(), mapping(KERNEL, MODULE, 0x4000, 0, "/lib/modules/5.0.0-other/snd-pcm.ko.xz"), program,
                   *map(sample, [LOADED + 0x1ff, LOADED + 0x200, MODULE + 0x50, BPF + 0x7f]))
        self.assertEqual([name.split()[0] for name in self.names("--kallsyms", "kallsyms")],
                         ["schedule", "vfs_read", "snd_open", "bpf_prog_1234_filter"])
        self.assertEqual(set(self.shares("dso")), {"[kernel.kallsyms]", "[snd_pcm]", "bpf_prog_1234_filter"})
        self.precip("archive", "--kallsyms", "kallsyms")
        self.precip("archive", "--unpack", "-f", env=self.fresh_cache())
        self.assertEqual(self.names(env=self.fresh_cache()), self.names("--kallsyms", "kallsyms"))

    def test_vmlinux_gives_names_lines_and_code(self):
        vmlinux = self.vmlinux("vmlinux")
        self.write(kernel(build_id=self.build_id(vmlinux)),
                   sample(self.address(vmlinux, "near_spin") - LINKED + LOADED))
        self.assertEqual(self.names("--vmlinux", vmlinux), ["near_spin ([kernel.kallsyms])"])
        self.assertIn("bare.c:", self.top("srcline", "--vmlinux", vmlinux))
        listing = self.json("annotate", "--vmlinux", vmlinux, "-s", "near_spin")["functions"][0]["instructions"]
        self.assertIn("ret", [insn["text"].strip() for insn in listing])
        done = self.precip("script", "--vmlinux", self.vmlinux("rebuilt", "-O1"))
        self.assertNotIn("spin", done.stdout)
        self.assertIn("not the build that was recorded", done.stderr)

    def test_module_file_under_symfs(self):
        (self.dir / "root/lib").mkdir(parents=True)
        module = self.compile("names/bare.c", "-c", name="root/lib/demo.ko")
        self.write(mapping(KERNEL, MODULE, 0x4000, 0, "/lib/demo.ko"),
                   sample(MODULE + self.address(module, "near_spin") + 4))
        self.assertEqual(self.top("symbol", "--symfs", "root"), "near_spin")

    def test_this_machines_kernel_vdso_and_libraries_are_not_used(self):
        text = int(re.search(r"^(\w+) . _s?text$", Path("/proc/kallsyms").read_text(), re.M).group(1), 16) or LINKED
        libc = next(line.split() for line in Path("/proc/self/maps").read_text().splitlines()
                    if "/libc." in line and "r-xp" in line)
        for build_id in "", "ab" * 20:
            self.write(kernel(text, build_id), mapping(USER, 1 << 40, 0x2000, 0, "[vdso]", build_id),
                       mapping(USER, 1 << 41, 0x100000, int(libc[2], 16), libc[5], build_id),
                       *(sample(base + offset) for base in (text, 1 << 40, 1 << 41) for offset in range(0, 0x2000, 64)))
            self.assertEqual({name.split()[0] for name in self.names()}, {"[unknown]"})
        self.write(mapping(USER, 1 << 41, 0x100000, int(libc[2], 16), libc[5]), sample((1 << 41) + 0x50000))
        self.assertNotIn("[unknown]", self.names("--symfs", "/")[0])

    def test_a_thousand_binaries_with_few_descriptors(self):
        library = self.compile("names/bare.c", "-shared", "-fPIC", "-nostdlib", "-Wl,-z,noseparate-code")
        offset, records = self.address(library, "near_spin"), []
        for i in range(1, 1001):
            os.link(library, self.dir / f"lib{i}.so")
            records += mapping(USER, i << 20, 0x1000, 0, self.dir / f"lib{i}.so"), sample((i << 20) + offset)
        self.write(*records)
        names = self.names(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
        self.assertEqual([name.split()[0] for name in names], ["near_spin"] * 1000)


class RunningKernel(NamesCase):
    def test_names_agree_with_perf(self):
        need_root()
        if not int(Path("/proc/kallsyms").read_text().splitlines()[-1].split()[0], 16):
            raise unittest.SkipTest("the kernel hides its addresses")
        self.perf("record", "-o", "perf.data", "-N", "-e", "cpu-clock:k", "dd", "if=/dev/zero", "of=/dev/null",
                  "bs=512", "count=300000")
        lines = self.perf("script", "-F", "ip,sym").stdout.splitlines()
        theirs = collections.Counter(line.split()[1] for line in lines)
        for _ in "cold", "warm":
            lines = self.precip("script", "--skid=off", "-F", "ip,sym").stdout.splitlines()
            ours = collections.Counter(line.split()[1] for line in lines)
            # With a vmlinux installed, perf and precip may know different labels in the entry code.
            self.assertGreater(sum((ours & theirs).values()), 0.9 * len(lines))
