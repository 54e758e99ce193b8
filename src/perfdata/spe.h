/* Turns the Arm SPE data of a recording into samples, one for each operation, in time order. */
#pragma once

#include "perfdata/input.h"
#include "perfdata/recording.h"

struct spe_chunk {
    struct file_section section;
    uint64_t offset;  /* in all that its area has produced */
    uint64_t time_ns; /* of the newest record before it, for operations without a timestamp */
    uint32_t area;
    int32_t tid, cpu;
};

/** Where a file's SPE data lies, and what it takes to decode it. */
struct spe_trace {
    bool present;
    uint64_t pmu_type, midr;
    uint32_t event;
    PRECIP_MAP(struct {
        uint64_t key; /* a CPU */
        uint64_t midr;
    }) cpus;
    PRECIP_VEC(struct spe_chunk) chunks;
};

/** Takes in the words of an AUXTRACE_INFO record. */
void spe_trace_describe(struct spe_trace *trace, struct precip_cursor info);

/** Finds the trace's event, once the recording is complete, and marks it as an SPE event. */
void spe_trace_adopt(struct spe_trace *trace, struct recording *recording);
void spe_trace_fini(struct spe_trace *trace);

struct spe_sampler;

/** The arguments outlive it. */
struct spe_sampler *spe_sampler_new(const struct spe_trace *trace, const struct recording *recording,
                                    const struct input_file *file);
void spe_sampler_free(struct spe_sampler *sampler);

/** Shows it each of the other records, from which it learns the task that a CPU runs and a thread's process. */
void spe_sampler_follow(struct spe_sampler *sampler, const struct record *record);

/** The next sample, if it is older than `before_ns`. It is valid until the next call. */
bool spe_sampler_next(struct spe_sampler *sampler, uint64_t before_ns, struct record *sample);
