/*
 * A JIT compiler in miniature: runs one loop as `first`, then again at the same address as `second`.
 *
 *   jit map|dump [FILLERS]   logs to a perf map or a jitdump, with that many more functions that never run
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, CODE_LOAD = 0, DEBUG_INFO = 2 };

#ifdef __x86_64__
static const uint8_t loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3}; /* dec %rdi; jne; ret */
#else
static const uint32_t loop[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0}; /* subs x0, x0, 1; b.ne; ret */
#endif

static FILE *log_file;
static int is_dump;

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static void put_record(uint32_t type, const uint64_t *words, size_t count, const char *text, size_t code_size)
{
    uint64_t header[] = {type | (16 + 8 * count + strlen(text) + 1 + code_size) << 32, now()};
    fwrite(header, sizeof(header), 1, log_file);
    fwrite(words, 8, count, log_file);
    fwrite(text, strlen(text) + 1, 1, log_file);
    fwrite(loop, 1, code_size, log_file);
}

static void announce(uint64_t addr, const char *name, uint64_t line)
{
    static uint64_t number;
    if (is_dump) {
        put_record(DEBUG_INFO, (uint64_t[]){addr, 1, addr, line}, 4, "script.js", 0);
        put_record(CODE_LOAD, (uint64_t[]){getpid(), addr, addr, sizeof(loop), number++}, 5, name, sizeof(loop));
    } else {
        fprintf(log_file, "%lx %zx %s\n", addr, sizeof(loop), name);
    }
}

static void open_log(void)
{
    char path[64];
    snprintf(path, sizeof(path), is_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
    log_file = fopen(path, "w+");
    puts(path);
    if (!is_dump)
        return;
    uint64_t header[] = {0x14a695444, 40, (uint64_t)getpid() << 32, now(), 0};
    fwrite(header, sizeof(header), 1, log_file);
    if (mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(log_file), 0) == MAP_FAILED)
        abort();
}

static void run(char *code, const char *name, uint64_t line, clock_t duration)
{
    announce((uintptr_t)code, name, line);
    fflush(log_file);
    for (clock_t until = clock() + duration; clock() < until;)
        ((void (*)(long))code)(1000000);
}

int main(int argc, char **argv)
{
    is_dump = !strcmp(argv[1], "dump");
    open_log();
    char *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, loop, sizeof(loop));
    __builtin___clear_cache(code, code + sizeof(loop));
    for (long i = argc > 2 ? strtol(argv[2], NULL, 10) : 0; i > 0; i--)
        announce((uintptr_t)code + i % 1000, "filler", 1);
    run(code, "first", 10, CLOCKS_PER_SEC * 6 / 10);
    run(code, "second one", 20, CLOCKS_PER_SEC / 5);
    return 0;
}
