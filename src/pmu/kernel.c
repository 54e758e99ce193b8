/* The kernel's PMUs, through perf_event_open. The kernel schedules these events itself. */
#include "pmu/kernel.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "event/ring.h"

static int fd_of(struct precip_event *event)
{
    return event->kernel_fd;
}

static int control(struct precip_event *event, unsigned long request, uintptr_t argument)
{
    if (request == PERF_EVENT_IOC_SET_OUTPUT)
        argument = fd_of((struct precip_event *)argument);
    return ioctl(fd_of(event), request, argument) ? errno : 0;
}

static int read_counts(struct precip_event *event, uint64_t *words, size_t *size)
{
    /* A group cannot be read while an exiting child's copy of it is half taken apart. */
    enum { ATTEMPTS = 1000, PAUSE_US = 100 };
    ssize_t got = read(fd_of(event), words, *size);
    for (int attempt = 0; got < 0 && errno == ECHILD && attempt < ATTEMPTS; attempt++) {
        usleep(PAUSE_US);
        got = read(fd_of(event), words, *size);
    }
    if (got < 0)
        return errno;
    *size = got;
    return 0;
}

static void *map_area(struct precip_event *event, size_t offset, size_t size, bool overwrite)
{
    /* The kernel overwrites an area whose reader cannot say what it has read. */
    void *area = mmap(NULL, size, PROT_READ | (overwrite ? 0 : PROT_WRITE), MAP_SHARED, fd_of(event), offset);
    return area == MAP_FAILED ? NULL : area;
}

static int map(struct precip_event *event, const struct precip_map_options *options, struct precip_ring *ring)
{
    ring->page = map_area(event, 0, ring->mapped, options->overwrite);
    if (!ring->page)
        return errno;
    ring->data = (uint8_t *)ring->page + (ring->mapped - ring->size);
    if (!ring->aux_size)
        return 0;
    ring->page->aux_offset = ring->mapped;
    ring->page->aux_size = ring->aux_size;
    ring->aux = map_area(event, ring->mapped, ring->aux_size, options->aux_overwrite);
    return ring->aux ? 0 : errno;
}

static void close_event(struct precip_event *event)
{
    close(fd_of(event));
    free(event);
}

static const struct precip_event_ops kernel_ops = {
    .control = control, .read = read_counts, .map = map, .fd = fd_of, .close = close_event};

struct precip_error *precip_kernel_open(const struct precip_event *request, bool cgroup, struct precip_event **event)
{
    if (request->leader && request->leader->ops != &kernel_ops)
        return precip_error_new(EINVAL, "cannot open %s: the kernel's events cannot share a group with %s",
                                request->name, request->leader->name);
    precip_autofree struct precip_event *opened = malloc(sizeof(*opened));
    if (!opened)
        return precip_error_nomem();
    *opened = *request;
    opened->ops = &kernel_ops;
    opened->kernel_fd = (int)syscall(SYS_perf_event_open, &opened->as, request->pid, request->cpu,
                                     request->leader ? fd_of(request->leader) : -1,
                                     PERF_FLAG_FD_CLOEXEC | (cgroup ? PERF_FLAG_PID_CGROUP : 0));
    if (opened->kernel_fd < 0)
        return precip_kernel_explain(request, errno);
    ioctl(opened->kernel_fd, PERF_EVENT_IOC_ID, &opened->id);
    *event = precip_move(&opened);
    return NULL;
}
