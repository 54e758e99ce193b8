#include "skid/processor.h"

static const struct processor processors[] = {
    /* Zen 5, measured. It retires eight instructions a cycle. */
    {"AuthenticAMD,26,", .near_spill = 0.7F, .far_spill = 0.4F, .spill_reach = 8, .store_spill = 0.08F,
     .refill_measured = true},
    /* From published measurements of Skylake: small echoes five and nine instructions on. */
    {"GenuineIntel", .near_spill = 0.5F, .far_spill = 0.1F, .spill_reach = 8, .retires_fused = true},
    {"", .near_spill = 0.5F, .spill_reach = 1, .retires_fused = true},
};

const struct processor *processor_of(const struct recording *recording)
{
    const struct processor *processor = processors;
    while (strncmp(recording->cpu_id, processor->cpu_id, strlen(processor->cpu_id)) != 0)
        processor++;
    return processor;
}
