#include "cli/heap.h"

#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"

enum { RESERVE = 256 << 20, LARGEST_IN_HEAP = 32 << 20, USUAL_PAD = 128 << 10 };

static bool is_unlimited(int resource)
{
    struct rlimit limit;
    return !getrlimit(resource, &limit) && limit.rlim_cur == RLIM_INFINITY;
}

void heap_prefer_huge_pages(void)
{
    /* The reserve is never touched, but it would count against a limit. */
    if (!is_unlimited(RLIMIT_AS) || !is_unlimited(RLIMIT_DATA))
        return;
    mallopt(M_ARENA_MAX, 1); /* so that a second thread gets huge pages too */
    mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
    mallopt(M_TRIM_THRESHOLD, 2 * RESERVE);
    mallopt(M_TOP_PAD, RESERVE);
    uintptr_t start = roundup((uintptr_t)sbrk(0) + PRECIP_HUGE_PAGE, PRECIP_HUGE_PAGE);
    void *volatile grows_the_heap = malloc(PRECIP_HUGE_PAGE);
    free(grows_the_heap);
    mallopt(M_TOP_PAD, USUAL_PAD);
    uintptr_t end = (uintptr_t)sbrk(0);
    if (end > start)
        madvise((void *)start, end - start, MADV_HUGEPAGE);
}
