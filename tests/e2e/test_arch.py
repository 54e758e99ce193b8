"""The decoders, against binutils and LLVM over whole C libraries."""
import json
import re
import unittest
from pathlib import Path

from support import BUILD, PROGRAMS, SANITIZED, Case, need

NEXT, BRANCH, JUMP, CALL, RETURN = range(5)
SP, PC, FLAGS, NONE = 31, 32, 33, 255


class Listing(Case):
    @classmethod
    def libc(cls, triplet):
        need(f"{triplet}-objdump")
        for path in Path("/usr/lib", triplet, "libc.so.6"), Path("/usr", triplet, "lib/libc.so.6"):
            if path.exists():
                return path
        raise unittest.SkipTest(f"there is no C library for {triplet}")

    @classmethod
    def decode(cls, machine, path):
        """Pairs each distinct instruction, as objdump spells it, with what precip makes of it."""
        listing = cls.sh(f"{machine}-linux-gnu-objdump", "-d", "-w", path).stdout
        distinct = {}
        for address, code, text in re.findall(r"^ *(\w+):\t([\w ]+)\t(.*)", listing, re.M):
            code = bytes.fromhex(code)[::-1 if machine == "aarch64" else 1]
            distinct[code] = address, " ".join(re.split(r" # |//|<", text)[0].split())
        lines = "".join(f"{address} {code.hex()}\n" for code, (address, _) in distinct.items())
        decoded = cls.sh(BUILD / "tests" / "disassemble", machine, input=lines).stdout.splitlines()
        return [(text, code, json.loads(ours)) for (code, (_, text)), ours in zip(distinct.items(), decoded)]

    def check_each(self, pairs, is_right):
        self.assertGreater(len(pairs), 10)
        self.assertEqual([(text, ours) for text, ours in pairs if not is_right(text, ours)][:5], [])


class X86(Listing):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.insns = cls.decode("x86_64", cls.libc("x86_64-linux-gnu"))

    def test_lengths(self):
        self.assertEqual([text for text, code, ours in self.insns if not ours or ours["length"] != len(code)], [])

    def test_text(self):
        # objdump also shows padding prefixes and swaps some x87 names.
        other_spelling = re.compile(r"cs |data16|xchg %ax,%ax|repz ret|rex|addr32|f(sub|div)")
        self.check_each([(text, ours["text"]) for text, _, ours in self.insns if not other_spelling.match(text)],
                        str.__eq__)

    def test_flow(self):
        def is_right(text, ours):
            name, *operands = re.sub("^(notrack|bnd|repz|addr32|data16|rex.W| )*", "", text).split()
            flow = {"jmp": JUMP, "call": CALL, "ret": RETURN}.get(name, BRANCH)
            direct = operands and operands[0][0] not in "*$"
            return ours["flow"] == flow and ours["target"] == (int(operands[0], 16) if direct else 0)
        self.check_each([(text, ours) for text, _, ours in self.insns if re.search(r"\b(j\w+|call|ret)\b", text)],
                        is_right)

    def test_memory(self):
        def is_right(text, ours):
            displacement, scale = re.search(r"(-?0x\w+)?\([^)]*?(?:,(\d))?\)", text).groups()
            return ((ours["loads"] or ours["stores"]) != text.startswith("lea") and ours["scale"] == int(scale or 1)
                    and (ours["base"] == PC or ours["displacement"] == int(displacement or "0", 16)))
        self.check_each([(text, ours) for text, _, ours in self.insns if re.search(r"\([%,]", text)
                         and "nop" not in text], is_right)


def numbers(operands):
    return [SP if name.endswith("sp") else int(name[1:]) for name in re.findall(r"\b(?:[xw]\d+|w?sp)\b", operands)]


def mask(registers):
    return sum({1 << register for register in registers})


