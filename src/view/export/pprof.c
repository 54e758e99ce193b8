/* pprof's gzipped protocol buffer. Concatenated messages merge, so each part is packed and written as it is made. */
#include <gelf.h>
#include <zlib.h>

#include "pprof.pb-c.h"
#include "view/export/export.h"
#include "view/trust.h"

struct summed_sample {
    struct sample_key {
        thread_id thread;
        place_id place;
        stack_id callers;
    } key;
    int64_t values[2]; /* samples and period */
};

struct written_function {
    struct function_key {
        int64_t name, file;
    } key;
};

struct used_binary {
    struct binary *key;
    uint64_t lowest, highest;
};

struct pprof {
    gzFile out;
    struct profile *profile;
    const struct export_spec *spec;
    PRECIP_VEC(uint8_t) packed;
    PRECIP_VEC(uint64_t) stack;
    struct precip_strings strings;
    PRECIP_MAP(struct written_function) functions;
    PRECIP_MAP(struct used_binary) binaries;
    bool *has_location; /* by place */
};

static void write_part(struct pprof *pprof, const Pprof__Profile *part)
{
    precip_vec_reserve(&pprof->packed, pprof__profile__get_packed_size(part));
    gzfwrite(pprof->packed.items, 1, pprof__profile__pack(part, pprof->packed.items), pprof->out);
}

/* Writes one more item of a repeated member of the profile. */
#define WRITE_ITEM(pprof, member, item)                                                                                \
    do {                                                                                                               \
        Pprof__Profile part_ = PPROF__PROFILE__INIT;                                                                   \
        __auto_type item_ = (item);                                                                                    \
        part_.member = &item_;                                                                                         \
        part_.n_##member = 1;                                                                                          \
        write_part(pprof, &part_);                                                                                     \
    } while (0)

static int64_t string_of(struct pprof *pprof, const char *text)
{
    size_t known = pprof->strings.texts.len;
    uint32_t id = precip_string_id(&pprof->strings, text);
    if (id == known) {
        precip_autofree char *safe = text_safe(text);
        WRITE_ITEM(pprof, strings, safe);
    }
    return id;
}

static uint64_t function_of(struct pprof *pprof, const struct frame *frame, const char *file)
{
    bool is_new;
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.name = string_of(pprof, names_function(pprof->profile->names, frame->function).name);
    function.file = string_of(pprof, file ?: "");
    function.id =
        precip_map_intern(&pprof->functions, ((struct function_key){function.name, function.file}), &is_new) + 1;
    if (is_new)
        WRITE_ITEM(pprof, functions, &function);
    return function.id;
}

static uint64_t mapping_of(struct pprof *pprof, struct code code)
{
    bool is_new;
    if (!code.binary)
        return 0;
    struct used_binary *used = precip_map_put(&pprof->binaries, code.binary, &is_new);
    used->lowest = is_new ? code.addr : MIN(used->lowest, code.addr);
    used->highest = MAX(used->highest, code.addr);
    return binary_index(code.binary) + 1;
}

static uint64_t location_of(struct pprof *pprof, place_id place)
{
    if (pprof->has_location[place])
        return place + 1;
    pprof->has_location[place] = true;
    struct names *names = pprof->profile->names;
    struct frames frames = names_frames_at(names, place, true);
    size_t skipped = pprof->spec->inlines ? 0 : frames.len - 1, count = frames.len - skipped;
    precip_autofree Pprof__Line *lines = precip_alloc(count, sizeof(*lines));
    precip_autofree Pprof__Line **pointers = precip_alloc(count, sizeof(*pointers));
    for (size_t i = 0; i < count; i++) {
        const struct frame *frame = &frames.items[skipped + i];
        pprof__line__init(pointers[i] = &lines[i]);
        struct source_line source = names_frame_line(names, place, frame);
        lines[i].function = function_of(pprof, frame, source.file);
        lines[i].line = source.line;
    }
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = place + 1;
    location.mapping = mapping_of(pprof, names_instruction(names, place));
    location.address = location.mapping ? names_instruction(names, place).addr : 0;
    location.lines = pointers;
    location.n_lines = count;
    WRITE_ITEM(pprof, locations, &location);
    return location.id;
}

static void write_sample(struct pprof *pprof, struct summed_sample *summed)
{
    struct names *names = pprof->profile->names;
    struct thread thread = names_thread(names, summed->key.thread);
    pprof->stack.len = 0;
    precip_vec_push(&pprof->stack, location_of(pprof, summed->key.place));
    for (stack_id stack = summed->key.callers; stack != STACK_EMPTY; stack = names_stack(names, stack).caller)
        precip_vec_push(&pprof->stack, location_of(pprof, names_stack(names, stack).place));

    Pprof__Label comm = PPROF__LABEL__INIT, pid = PPROF__LABEL__INIT, tid = PPROF__LABEL__INIT;
    Pprof__Label *labels[] = {&comm, &pid, &tid};
    comm.key = string_of(pprof, "comm");
    comm.text = string_of(pprof, thread.comm);
    pid.key = string_of(pprof, "pid");
    pid.number = thread.pid;
    tid.key = string_of(pprof, "tid");
    tid.number = thread.tid;
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.locations = pprof->stack.items;
    sample.n_locations = pprof->stack.len;
    sample.values = summed->values;
    sample.n_values = PRECIP_COUNT(summed->values);
    sample.labels = labels;
    sample.n_labels = PRECIP_COUNT(labels);
    WRITE_ITEM(pprof, samples, &sample);
}

