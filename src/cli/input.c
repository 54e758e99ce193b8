#include "cli/input.h"

#include "cli/heap.h"
#include "cli/output.h"

#define INPUT(member) offsetof(struct input_settings, member)
#define FILTER(member) offsetof(struct hit_filter, member)

const struct cli_option input_file_options[] = {
    {"input", 'i', OPTION_LIST, INPUT(paths), "FILE",
     .help = "read this instead of perf.data; - is stdin; several add up"},
    {"force", 'f', OPTION_FLAG, INPUT(force), .help = INPUT_FORCE_HELP},
    {0},
};

const struct cli_option input_verbose_options[] = {
    {"verbose", 'v', OPTION_REPEAT, INPUT(verbosity),
     .help = "list the sampled binaries on stderr, with what they lack"},
    {0},
};

const struct cli_option input_range_options[] = {
    {"time", 0, OPTION_TEXT, INPUT(profile.time), "RANGE",
     .help = "only START,STOP in seconds, or shares: 10%/2, 0%-50%"},
    {"pid", 0, OPTION_TEXT, INPUT(profile.pids), "LIST", .help = "only these processes"},
    {"tid", 0, OPTION_TEXT, INPUT(profile.tids), "LIST", .help = "only these threads"},
    {"cpu", 'C', OPTION_TEXT, INPUT(profile.cpus), "LIST", .help = "only these CPUs, as in 0,2-3"},
    {0},
};

const struct cli_option input_code_options[] = {
    {"skid", 0, OPTION_CHOICE, INPUT(skid), "on|off",
     .help = "off leaves samples where they were recorded, as perf does"},
    {"vmlinux", 'k', OPTION_PATH, INPUT(profile.binaries.vmlinux), "FILE", .help = "the kernel's image"},
    {"kallsyms", 0, OPTION_PATH, INPUT(profile.binaries.kallsyms), "FILE", .help = "the kernel's symbols"},
    {"symfs", 0, OPTION_PATH, INPUT(profile.binaries.symfs), "FOLDER", .help = "look for binaries under this root"},
    {"source-map", 0, OPTION_TEXT, INPUT(profile.binaries.source_map), "OLD=NEW",
     .help = "sources built under OLD are now under NEW; several are parted by commas"},
    {"demangle", 0, OPTION_SWITCH, INPUT(demangle), .help = "show C++ and Rust names as in the source; on by default"},
    {0},
};

const struct cli_option filter_options[] = {
    {"comms", 'c', OPTION_TEXT, FILTER(comms), "LIST", .help = "only these commands"},
    {"dsos", 'd', OPTION_TEXT, FILTER(dsos), "LIST", .help = "only these shared objects"},
    {"symbols", 'S', OPTION_TEXT, FILTER(symbols), "LIST", .help = "only these functions"},
    {0},
};

struct profile_options input_profile_options(const struct input_settings *input)
{
    struct profile_options options = input->profile;
    options.keep_skid = input->skid == SKID_OFF;
    options.binaries.no_demangle = input->demangle == SWITCH_OFF;
    options.binaries.notices = stderr_notices();
    options.progress = output_progress;
    return options;
}

struct precip_error *input_check_output(const struct profile *profile, const char *path)
{
    for (size_t i = 0; i < profile->sources.len; i++)
        if (reader_reads_file(profile_reader(profile, i), path))
            return precip_error_new(EINVAL, "%s is the recording that is being read; give -o another name", path);
    return NULL;
}

const char *const *input_paths(const struct input_settings *input, size_t *count)
{
    static const char *const default_path = "perf.data";
    *count = MAX(input->paths.len, 1);
    return input->paths.len ? input->paths.items : &default_path;
}

static void list_binaries(struct profile *profile)
{
    precip_automap(struct { struct binary *key; }) sampled = {0};
    precip_vec_each (hit, &profile->hits)
        if (names_code(profile->names, hit->place).binary)
            precip_map_put(&sampled, names_code(profile->names, hit->place).binary, NULL);
    precip_vec_each (entry, &sampled) {
        size_t symbols;
        binary_symbols(entry->key, &symbols);
        const char *problem = binary_problem(entry->key);
        say("%s: %zu functions%s%s", dso_path(entry->key), symbols, problem ? "; " : "", problem ?: "");
    }
}

struct precip_error *input_load_files(const struct input_settings *input, const char *const *paths, size_t count,
                                      struct profile **profile)
{
    struct profile_options options = input_profile_options(input);
    heap_prefer_huge_pages();
    PRECIP_TRY(profile_load(paths, count, &options, profile));
    if (input->verbosity)
        list_binaries(*profile);
    return NULL;
}

struct precip_error *input_load(const struct input_settings *input, struct profile **profile)
{
    size_t count;
    const char *const *paths = input_paths(input, &count);
    return input_load_files(input, paths, count, profile);
}
