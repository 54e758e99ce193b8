#include "profile/inject.h"
#include "base/file.h"
#include "cli/input.h"
#include "cli/output.h"
#include "view/trust.h"

struct settings {
    struct input_settings input;
    const char *output;
};

static struct precip_error *write_file(struct profile *profile, const char *path)
{
    enum { PRIVATE = 0600 };
    precip_scoped(precip_draft_fini) struct precip_draft draft = {0};
    PRECIP_TRY(input_check_output(profile, path));
    PRECIP_TRY(precip_draft_open(&draft, path, PRIVATE));
    PRECIP_TRY(profile_inject(profile, fileno(draft.file), (struct writer_options){.pipe = !draft.temporary}));
    return precip_draft_commit(&draft);
}

static struct precip_error *run(void *given, __attribute__((unused)) char **operands,
                                __attribute__((unused)) int *status)
{
    struct settings *settings = given;
    bool to_stdout = !settings->output || !strcmp(settings->output, "-");
    if (settings->input.paths.len > 1)
        return precip_error_new(EINVAL, "inject rewrites one recording; give -i once");
    if (to_stdout && isatty(STDOUT_FILENO))
        return precip_error_new(EINVAL, "a recording is not for a terminal; name a file with -o, or pipe it on");
    precip_auto(profile) *profile = NULL;
    settings->input.profile.stacks = settings->input.profile.for_replay = true;
    PRECIP_TRY(input_load(&settings->input, &profile));
    struct precip_notices notices = stderr_notices();
    trust_warn(profile, &notices);
    if (to_stdout)
        return profile_inject(profile, STDOUT_FILENO, (struct writer_options){.pipe = true});
    return write_file(profile, settings->output);
}

static const struct cli_option options[] = {
    {"output", 'o', OPTION_PATH, offsetof(struct settings, output), "FILE",
     .help = "write this file; without it, or with -, a stream to stdout"},
    {0},
};

const struct command command_inject = {
    .name = "inject",
    .summary = "write a recording with corrected addresses, for other tools",
    .description =
        "Writes a perf.data in which each sample has the address of the instruction that is blamed for it, "
        "and a finished stack, so that perf annotate, hotspot and pprof's converter show what precip shows.\n\n"
        "The output holds no registers and no stack contents. It is marked, so precip never corrects it again.",
    .examples = "precip inject -o corrected.data  # from perf.data\n"
                "precip inject -i raw.data | perf report -i -  # straight into perf",
    .groups = (const struct option_group[]){{input_file_options, offsetof(struct settings, input)},
                                            {options, 0},
                                            {input_range_options, offsetof(struct settings, input)},
                                            {input_code_options, offsetof(struct settings, input)},
                                            {0}},
    .settings_size = sizeof(struct settings),
    .run = run,
};
