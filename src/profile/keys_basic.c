/* The sort keys that every recording has: who ran, and where. */
#include <inttypes.h>
#include <json-c/json.h>

#include "profile/keys_shared.h"

static struct thread thread_of(const struct key_input *input)
{
    return names_thread(input->profile->names, input->hit->thread);
}

static uint64_t comm_value(const struct key_input *input)
{
    return (uintptr_t)thread_of(input).comm;
}

const struct sort_key key_comm = {
    .name = "comm", .heading = "Command", .is_coarse = true, .value = comm_value, .text = key_interned_text};

/* A thread or a process is shown under the last name that it had. */
static const char *task_text(struct profile *profile, uint64_t value, char buffer[KEY_TEXT_MAX])
{
    snprintf(buffer, KEY_TEXT_MAX, "%7d:%s", (int32_t)value, names_comm_of(profile->names, value));
    return buffer;
}

static uint64_t tid_value(const struct key_input *input)
{
    return thread_of(input).tid;
}

static uint64_t tgid_value(const struct key_input *input)
{
    return thread_of(input).pid;
}

#define INTEGER_JSON(member)                                                                                           \
    static void member##_json(__attribute__((unused)) struct profile *profile, uint64_t value,                         \
                              struct json_object *row)                                                                 \
    {                                                                                                                  \
        json_object_object_add(row, #member, json_object_new_int((int32_t)value));                                     \
    }
INTEGER_JSON(pid)
INTEGER_JSON(tid)
INTEGER_JSON(tgid)
INTEGER_JSON(cpu)

const struct sort_key key_tid = {.name = "tid",
                                 .heading = "    Tid:Command",
                                 .is_coarse = true,
                                 .value = tid_value,
                                 .text = task_text,
                                 .json = tid_json};

/* As in perf, where a pid is the kernel's word for a thread and a tgid for a process. */
static const struct sort_key key_pid = {.name = "pid",
                                        .heading = "    Pid:Command",
                                        .is_coarse = true,
                                        .value = tid_value,
                                        .text = task_text,
                                        .json = pid_json};
static const struct sort_key key_tgid = {.name = "tgid",
                                         .alias = "process",
                                         .heading = "   Tgid:Command",
                                         .is_coarse = true,
                                         .value = tgid_value,
                                         .text = task_text,
                                         .json = tgid_json};

static uint64_t cpu_value(const struct key_input *input)
{
    return input->hit->cpu;
}

static const char *cpu_text(__attribute__((unused)) struct profile *profile, uint64_t value, char buffer[KEY_TEXT_MAX])
{
    snprintf(buffer, KEY_TEXT_MAX, "%.3d", (int32_t)value);
    return buffer;
}

static char *cpu_remedy(struct profile *profile, uint32_t event)
{
    if (profile->events.items[event].recorded->sample_fields & PERF_SAMPLE_CPU)
        return NULL;
    return precip_strdup("The samples do not say which CPU took them; record with --sample-cpu.");
}

static const struct sort_key key_cpu = {.name = "cpu",
                                        .heading = "CPU",
                                        .is_coarse = true,
                                        .needs_cpu = true,
                                        .remedy = cpu_remedy,
                                        .value = cpu_value,
                                        .text = cpu_text,
                                        .json = cpu_json};

static uint64_t dso_value(const struct key_input *input)
{
    return (uintptr_t)names_code(input->profile->names, input->place).binary;
}

static const char *dso_text(__attribute__((unused)) struct profile *profile, uint64_t value,
                            __attribute__((unused)) char buffer[KEY_TEXT_MAX])
{
    return dso_name((struct binary *)value);
}

const struct sort_key key_dso = {.name = "dso",
                                 .heading = "Shared Object",
                                 .is_coarse = true,
                                 .is_code = true,
                                 .value = dso_value,
                                 .text = dso_text};

static uint64_t symbol_value(const struct key_input *input)
{
    return input->frame->function;
}

static const char *symbol_text(struct profile *profile, uint64_t value,
                               __attribute__((unused)) char buffer[KEY_TEXT_MAX])
{
    return names_function(profile->names, value).name;
}

static const char *symbol_tag(struct profile *profile, uint64_t value)
{
    return binary_is_kernel(names_function(profile->names, value).binary) ? "[k] " : "[.] ";
}

const struct sort_key key_symbol = {.name = "symbol",
                                    .alias = "sym",
                                    .heading = "Symbol",
                                    .is_coarse = true,
                                    .is_code = true,
                                    .value = symbol_value,
                                    .text = symbol_text,
                                    .tag = symbol_tag};

/* Code without lines is grouped by function. */
static uint64_t srcline_value(const struct key_input *input)
{
    struct names *names = input->profile->names;
    struct source_line source = names_line_at(names, input->place);
    precip_autofree char *text = source.file
                                     ? precip_format("%s:%u", source.file, source.line)
                                     : precip_format("?%s:?", names_function(names, input->frame->function).name);
    return (uintptr_t)names_intern(names, text);
}

static const char *short_path_text(__attribute__((unused)) struct profile *profile, uint64_t value,
                                   __attribute__((unused)) char buffer[KEY_TEXT_MAX])
{
    const char *text = (const char *)value;
    return *text == '?' ? text + 1 : basename(text);
}

const struct sort_key key_srcline = {
    .name = "srcline", .heading = "Source:Line", .is_code = true, .value = srcline_value, .text = short_path_text};

static uint64_t srcfile_value(const struct key_input *input)
{
    struct names *names = input->profile->names;
    return (uintptr_t)(names_line_at(names, input->place).file ?: names_intern(names, "[unknown]"));
}

static const struct sort_key key_srcfile = {
    .name = "srcfile", .heading = "Source File", .is_code = true, .value = srcfile_value, .text = short_path_text};

static uint64_t symoff_value(const struct key_input *input)
{
    return input->place;
}

static const char *symoff_text(struct profile *profile, uint64_t place, char buffer[KEY_TEXT_MAX])
{
    const struct symbol *symbol = names_symbol_at(profile->names, place);
    const char *name = names_function(profile->names, names_function_at(profile->names, place)).name;
    if (!symbol)
        return name;
    snprintf(buffer, KEY_TEXT_MAX, "%.*s+0x%" PRIx64, KEY_TEXT_MAX - (int)sizeof("+0x0123456789abcdef"), name,
             names_code(profile->names, place).addr - symbol->start);
    return buffer;
}

static const struct sort_key key_symoff = {
    .name = "symoff", .heading = "Symbol Offset", .is_code = true, .value = symoff_value, .text = symoff_text};

const struct sort_key *const basic_keys[] = {
    &key_comm, &key_dso,     &key_symbol,  &key_pid,    &key_tid, &key_tgid,
    &key_cpu,  &key_srcline, &key_srcfile, &key_symoff, NULL,
};
