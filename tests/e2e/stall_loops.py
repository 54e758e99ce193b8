"""x86-64 loops whose slow instruction is known: every kind of stall in every shape of loop.

Registers: r12 walks the cache lines, r13 is a random number, r14 is their base, r15 counts turns, rbx is the state.
In a stall, `@` marks the instruction to blame. `TARGET` is where the pointer at 8(%r12) leads.
"""
from collections import Counter
from dataclasses import dataclass, field

RANDOM = "imul %rbp,%r13; inc %r13"
RANDOM_LINE = f"{RANDOM}; mov %r13,%rax; shr $42,%rax; shl $6,%rax"

STALLS = {
    "load": "@mov (%r12),%r12",
    "sqrtsd": "@sqrtsd %xmm0,%xmm0",
    "xadd": "@lock xadd %rax,64(%rbx)",
    "pause": "@pause",
    "rdtsc": "@rdtsc",
    "cpuid": "mov %rbx,%r11; xor %eax,%eax; @cpuid; mov %r11,%rbx",
    "store": f"{RANDOM_LINE}; @mov %rax,16(%r14,%rax)",
    "stores": f"{RANDOM_LINE}; @mov %rax,16(%r14,%rax); mov %r15,%rcx; and $63,%ecx; mov %r13,128(%rbx,%rcx,8)",
    "div": "or %rbp,%rax; xor %edx,%edx; mov $7,%ecx; @div %rcx",
    "mfence": "@mfence",
    "cmp": "@cmpq $1,16(%r12); je 9f; mov (%r12),%r12",
    "join": "test %r15,%r15; js 1f; @mov (%r12),%r12; 1:",
    "jump": "@jmp *8(%r12); ud2; add $1,%rax; TARGET: mov (%r12),%r12",
    "label": "@jmp *8(%r12); call *%rax; TARGET: mov (%r12),%r12",
    "call": "@call *8(%r12); mov (%r12),%r12",
    "rep": "lea 128(%rbx),%rsi; lea 8192(%rbx),%rdi; mov $8000,%ecx; @rep movsb",
    "syscall": "mov $110,%eax; @syscall",
    "branch": f"{RANDOM}; bt $40,%r13; @jc 1f; add $1,%r8; xor %r8,%r9; add $5,%r9; jmp 2f;"
              "1: sub $3,%r9; add %r9,%r10; xor $9,%r8; 2:",
    "skip": f"{RANDOM}; bt $40,%r13; @jc 1f; add $1,%r8; 1:",
    "branchload": f"{RANDOM}; test %r13,%r13; @js 1f; mov 64(%rbx),%rax; add %rax,%r9; jmp 2f;"
                  "1: mov 72(%rbx),%rax; xor %rax,%r10; 2:",
    "branchcmp": f"{RANDOM}; mov %r13,%rax; shr $56,%rax; mov %rax,64(%rbx); cmpq $127,64(%rbx); @jg 1f;"
                 "add %rax,%r9; add %r9,%r8; 1:",
    "branchfloat": f"{RANDOM}; bt $40,%r13; @jc 1f; addsd %xmm1,%xmm0; jmp 2f; 1: subsd %xmm1,%xmm2; 2:",
    "branchshort": f"{RANDOM}; bt $40,%r13; @jc 1f; add %r15,%r8; jmp 2f; 1: xor %r9,%r8; 2:",
    "branchstore": f"{RANDOM}; mov %r13,%rax; shr $63,%rax; cmp 96(%rbx),%rax; @jne 1f; "
                   "mov %r15,104(%rbx); inc %r8; 1:",
}

# Loops whose marked instruction costs nothing: a load that always hits, or a branch that is always predicted.
CHEAP = {
    "chain": "add $1,%r8; xor %r15,%r8; " * 4 + "@mov 64(%rbx),%rax; " + "add %r15,%r8; xor $5,%r8; " * 4,
    "chainodd": "add %r15,%r8; " * 7 + "@mov 64(%rbx),%rax; " + "xor %r15,%r8; " * 8,
    "chainused": "add %r15,%r8; " * 6 + "@mov 64(%rbx),%rax; add %rax,%r8; " + "xor %r15,%r8; " * 6,
    "wide": "add %r15,%r8; xor %r15,%r9; sub %r15,%r10; " * 3 + "@mov 64(%rbx),%rax; "
            + "xor %r15,%r8; add %r15,%r9; xor %r15,%r10; " * 3,
    "predicted": "test $1,%r15b; @jnz 1f; imul %rbp,%r8; add %r15,%r8; jmp 2f; 1: imul %r14,%r8; xor %r15,%r8; 2:",
}