static void write_samples(struct pprof *pprof)
{
    precip_automap(struct summed_sample) samples = {0};
    precip_vec_each (hit, &pprof->profile->hits) {
        if (hit->event != pprof->spec->event || !hit_filter_accepts(&pprof->spec->filter, pprof->profile, hit))
            continue;
        struct summed_sample *summed =
            precip_map_put(&samples, ((struct sample_key){hit->thread, hit->place, hit->callers}), NULL);
        summed->values[0] += hit->samples;
        summed->values[1] += hit->period;
    }
    precip_vec_each (summed, &samples)
        write_sample(pprof, summed);
}

/* Addresses are the binary's own, so the mapping is its code segment where the linker put it. */
static void set_segment(Pprof__Mapping *mapping, const struct used_binary *used)
{
    Elf *elf = binary_elf(used->key);
    GElf_Phdr segment;
    mapping->start = mapping->file_offset = used->lowest;
    mapping->end = used->highest + 1;
    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && used->lowest - segment.p_vaddr < segment.p_memsz) {
            mapping->start = segment.p_vaddr;
            mapping->file_offset = segment.p_offset;
            mapping->end = MAX(mapping->end, segment.p_vaddr + segment.p_memsz);
        }
    }
}

static void write_mapping(struct pprof *pprof, const struct used_binary *used)
{
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = binary_index(used->key) + 1;
    mapping.path = string_of(pprof, dso_path(used->key));
    mapping.build_id = string_of(pprof, build_id_text(binary_build_id(used->key)).hex);
    mapping.has_functions = mapping.has_files = mapping.has_lines = mapping.has_inline_frames = true;
    set_segment(&mapping, used);
    WRITE_ITEM(pprof, mappings, &mapping);
}

/* pprof names a profile after its first mapping, which should be the program. */
static int compare_programs_first(const void *left, const void *right)
{
    struct binary *a = ((const struct used_binary *)left)->key, *b = ((const struct used_binary *)right)->key;
    bool a_is_program = binary_kind(a) == BINARY_FILE && !strstr(binary_name(a), ".so");
    bool b_is_program = binary_kind(b) == BINARY_FILE && !strstr(binary_name(b), ".so");
    return PRECIP_COMPARE(b_is_program, a_is_program) ?: PRECIP_COMPARE(binary_index(a), binary_index(b));
}

static void write_heading(struct pprof *pprof)
{
    const struct profile_event *event = &pprof->profile->events.items[pprof->spec->event];
    Pprof__Measure count = PPROF__MEASURE__INIT, weight = PPROF__MEASURE__INIT, *measures[] = {&count, &weight};
    string_of(pprof, "");
    count.name = string_of(pprof, "samples");
    count.unit = string_of(pprof, "count");
    weight.name = string_of(pprof, profile_event_is_clock(event) ? "cpu" : event->name);
    weight.unit = string_of(pprof, profile_event_is_clock(event) ? "nanoseconds" : "count");
    Pprof__Profile heading = PPROF__PROFILE__INIT;
    heading.measures = measures;
    heading.n_measures = PRECIP_COUNT(measures);
    heading.period_measure = &weight;
    heading.period = event->period / MAX(event->samples, 1);
    heading.duration_ns = event->last_time_ns - event->first_time_ns;
    write_part(pprof, &heading);

    precip_scoped(trust_fini) struct trust trust = trust_of(pprof->profile, pprof->spec->event);
    precip_vec_each (line, &trust.lines)
        WRITE_ITEM(pprof, comments, string_of(pprof, *line));
}

struct precip_error *export_pprof(FILE *out, struct profile *profile, const struct export_spec *spec)
{
    struct pprof pprof = {.out = gzdopen(dup(fileno(out)), "wb2"), .profile = profile, .spec = spec};
    if (!pprof.out)
        return precip_error_errno("cannot write the profile");
    pprof.has_location = precip_alloc(names_place_count(profile->names), sizeof(bool));
    write_heading(&pprof);
    write_samples(&pprof);
    precip_vec_sort(&pprof.binaries, compare_programs_first);
    precip_vec_each (used, &pprof.binaries)
        write_mapping(&pprof, used);

    free(pprof.has_location);
    precip_vec_fini(&pprof.packed);
    precip_vec_fini(&pprof.stack);
    precip_strings_fini(&pprof.strings);
    precip_map_fini(&pprof.functions);
    precip_map_fini(&pprof.binaries);
    bool written = gzflush(pprof.out, Z_FINISH) == Z_OK;
    return gzclose(pprof.out) == Z_OK && written ? NULL : precip_error_errno("cannot write the profile");
}
