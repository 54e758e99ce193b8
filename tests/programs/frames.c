/* frames SHAPE SECONDS [ARG...]: burns CPU time under stacks of many shapes. With 0 seconds it goes round just once. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>

#ifdef __clang__
#define FUNCTION __attribute__((noinline, disable_tail_calls))
#else
#define FUNCTION __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static double seconds;
static long rounds = 1, depth = 60, frame_bytes = 400;
static volatile long sink;

static FUNCTION int goes_on(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec + used.tv_nsec / 1e9 < seconds;
}

FUNCTION void spin(void)
{
    for (volatile long i = 0; i < rounds; i++) {
    }
}

static FUNCTION void spin_to_the_end(void)
{
    do
        spin();
    while (goes_on());
}

#define DESCEND(name, bytes)                                                                                           \
    FUNCTION void name(long left)                                                                                      \
    {                                                                                                                  \
        volatile unsigned char room[bytes];                                                                            \
        room[0] = room[(bytes)-1] = 1;                                                                                 \
        left > 1 ? name(left - 1) : spin_to_the_end();                                                                 \
        sink = room[0];                                                                                                \
    }
DESCEND(descend, 400)
DESCEND(descend_far, 1024)

/* The linker can be told to give this section a segment of its own. */
__attribute__((section(".far"))) FUNCTION void *deep(void *unused)
{
    frame_bytes == 400 ? descend(depth) : descend_far(depth);
    return unused;
}

/* Most of its frame is never touched, so those pages do not exist. */
DESCEND(descend_sparsely, 40000)

static void threads(long count)
{
    pthread_t all[count];
    for (long i = 0; i < count; i++)
        pthread_create(&all[i], NULL, deep, NULL);
    for (long i = 0; i < count; i++)
        pthread_join(all[i], NULL);
}

/* Nearly all of it is prologue and epilogue. */
FUNCTION long tiny(long value)
{
    return value + 1;
}

FUNCTION long saves_registers(long a, long b, long c)
{
    return tiny(a) + tiny(b) * a + tiny(c) * b + c;
}

FUNCTION long grows(long bytes)
{
    volatile char *room = alloca(bytes);
    room[0] = 1;
    return saves_registers(room[0], bytes, 3);
}

FUNCTION long realigns(long bytes)
{
    _Alignas(64) volatile char aligned[64];
    aligned[0] = 1;
    return grows(bytes) + aligned[0];
}

FUNCTION long dispatches(long which)
{
    switch (which % 6) {
    case 0:
        return realigns(32) + 1;
    case 1:
        return tiny(which) * 3;
    case 2:
        return grows(48) - 2;
    case 3:
        return saves_registers(which, 2, 3) ^ 5;
    case 4:
        return which;
    default:
        return tiny(tiny(which));
    }
}

FUNCTION void short_calls(void)
{
    do {
        for (long i = 0; i < rounds / 10 + 6; i++)
            sink = dispatches(i);
    } while (goes_on());
}

FUNCTION void library_calls(void)
{
    static char *volatile text = "x";
    struct timespec now;
    do {
        for (long i = 0; i < rounds / 100 + 2; i++)
            sink = (long)strlen(text) + clock_gettime(CLOCK_MONOTONIC, &now);
    } while (goes_on());
}

FUNCTION void handler(int signal)
{
    spin_to_the_end();
    sink = -signal;
}

/* The signal finds it at its first instruction, where one byte back lies another function. */
void interrupted(void);
#ifdef __x86_64__
__asm__(".text\n.type neighbour,@function\nneighbour: .cfi_startproc\n ret\n.cfi_endproc\n.size neighbour,.-neighbour\n"
        ".globl interrupted\n.type interrupted,@function\ninterrupted: .cfi_startproc\n ud2\n ret\n.cfi_endproc\n"
        ".size interrupted,.-interrupted\n");
#else
__asm__(".text\n.type neighbour,@function\nneighbour: .cfi_startproc\n ret\n.cfi_endproc\n.size neighbour,.-neighbour\n"
        ".globl interrupted\n.type interrupted,@function\ninterrupted: .cfi_startproc\n udf #0\n ret\n.cfi_endproc\n"
        ".size interrupted,.-interrupted\n");
#endif

