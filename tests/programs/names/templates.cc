// A template and a lambda, inlined into a method.
#include <ctime>

namespace shop
{
volatile long sink;

template <typename T> inline __attribute__((always_inline)) void accumulate(T value)
{
    for (int i = 0; i < 1000000; i++)
        sink = sink + value;
}

template <typename T> struct Till {
    __attribute__((noinline)) void count(T value)
    {
        while (std::clock() < CLOCKS_PER_SEC / 15)
            accumulate(value);
    }
};
} // namespace shop

int main(int argc, char **)
{
    shop::Till<long>().count(argc);
    auto later = [argc]() __attribute__((noinline))
    {
        while (std::clock() < CLOCKS_PER_SEC / 8)
            shop::accumulate(argc);
    };
    later();
}
