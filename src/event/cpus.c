#include "event/cpus.h"

#include <ctype.h>

#include "base/file.h"

static bool take_cpu(const char **at, unsigned long *cpu)
{
    char *end;
    if (!isdigit((unsigned char)**at))
        return false;
    *cpu = strtoul(*at, &end, 10);
    *at = end;
    return *cpu < PRECIP_MAX_CPUS;
}

static bool take_range(const char **at, unsigned long *first, unsigned long *last)
{
    if (!take_cpu(at, first))
        return false;
    *last = *first;
    if (**at != '-')
        return true;
    ++*at;
    return take_cpu(at, last) && *last >= *first;
}

struct precip_error *precip_cpus_parse(const char *text, precip_cpu_list *cpus)
{
    precip_autovec(bool) named = {0};
    for (const char *at = text; *at; at += *at == ',') {
        unsigned long first, last;
        if (!take_range(&at, &first, &last) || (*at && *at != ','))
            return precip_error_new(EINVAL, "'%s' is not a list of CPUs, such as 0-3,8", text);
        size_t missing = last < named.len ? 0 : last + 1 - named.len;
        if (!precip_vec_try_reserve(&named, missing))
            return precip_error_nomem();
        precip_vec_extend(&named, missing);
        memset(named.items + first, true, last - first + 1);
    }
    if (!precip_vec_try_reserve(cpus, named.len))
        return precip_error_nomem();
    for (size_t cpu = 0; cpu < named.len; cpu++)
        if (named.items[cpu])
            precip_vec_push(cpus, (int)cpu);
    return NULL;
}

struct precip_error *precip_cpus_online(precip_cpu_list *cpus)
{
    precip_autofree char *online = precip_read_text("/sys/devices/system/cpu/online");
    if (online)
        return precip_cpus_parse(online, cpus);
    /* Sandboxes may hide sysfs. */
    char range[32];
    snprintf(range, sizeof(range), "0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);
    return precip_cpus_parse(range, cpus);
}