FUNCTION void on_illegal(int signal, siginfo_t *info, void *context)
{
    (void)info;
    handler(signal);
#ifdef __x86_64__
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += 2;
#else
    ((ucontext_t *)context)->uc_mcontext.pc += 4;
#endif
}

FUNCTION void signalled(void)
{
    sigaction(SIGILL, &(struct sigaction){.sa_sigaction = on_illegal, .sa_flags = SA_SIGINFO}, NULL);
    interrupted();
}

#ifdef __x86_64__
/* push %rbp; mov %rsp,%rbp; sub $16,%rsp; call *%rdi; leave; ret */
static const unsigned char FRAMED[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0x83, 0xec, 0x10, 0xff, 0xd7, 0xc9, 0xc3};
/* 1: dec %rdi; jg 1b; ret */
static const unsigned char FRAMELESS[] = {0x48, 0xff, 0xcf, 0x7f, 0xfb, 0xc3};
#else
/* stp x29,x30,[sp,#-32]!; mov x29,sp; blr x0; ldp x29,x30,[sp],#32; ret */
static const unsigned FRAMED[] = {0xa9be7bfd, 0x910003fd, 0xd63f0000, 0xa8c27bfd, 0xd65f03c0};
/* 1: subs x0,x0,#1; b.gt 1b; ret */
static const unsigned FRAMELESS[] = {0xf1000400, 0x54ffffec, 0xd65f03c0};
#endif

static void *generate(const void *bytes, size_t size)
{
    char *code = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, bytes, size);
    __builtin___clear_cache(code, code + size);
    return code;
}

FUNCTION void generated(void)
{
    void (*framed)(void (*)(void)) = generate(FRAMED, sizeof(FRAMED));
    void (*frameless)(long) = generate(FRAMELESS, sizeof(FRAMELESS));
    do {
        framed(spin);
        frameless(rounds);
    } while (goes_on());
}

#ifdef __x86_64__
/* As in V8's built-in code: no unwind tables, a frame that a loop fills, and a call that a branch passes on. */
void interprets(void (*argument)(void), void *code, long slots);
__asm__(".text\n.type passes_on,@function\npasses_on: test %rsi,%rsi\n jnz 1f\n ret\n1: jmp *%rsi\n"
        ".size passes_on,.-passes_on\n"
        ".globl interprets\n.type interprets,@function\ninterprets: push %rbp\n mov %rsp,%rbp\n jmp 2f\n"
        "1: push $0\n2: dec %rdx\n jge 1b\n call passes_on\n leave\n ret\n.size interprets,.-interprets\n");

FUNCTION void interpreted(void)
{
    interprets(spin_to_the_end, generate(FRAMED, sizeof(FRAMED)), 4);
}
#endif

#ifdef __GLIBC__
FUNCTION void coroutine(void)
{
    spin_to_the_end();
}

static void in_coroutine(void)
{
    static char stack[64 << 10];
    ucontext_t outside, inside;
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    inside.uc_link = &outside;
    makecontext(&inside, coroutine, 0);
    swapcontext(&outside, &inside);
}
#endif

int main(int argc, char **argv)
{
    const char *shape = argv[1];
    int all = !strcmp(shape, "all");
    seconds = atof(argv[2]);
    rounds = seconds > 0 ? 200000 : 1;
    depth = argc > 3 ? atol(argv[3]) : depth;
    frame_bytes = argc > 4 ? atol(argv[4]) : frame_bytes;
    if (all || !strcmp(shape, "deep"))
        deep(NULL);
    if (all || !strcmp(shape, "short"))
        short_calls();
    if (all || !strcmp(shape, "library"))
        library_calls();
    if (all) {
        signal(SIGUSR1, handler);
        raise(SIGUSR1);
    }
    if (!strcmp(shape, "signal"))
        signalled();
    if (all || !strcmp(shape, "generated"))
        generated();
#ifdef __x86_64__
    if (!strcmp(shape, "interpreted"))
        interpreted();
#endif
    if (!strcmp(shape, "sparse"))
        descend_sparsely(1);
    if (!strcmp(shape, "threads"))
        threads(argc > 5 ? atol(argv[5]) : 4);
#ifdef __GLIBC__
    if (!strcmp(shape, "coroutine"))
        in_coroutine();
#endif
    return 0;
}