LATCH = "dec %r15; jnz 0b"
SHAPES = {
    "tight": f"0: BODY; {LATCH}",
    "padded": f"0: add $1,%r8; xor %r8,%r9; BODY; add %rax,%r10; nop; nop; lea 1(%r9),%r9; {LATCH}",
    "spilled": f"0: BODY; mov 80(%rbx),%r8; add $1,%r9; mov %r9,88(%rbx); {LATCH}",
    "rotated": "jmp 5f; 0: BODY; 5: sub $1,%r15; jns 0b",
    "jumping": f"0: BODY; jmp 5f; add $1,%r8; 5: add $1,%r9; xor %r9,%r10; {LATCH}",
    "leaf": f"0: call 5f; add $1,%r9; {LATCH}; jmp 9f; LEAF 5: BODY; ret; 9: ret",
}

SAVED = ["%rbx", "%rbp", "%r12", "%r13", "%r14", "%r15"]
ENTER = "; ".join(f"push {reg}" for reg in SAVED) + (
    "; mov %rdi,%rbx; mov %rsi,%r15; mov (%rbx),%r12; mov 8(%rbx),%r13; mov 16(%rbx),%r14;"
    "movabs $6364136223846793005,%rbp; cvtsi2sd %rbp,%xmm1; movapd %xmm1,%xmm0; .p2align 4")
LEAVE = "9: mov %r12,(%rbx); mov %r13,8(%rbx); " + "; ".join(f"pop {reg}" for reg in reversed(SAVED)) + "; ret"


def function(name, text):
    return f".p2align 4; .type {name},@function; {name}: {text}; .size {name},.-{name}\n"


def loop(name, body, shape):
    """The loop's functions, all named after it, and its row in the table of loops."""
    body = body.replace("@", f".Lculprit.{name}: ").replace("TARGET", f".L{name}")
    main, _, leaf = shape.replace("BODY", body).partition("LEAF")
    text = function(name, f"{ENTER}; {main}; {LEAVE}")
    target = f".L{name}" if f".L{name}:" in body else "0"
    if leaf:
        text += function(f"{name}.leaf", leaf)
    if "call *8" in body:
        target = f"{name}.callee"
        text += function(target, "lea 1(%r8),%r8; xor %r8,%r9; ret")
    return text + (f'.Lend.{name}: .pushsection .rodata; .Lname.{name}: .asciz "{name}"; .data;'
                   f".quad {name}, {target}, .Lname.{name}, .Lculprit.{name}, .Lend.{name}; .popsection\n")


def assembly(bodies, shapes=SHAPES):
    """Loops named BODY_SHAPE, to be linked with stalls.c."""
    loops = "".join(loop(f"{kind}_{form}", body, shape) for kind, body in bodies.items()
                    for form, shape in shapes.items())
    return f'.data; .globl loops; loops:; .text\n{loops}.data; .quad 0; .section .note.GNU-stack,"",@progbits\n'


@dataclass
class Loop:
    start: int
    culprit: int
    end: int
    raw: Counter = field(default_factory=Counter)
    corrected: Counter = field(default_factory=Counter)

    def percent(self, counts=None, address=None):
        counts = self.corrected if counts is None else counts
        return 100 * counts[address or self.culprit] / max(sum(counts.values()), 1)

    def is_on_top(self):
        return self.corrected[self.culprit] == max(self.corrected.values())


def tally(program_output, script_output):
    """The loops by name, with the samples of `precip script -G -F ip,rawip`."""
    loops = {name: Loop(*(int(address, 16) for address in addresses))
             for name, *addresses in map(str.split, program_output.splitlines())}
    for line, count in Counter(script_output.splitlines()).items():
        ip, raw = (int(address, 16) for address in line.split())
        for found in loops.values():
            if found.start <= raw < found.end:
                found.raw[raw] += count
                found.corrected[ip] += count
    return loops
