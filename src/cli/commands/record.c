#include <zstd.h>

#include "cli/pmus.h"
#include "cli/record_options.h"
#include "cli/target_options.h"

struct settings {
    struct record_settings record;
    const char *path;
    uint64_t zstd_level;
};

static struct precip_error *run(void *given, char **operands, int *status)
{
    const struct settings *settings = given;
    if (settings->zstd_level > (uint64_t)ZSTD_maxCLevel())
        return precip_error_new(EINVAL, "-z takes a level from 0 to %d", ZSTD_maxCLevel());
    const struct record_output output = {settings->path, settings->zstd_level};
    return record_command(&settings->record, operands, &output, true, status);
}

static const struct cli_option output_options[] = {
    {"output", 'o', OPTION_PATH, offsetof(struct settings, path), "FILE",
     .help = "write to FILE, or to stdout for - (default: perf.data)"},
    {"compression-level", 'z', OPTION_COUNT, offsetof(struct settings, zstd_level), "LEVEL",
     .help = "compress with zstd", .implied = "1"},
    {0},
};

extern const struct command command_record;
const struct command command_record = {
    .name = "record",
    .summary = "sample a command, processes or the system into perf.data",
    .operands = "[--] [COMMAND [ARG...]]",
    .description =
        "Samples a command with its threads and children, or what -p, -t, -a, -C and -G name; a command given with "
        "those only says for how long. Ctrl-C ends the recording, and the exit status is the command's.\n\n"
        "The default event is the most precise that this machine and user have: Arm SPE, Intel PEBS, AMD IBS, cycles, "
        "a timer, or a ptrace-based timer where perf_event_open is denied.\n\n"
        "-g unwinds stacks while recording, so it needs no frame pointers and stores only return addresses. The file "
        "is ordinary perf.data, can be read while it is written, and survives a kill or a full disk. The file that it "
        "replaces becomes FILE.old.",
    .examples = "precip record -- ./app  # then: precip report\n"
                "precip record -g -- ./app  # with whole stacks\n"
                "precip record -g -p 1234 -- sleep 10  # a running process, for ten seconds\n"
                "precip record -e sched:sched_switch --filter 'prev_state == 2' -g -a  # who waits for the disk\n"
                "precip record -o - -- ./app | precip script -i -  # without a file",
    .groups = (const struct option_group[]){{output_options, 0},
                                            {event_options, offsetof(struct settings, record.events)},
                                            {sampling_options, offsetof(struct settings, record)},
                                            {target_options, offsetof(struct settings, record.target)},
                                            {recording_options, offsetof(struct settings, record)},
                                            {pmu_options, offsetof(struct settings, record.events.pmus)},
                                            {0}},
    .operands_end_options = true,
    .settings_size = sizeof(struct settings),
    .defaults = &(const struct settings){.path = "perf.data"},
    .run = run,
};
