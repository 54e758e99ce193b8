/* Lists of CPUs, written as sysfs and perf's -C write them: "0-3,8". */
#pragma once

#include "base/error.h"
#include "base/vec.h"

enum { PRECIP_MAX_CPUS = 1 << 16 };

typedef PRECIP_VEC(int) precip_cpu_list;

/** Fills an empty list, in order and without repeats. The caller frees it with precip_vec_fini, after an error too. */
PRECIP_MUST_USE struct precip_error *precip_cpus_parse(const char *text, precip_cpu_list *cpus);

PRECIP_MUST_USE struct precip_error *precip_cpus_online(precip_cpu_list *cpus);
