#include "binary/archive.h"

#include <sys/stat.h>

#include "cli/input.h"
#include "cli/output.h"

struct settings {
    struct input_settings input;
    const char *output;
    bool unpack, no_debug;
};

static struct precip_error *unpack(const struct settings *settings, const char *path)
{
    precip_autofree char *recording = settings->output ? precip_strdup(settings->output) : NULL;
    PRECIP_TRY(archive_unpack(strcmp(path, "-") != 0 ? path : "/dev/stdin", settings->input.force, &recording));
    say("wrote %s, and put its binaries in the cache; next: precip report -i %s", recording, recording);
    return NULL;
}

static struct precip_error *check_input(const word_list *paths)
{
    struct stat status;
    if (paths->len > 1)
        return precip_error_new(EINVAL, "an archive holds one recording; give -i once");
    if (paths->len && (!strcmp(paths->items[0], "-") || (!stat(paths->items[0], &status) && !S_ISREG(status.st_mode))))
        return precip_error_new(EINVAL, "%s is not a plain file; turn it into one with `precip inject`",
                                paths->items[0]);
    return NULL;
}

typedef PRECIP_VEC(struct binary *) binary_list;

static binary_list sampled_binaries(const struct profile *profile)
{
    precip_autofree bool *listed = precip_alloc(binary_store_count(profile->store) + 1, sizeof(*listed));
    binary_list sampled = {0};
    for (place_id place = 0; place < names_place_count(profile->names); place++) {
        struct binary *binary = names_code(profile->names, place).binary;
        if (binary && !listed[binary_index(binary)]) {
            listed[binary_index(binary)] = true;
            precip_vec_push(&sampled, binary);
        }
    }
    return sampled;
}

static struct precip_error *pack(struct settings *settings)
{
    precip_auto(profile) *profile = NULL;
    settings->input.profile.stacks = true;
    PRECIP_TRY(check_input(&settings->input.paths));
    bool to_stdout = settings->output && !strcmp(settings->output, "-");
    if (to_stdout && isatty(STDOUT_FILENO))
        return precip_error_new(EINVAL, "an archive is not for a terminal; name a file with -o, or pipe it on");
    PRECIP_TRY(input_load(&settings->input, &profile));
    const char *recording = profile_source_path(profile, 0);
    precip_autofree char *path = settings->output ? precip_strdup(to_stdout ? "/dev/stdout" : settings->output)
                                                  : precip_format("%s.tar.gz", recording);
    PRECIP_TRY(input_check_output(profile, path));
    precip_scoped(precip_vec_fini) binary_list sampled = sampled_binaries(profile);
    size_t packed;
    PRECIP_TRY(archive_pack(path, &(struct archive_contents){recording, sampled.items, sampled.len, settings->no_debug},
                            &packed));
    say("wrote %s with %zu %s; on the other machine: precip archive --unpack %s", path, packed,
        packed == 1 ? "binary" : "binaries", to_stdout ? "-" : basename(path));
    return NULL;
}

static struct precip_error *run(void *given, char **operands, __attribute__((unused)) int *status)
{
    struct settings *settings = given;
    if (operands[0] && operands[1])
        return precip_error_new(EINVAL, "archive takes one file, but %s follows %s", operands[1], operands[0]);
    if (settings->unpack)
        return unpack(settings, operands[0] ? operands[0] : "perf.data.tar.gz");
    if (operands[0])
        precip_vec_push(&settings->input.paths, operands[0]);
    return pack(settings);
}

static const struct cli_option options[] = {
    {"output", 'o', OPTION_PATH, offsetof(struct settings, output), "FILE",
     .help = "the archive to write (default: the recording's name and .tar.gz), or where to unpack the recording"},
    {"unpack", 0, OPTION_FLAG, offsetof(struct settings, unpack),
     .help = "write the archive's recording here, and put its binaries in the cache"},
    {"no-debug", 0, OPTION_FLAG, offsetof(struct settings, no_debug), .help = "leave out separate debug files"},
    {0},
};

const struct command command_archive = {
    .name = "archive",
    .summary = "pack a recording with its binaries for another machine",
    .operands = "[RECORDING | --unpack ARCHIVE]",
    .description = "Packs a recording with every binary that its samples and stacks touch, their debug files, the "
                   "kernel's symbols and the JIT logs. After --unpack on another machine, every command reads the "
                   "recording as it does here. Source files are not included.",
    .examples = "precip archive  # writes perf.data.tar.gz\n"
                "precip archive --unpack perf.data.tar.gz  # on the other machine\n"
                "ssh server precip archive -o - | precip archive --unpack -  # both at once",
    .groups = (const struct option_group[]){{options, 0},
                                            {input_file_options, offsetof(struct settings, input)},
                                            {input_code_options, offsetof(struct settings, input)},
                                            {0}},
    .settings_size = sizeof(struct settings),
    .run = run,
};
