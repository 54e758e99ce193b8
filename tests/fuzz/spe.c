/* Any bytes as Arm SPE data, cut into chunks of two AUX areas where the first byte says. */
#include <sys/mman.h>

#include "base/file.h"
#include "perfdata/data_source.h"
#include "perfdata/spe.h"
#include "support/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    precip_autoclose int fd = memfd_create("spe", MFD_CLOEXEC);
    precip_auto(recording) *recording = recording_new();
    precip_scoped(spe_trace_fini) struct spe_trace trace = {.present = true};
    if (!precip_write_all(fd, data, size))
        abort();
    recording_add_event(recording, &(struct perf_event_attr){0}, "arm_spe_0//", "", NULL, 0);
    recording->cpu_id = size % 2 ? "0x410fd0c0" : "";
    recording->time_conversion =
        (struct time_conversion){.shift = 10, .mult = 40960, .mask = UINT32_MAX, .is_short = size % 3};
    for (size_t at = 0, i = 0; at < size; at += data[0] + 1, i++)
        precip_vec_push(&trace.chunks,
                        (struct spe_chunk){{at, MIN(data[0] + 1U, size - at)}, at, at, i / 4 % 2, -1, 0});
    spe_trace_adopt(&trace, recording);

    struct input_file file = {.fd = fd, .size = size};
    struct spe_sampler *sampler = spe_sampler_new(&trace, recording, &file);
    char words[DATA_SOURCE_TEXT_MAX];
    size_t samples = 0;
    for (struct record sample; spe_sampler_next(sampler, UINT64_MAX, &sample); samples++)
        for (enum data_source_part part = 0; part < DATA_SOURCE_PARTS; part++)
            data_source_text(sample.sample.data_src, part, words);
    spe_sampler_free(sampler);
    /* An operation takes at least an address and an end. */
    if (samples > size / (WORD + 2))
        abort();
    return 0;
}