class Arm64(Listing):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        libc = cls.libc("aarch64-linux-gnu")
        cls.sh("aarch64-linux-gnu-as", PROGRAMS / "arm64_forms.s", "-o", "forms.o")
        cls.insns = [(text, ours) for path in (libc, "forms.o") for text, _, ours in cls.decode("aarch64", path)]
        # Scalable vectors and memory tags are only bounded, not modelled.
        unmodelled = re.compile(r"\b[zp]\d|^(cnt[bhwd]|ldg|stz?2?g|irg|gmi|dc g|udf|\.inst)")
        cls.modelled = [(text, ours) for text, ours in cls.insns if not unmodelled.search(text)]

    def test_flow(self):
        def is_right(text, ours):
            flows = {r"b\..*|[ct]bn?z": BRANCH, "b|br.*": JUMP, "bl.*": CALL, "ret.*": RETURN}
            flow = next((flows[names] for names in flows if re.fullmatch(names, text.split()[0])), NEXT)
            direct = re.match(r"(b|bl|b\.\w+|[ct]bn?z) ", text)
            return ours["flow"] == flow and ours["target"] == (int(text.split()[-1], 16) if direct else 0)
        self.check_each([pair for pair in self.insns if not re.match("svc|brk|udf", pair[0])], is_right)

    def test_registers(self):
        def is_right(text, ours):
            name, _, operands = text.partition(" ")
            fields = operands.split(", ")
            if re.match(r"ld(a?x|n)?p|casp", name):
                written = numbers(" ".join(fields[:2]))
            elif re.match("ld(add|clr|set|eor)|swp", name):
                written = numbers(fields[1])
            elif re.match(r"bl|pac|aut|xpaclri", name):
                written = [30]
            elif re.match(r"st(?!l?x)|c?cm[pn]$|tst|[ct]bn?z|br|ret|prf|dc|msr", name):
                written = []
            else:
                written = numbers(fields[0])
            if re.search(r"\](!|, )", operands) and name[:2] in ("ld", "st"):
                written += numbers(operands.rpartition("[")[2])[:1]
            if re.fullmatch(r"f?c?cm[pn]e?|tst|(add|sub|and|bic|neg|adc|sbc|ngc)s|msr|fjcvtzs", name):
                written += [FLAGS]
            return ours["written"] == mask(written) and not mask(numbers(operands)) & ~(ours["read"] | ours["written"])
        self.check_each([pair for pair in self.modelled if not re.match("svc|brk", pair[0])], is_right)

    def test_memory(self):
        def is_right(text, ours):
            inside, written_back, after = re.search(r"\[([xs][^]]*)\](!?)(?:, #(-?\d+))?", text).groups()
            base, index = (numbers(inside) + [NONE])[:2]
            number = int((re.findall(r"#(-?\d+)", inside) or [0])[0])
            expected = {"base": base, "index": index, "step": number if written_back else int(after or 0),
                        "displacement": 0 if index != NONE else number, "scale": 1 if index == NONE else 1 << number}
            return (expected.items() <= ours.items() and ours["loads"] >= text.startswith("ld")
                    and ours["stores"] >= text.startswith("st"))
        self.check_each([pair for pair in self.modelled if re.search(r"\[[xs]", pair[0])], is_right)

    def test_text(self):
        need("llvm-objdump")
        plain = [(text, ours["text"]) for text, ours in self.insns if re.match(r"(bl?|adrp|cbz|ldaddal|udiv) ", text)]
        self.check_each(plain, str.__eq__)
        self.assertLess(sum(ours["text"].startswith(".inst") for _, ours in self.insns), 10)

    def test_text_without_llvm(self):
        if SANITIZED:
            self.skipTest("the sanitizer must be the first library loaded")
        (self.dir / "absent.c").write_text("void *dlopen(const char *name, int flags) { return 0; }")
        absent = self.compile(self.dir / "absent.c", "-shared", "-fPIC")
        texts = {0xf9400c20: "ldr x0, [x1, #24]", 0xa9bf7bfd: "stp x29, x30, [sp, #-16]!", 0x54000041: "b.ne 1008",
                 0x8b020c20: "add x0, x1, x2, lsl #3", 0x1e611800: ".inst 0x1e611800"}
        lines = "".join(f"1000 {word.to_bytes(4, 'little').hex()}\n" for word in texts)
        printed = self.sh(BUILD / "tests" / "disassemble", "aarch64", input=lines, env={"LD_PRELOAD": str(absent)})
        self.assertEqual([json.loads(line)["text"] for line in printed.stdout.splitlines()], list(texts.values()))
