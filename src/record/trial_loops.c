#include "record/trial_loops.h"

/* In each row: an id, a name, and the code before the loop, before the culprit, and from the culprit on. */
#if defined(__x86_64__)

#define LATCH "dec %rsi; jnz 0b; mov %rdi,%rax; ret"
#define EACH_LOOP(LOOP)                                                                                                \
    LOOP(load, "cache-missing load", "", "add $1,%r8", "mov (%rdi),%rdi; add %r8,%r9")                                 \
    LOOP(join, "load before a join", "", "test %rsi,%rsi; js 1f", "mov (%rdi),%rdi; 1: add %r8,%r9")                   \
    LOOP(compare, "compare that misses, then a branch", "", "", "cmp %rsi,16(%rdi); je 1f; mov (%rdi),%rdi; 1:")       \
    LOOP(divide, "integer division", "mov $7,%r8d", "xor %edx,%edx", "div %r8; add %rax,%r9; nop; add %rcx,%rax")      \
    LOOP(root, "square root", "cvtsi2sd %rsi,%xmm0", "", "sqrtsd %xmm0,%xmm0; add %r8,%r9")                            \
    LOOP(atomic, "atomic add", "", "add $1,%r8", "lock xadd %r8,(%rdx); add %r8,%r9")                                  \
    LOOP(fence, "memory fence", "", "", "mfence; add $1,%r8; add %r8,%r9")                                             \
    LOOP(copy, "rep movsb", "mov %rdi,%r8; mov %rsi,%r9", "lea 8192(%rdx),%rdi; mov %rdx,%rsi; mov $8000,%ecx",        \
         "rep movsb; mov %r9,%rsi; dec %r9; mov %r8,%rdi")                                                             \
    LOOP(branch, "unpredictable branch", "movabs $6364136223846793005,%rax", "imul %rax,%rcx; add $1,%rcx",            \
         "js 1f; add $1,%r8; xor %r8,%r9; jmp 2f; 1: sub $3,%r9; add %r9,%r10; 2:")                                    \
    LOOP(call, "call through a pointer that misses", "", "", "call *8(%rdi); mov (%rdi),%rdi")

#else

#define LATCH "subs x1,x1,1; b.ne 0b; ret"
#define EACH_LOOP(LOOP)                                                                                                \
    LOOP(load, "cache-missing load", "", "add x8,x8,1", "ldr x0,[x0]; add x9,x9,x8")                                   \
    LOOP(join, "load before a join", "", "tbnz x1,63,1f", "ldr x0,[x0]; 1: add x9,x9,x8")                              \
    LOOP(compare, "load that misses, then a branch", "", "", "ldr x8,[x0,16]; cbnz x8,1f; ldr x0,[x0]; 1:")            \
    LOOP(divide, "integer division", "mov x8,7; mov x9,-1", "", "udiv x10,x9,x8; add x11,x11,1; orr x9,x9,x10")        \
    LOOP(root, "square root", "ucvtf d0,x3; fmov d1,d0", "", "fsqrt d0,d0; add x9,x9,x8; fadd d0,d0,d1")               \
    LOOP(fence, "instruction barrier", "", "", "isb; add x8,x8,1; add x9,x9,x8")                                       \
    LOOP(branch, "unpredictable branch", "ldr x4,=6364136223846793005", "madd x3,x3,x4,x4",                            \
         "tbnz x3,63,1f; add x8,x8,1; eor x9,x9,x8; b 2f; 1: sub x9,x9,3; add x10,x10,x9; 2:")

#endif

#define SYMBOL(name) ".globl " name "; .hidden " name "; " name ": "
#define FUNCTION(name, code)                                                                                           \
    ".p2align 4; .type " name ",%function; " SYMBOL(name) ".cfi_startproc; " code "; .cfi_endproc; .size " name        \
                                                          ",.-" name "; "
#define CODE(id, name, setup, before, rest)                                                                            \
    FUNCTION("trial_" #id, setup "; .p2align 4; 0: " before "; " SYMBOL("trial_" #id "_culprit") rest "; " LATCH)
__asm__(".pushsection .text; " EACH_LOOP(CODE) FUNCTION("trial_callee", "nop; ret") SYMBOL("trial_end") ".popsection");

#define DECLARE(id, ...)                                                                                               \
    trial_function trial_##id;                                                                                         \
    extern const char trial_##id##_culprit[];
EACH_LOOP(DECLARE)
trial_function trial_end;

#define ROW(id, name, ...) {name, trial_##id, trial_##id##_culprit},
const struct trial_loop trial_loops[] = {EACH_LOOP(ROW){NULL, trial_end, NULL}};
