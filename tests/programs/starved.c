/* starved NAMES: parses, opens and maps events while each allocation fails in turn. Fails if memory leaks. */
#include <errno.h>
#include <precip/pmu.h>
#include <stdio.h>
#include <stdlib.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);
void *__libc_realloc(void *ptr, size_t size);
void __libc_free(void *ptr);

static long until_failure, live_blocks;

static bool must_fail(void)
{
    if (--until_failure)
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return must_fail() ? NULL : (live_blocks++, __libc_malloc(size));
}

void *calloc(size_t nmemb, size_t size)
{
    return must_fail() ? NULL : (live_blocks++, __libc_calloc(nmemb, size));
}

void *realloc(void *ptr, size_t size)
{
    return must_fail() ? NULL : (live_blocks += !ptr, __libc_realloc(ptr, size));
}

void free(void *ptr)
{
    live_blocks -= ptr != NULL;
    __libc_free(ptr);
}

static struct precip_error *event_init(__attribute__((unused)) struct precip_counter *counter)
{
    return NULL;
}

static void use_events(const char *names)
{
    struct precip_event_list *list = NULL;
    struct precip_error *error = precip_event_list_new(NULL, &list);
    if (!error)
        error = precip_event_list_parse(list, names);
    for (size_t i = 0; !error && i < precip_event_list_length(list); i++) {
        struct precip_event *event;
        error = precip_spec_open(precip_event_list_at(list, i), PRECIP_THIS_THREAD, PRECIP_ANY_CPU, NULL, &event);
        if (!error)
            error = precip_event_map(event, NULL, NULL);
        precip_event_close(event);
    }
    precip_error_free(error);
    precip_event_list_free(list);
}

int main(int argc, char **argv)
{
    static const struct precip_pmu_driver driver = {
        .size = sizeof(driver),
        .name = "own",
        .capabilities = PRECIP_PMU_SOFTWARE | PRECIP_PMU_REPORTS_TASKS,
        .event_init = event_init,
    };
    if (argc != 2 || precip_pmu_register(&driver, NULL))
        return 1;
    use_events(argv[1]);
    long turn = 0, before = live_blocks;
    do {
        until_failure = ++turn;
        use_events(argv[1]);
    } while (until_failure <= 0 && live_blocks == before);
    long leaked = live_blocks - before;
    until_failure = 0;
    printf("%ld turns, %ld blocks leaked\n", turn, leaked);
    return leaked != 0;
}
