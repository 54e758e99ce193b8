/*
 * A preloaded library that makes perf_event_open answer as the kernel of $MACHINE does: intel, amd, amd-user or arm.
 * A hardware event that it accepts is served by the timer; SPE by memory that holds $SPE_BYTES. The attr of each is
 * appended to $ATTR_LOG.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { IBS_TYPE = 11, SPE_TYPE = 12, MAX_FDS = 4096, SPE_FIRST_ID = 1 << 30 };

static struct perf_event_mmap_page *spe_pages[MAX_FDS];
static char is_spe[MAX_FDS];

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static const char *setting(const char *name)
{
    return getenv(name) ?: "";
}

static int is(const char *machine)
{
    return !strncmp(setting("MACHINE"), machine, strlen(machine));
}

static int refusal(const struct perf_event_attr *attr)
{
    int is_ibs = is("amd") && (attr->type == IBS_TYPE || attr->precise_ip);
    int excludes = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
    if (strstr(setting("MACHINE"), "-user") && (!attr->exclude_kernel || attr->type == SPE_TYPE))
        return EACCES;
    if (is_ibs && (attr->precise_ip > 2 || attr->sample_type & PERF_SAMPLE_BRANCH_STACK))
        return EOPNOTSUPP;
    if (is_ibs && (attr->exclude_guest || (excludes && !(attr->config2 & 1))))
        return EINVAL;
    if (attr->type == SPE_TYPE && attr->freq)
        return EINVAL;
    return is("intel") && attr->precise_ip > (unsigned)atoi(setting("MAX_PRECISE")) ? EOPNOTSUPP : 0;
}

static void log_attr(const struct perf_event_attr *attr, int cpu)
{
    FILE *log = fopen(setting("ATTR_LOG"), "a");
    fprintf(log,
            "{\"type\": %u, \"config\": %llu, \"config2\": %llu, \"cpu\": %d, \"precise_ip\": %u, \"freq\": %u, "
            "\"exclude_kernel\": %u, \"sample_type\": %llu, \"branch_sample_type\": %llu, \"use_clockid\": %u}\n",
            attr->type, attr->config, attr->config2, cpu, attr->precise_ip, attr->freq, attr->exclude_kernel,
            attr->sample_type, attr->branch_sample_type, attr->use_clockid);
    fclose(log);
}

static long open_hardware(struct perf_event_attr attr, long *args)
{
    if ((errno = refusal(&attr)))
        return -1;
    log_attr(&attr, args[2]);
    if (attr.type == SPE_TYPE) {
        int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
        is_spe[fd] = 1;
        return fd;
    }
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = attr.sample_type & PERF_SAMPLE_BRANCH_STACK ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_CPU_CLOCK;
    attr.config2 = attr.branch_sample_type = 0;
    attr.sample_type &= ~PERF_SAMPLE_BRANCH_STACK;
    return REAL(syscall)(SYS_perf_event_open, &attr, args[1], args[2], args[3], args[4]);
}

long syscall(long sysno, ...)
{
    long args[6];
    va_list list;
    va_start(list, sysno);
    for (int i = 0; i < 6; i++)
        args[i] = va_arg(list, long);
    va_end(list);
    const struct perf_event_attr *attr = (void *)args[0];
    if (sysno == SYS_perf_event_open && attr && attr->type != PERF_TYPE_SOFTWARE)
        return open_hardware(*attr, args);
    return REAL(syscall)(sysno, args[0], args[1], args[2], args[3], args[4], args[5]);
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list list;
    va_start(list, request);
    __u64 *argument = va_arg(list, __u64 *);
    va_end(list);
    if (fd < 0 || fd >= MAX_FDS || !is_spe[fd])
        return REAL(ioctl)(fd, request, argument);
    if (request == PERF_EVENT_IOC_ID)
        *argument = SPE_FIRST_ID + fd;
    return 0;
}

void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    if (fd < 0 || fd >= MAX_FDS || !is_spe[fd])
        return (void *)REAL(syscall)(SYS_mmap, addr, len, prot, flags, fd, offset);
    void *area = mmap(NULL, len, prot, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!offset) {
        spe_pages[fd] = area;
        spe_pages[fd]->cap_user_time_zero = spe_pages[fd]->time_mult = 1;
        return area;
    }
    int bytes = open(setting("SPE_BYTES"), O_RDONLY);
    spe_pages[fd]->aux_head = read(bytes, area, len);
    close(bytes);
    return area;
}
