/* Needs no C library, so that it links for any target. -DCALLS makes it a library that calls another. */
static volatile unsigned sink;

#ifdef CALLS
int first(void), second(void);

int third(void)
{
    return first() + second();
}
#endif

__attribute__((noinline, section("far_text"))) void far_spin(void)
{
    for (unsigned i = 0; i < 100000000; i++)
        sink += i;
}

__attribute__((noinline)) void near_spin(void)
{
    for (unsigned i = 0; i < 100000000; i++)
        sink ^= i;
}

#ifdef __i386__
void _start(void)
{
    near_spin();
    far_spin();
    __asm__ volatile("int $0x80" : : "a"(1), "b"(0));
}
#else
int main(void)
{
    near_spin();
    far_spin();
    return 0;
}
#endif
