"""`prev` in code of awkward shapes, from hand-made samples."""
from built_files import CALLCHAIN, CONTEXT_USER, PID, REGS_USER, Builder
from support import Case, need, need_arch


def function(name, body):
    return f".type {name},@function; {name}: {body}; .size {name},.-{name}\n"


class Shapes(Case):
    def start(self, functions, **event):
        """The addresses of the labels, and a recording in which the code is mapped."""
        need_arch("x86_64")
        need("nm")
        (self.dir / "code.s").write_text(".globl _start\n" + "".join(functions))
        program = self.compile(self.dir / "code.s", "-nostdlib", "-static", "-no-pie")
        symbols = map(str.split, self.sh("nm", program).stdout.splitlines())
        labels = {name: int(address, 16) for address, _, name in symbols}
        built = Builder(cpu_id="AuthenticAMD,26,2,1")
        built.event("cpu-clock", kind=1, **event)
        built.side_record(10, built.pack("IIQQQIIQQII", PID, PID, 0x401000, 1 << 24, 0x1000, 0, 0, 0, 0, 5, 2)
                          + bytes(program) + b"\0")
        return labels, built

    def listed(self, built):
        (self.dir / "perf.data").write_bytes(built.file())
        rows = map(str.split, self.precip("script", "-G", "-F", "ip,rawip,prev,how").stdout.splitlines())
        return [(int(prev, 16), how) for _, _, prev, how in rows]

    def test_a_chain_picks_one_among_many_callers(self):
        callers = range(300)
        labels, built = self.start([
            function("_start", "; ".join(f"call caller{i}; back{i}:" for i in callers) + " ret"),
            *(function(f"caller{i}", f"add %rax,%rbx; call{i}: call callee; ret") for i in callers),
            function("callee", "add %rax,%rbx; ret")], fields=CALLCHAIN)
        for i in callers:
            for ip in labels[f"call{i}"], labels["callee"]:
                built.sample(ip, 1000 + i, built.pack("4Q", 3, CONTEXT_USER, ip, labels[f"back{i}"]))
        self.assertEqual([prev for prev, _ in self.listed(built)[1::2]], [labels[f"call{i}"] for i in callers])

    def test_a_path_is_not_ruled_out_by_code_whose_ways_in_are_unknown(self):
        """With 2 in eax, the sample can have come by `two`, or by `other`, `join` and `cold`."""
        labels, built = self.start([
            function("_start", "cmp $5,%rdi; jz other; mov $1,%eax; join: nop; jmp cold; back: ret"),
            function("other", "mov $2,%eax; jmp join"),
            function("_start.cold", "ud2; cold: nop; jmp sampled; two: mov $2,%eax; jmp sampled; ud2;"
                                    "sampled: nop; jnz two; jmp back")], fields=REGS_USER, regs=1)
        built.sample(labels["sampled"], 1000, built.pack("2Q", 2, 2))
        self.assertEqual([how for _, how in self.listed(built)], ["estimated"])
