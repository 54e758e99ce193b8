// Two functions that differ only in their parameters.
#include <ctime>

static volatile long sink;

template <typename T> static inline __attribute__((always_inline)) void add_until(std::clock_t end, T value)
{
    while (std::clock() < end)
        for (int i = 0; i < 1000000; i++)
            sink = sink + value;
}

__attribute__((noinline)) void work(int value)
{
    add_until(CLOCKS_PER_SEC / 15, value);
}

__attribute__((noinline)) void work(long value)
{
    add_until(CLOCKS_PER_SEC / 8, value);
}

int main(int argc, char **)
{
    work(argc);
    work(long{argc});
}
