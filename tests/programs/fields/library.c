/* Built as a shared library, it reaches its globals and thread-locals through the dynamic linker's tables. */
#include "chase.h"

struct route {
    long length, via, spare[4];
} routes[COUNT];

__thread struct trail {
    long spare[2], back;
} trails[COUNT];

static __thread struct mark {
    int spare[4], mate;
} marks[COUNT];

LOOP static long exported_global(long steps)
{
    long i = 0;
    while (steps--)
        i = routes[i].via;
    return i;
}

LOOP static long exported_thread_local(long steps)
{
    long i = 0;
    while (steps--)
        i = trails[i].back;
    return i;
}

LOOP static long private_thread_local(long steps)
{
    int i = 0;
    while (steps--)
        i = marks[i].mate;
    return i;
}

int main(__attribute__((unused)) int argc, char **argv)
{
    LINK(routes[i].via, trails[i].back = marks[i].mate = (int)next);
    sink = exported_global(steps_from(argv));
    sink = exported_thread_local(steps_from(argv));
    sink = private_thread_local(steps_from(argv));
    return 0;
}
