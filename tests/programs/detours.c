/* Every odd way to reach an instruction, for single-stepping: labels, cases that fall through, longjmp. Never ends. */
#include <setjmp.h>
#include <stdlib.h>
#include <unistd.h>

enum { ADD, FLIP, SCALE, END, PROGRAM_LENGTH = 40 };

static jmp_buf start;
static volatile long total;

__attribute__((noinline)) static long interpret(const unsigned char *program)
{
    static const void *const labels[] = {&&add, &&flip, &&scale, &&end};
    unsigned long value = 0;
    goto *labels[*program++];
add:
    value += 3;
flip:
    value ^= 5;
    goto *labels[*program++];
scale:
    value *= 7;
    goto *labels[*program++];
end:
    return (long)(value % 100);
}

__attribute__((noinline)) static void choose(long choice)
{
    switch (choice) {
    case 0:
        total++;
        /* fall through */
    case 1:
        total += 2;
        break;
    case 2:
        total ^= 3;
        /* fall through */
    case 3:
        total--;
        break;
    case 4:
        total /= 3;
        break;
    case 6:
        total = getppid();
        break;
    default:
        break;
    }
}

static int compare(const void *a, const void *b)
{
    return *(const char *)a - *(const char *)b;
}

int main(void)
{
    static unsigned char program[PROGRAM_LENGTH + 1] = {[PROGRAM_LENGTH] = END};
    setjmp(start);
    for (int i = 0; i < PROGRAM_LENGTH; i++) {
        program[i] = random() % END;
        choose(random() % 8);
    }
    total += interpret(program);
    qsort(program, 8, 1, compare);
    longjmp(start, 1);
}
