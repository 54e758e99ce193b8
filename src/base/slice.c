#include "base/slice.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

#define SHORTEST_SLICE_NS (100 * PRECIP_NS_PER_US)

void precip_ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attr = {0};
    if (!syscall(SYS_sched_getattr, 0, &attr, sizeof(attr), 0)) {
        attr.runtime_ns = SHORTEST_SLICE_NS;
        syscall(SYS_sched_setattr, 0, &attr, 0);
    }
}
