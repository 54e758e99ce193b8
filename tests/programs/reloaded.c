/* reloaded LIBRARY...: opens, runs and closes each in turn. With -DPLUGIN=name it is such a library. */
#ifdef PLUGIN

void run(void);

__attribute__((noinline)) static void PLUGIN(void)
{
    for (volatile int i = 0; i < 100000; i++) {
    }
}

void run(void)
{
    PLUGIN();
}

#else

#include <dlfcn.h>
#include <time.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        void (*run)(void) = library ? dlsym(library, "run") : NULL;
        if (!run)
            return 1;
        for (clock_t end = clock() + CLOCKS_PER_SEC / 8; clock() < end;)
            run();
        dlclose(library);
    }
    return 0;
}

#endif
