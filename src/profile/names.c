#include "profile/names.h"

#include <inttypes.h>

enum place_kind { PLACE_INSTRUCTION, PLACE_RETURN_ADDRESS, PLACE_CUT };

struct place_entry {
    struct place_key {
        struct code code; /* a cut keeps its reason in `addr` */
        uint64_t kind;
    } key;
};

/* What has been looked up for a place. It lies apart, so that interning touches little memory. */
struct place_details {
    const struct frame *function; /* the function alone, as one frame */
    struct frames inlined;
    struct source_line line;
    const struct symbol *symbol;
    bool has_line, has_symbol;
};

struct function_entry {
    struct function_key {
        struct binary *binary;
        const char *name;
        const char *signature; /* NULL for the first function of the name */
    } key;
    const char *raw_name, *signature;
    const struct frame *as_frame;
};

struct symbol_entry {
    const struct symbol *key;
    function_id function;
};

struct thread_entry {
    struct thread key;
    const char *late_comm;
};

struct comm_entry {
    int32_t key; /* tid */
    const char *comm;
};

struct stack_entry {
    struct stack_node key;
};

struct names_history {
    PRECIP_MAP(struct thread_entry) threads;
    PRECIP_MAP(struct comm_entry) comms;
    PRECIP_MAP(struct stack_entry) stacks;
};

struct names {
    struct precip_strings strings;
    struct precip_arena frames;
    PRECIP_MAP(struct place_entry) places;
    PRECIP_VEC(struct place_details) details;
    PRECIP_MAP(struct function_entry) functions;
    PRECIP_MAP(struct symbol_entry) symbols;
    struct names_history history;
};

static void start_history(struct names *names)
{
    names->history = (struct names_history){0};
    names_add_stack(names, UINT32_MAX, UINT32_MAX); /* takes the id STACK_EMPTY */
}

static void history_fini(struct names_history *history)
{
    precip_map_fini(&history->threads);
    precip_map_fini(&history->comms);
    precip_map_fini(&history->stacks);
}

struct names *names_new(void)
{
    struct names *names = precip_new(struct names);
    start_history(names);
    return names;
}

void names_free(struct names *names)
{
    if (!names)
        return;
    precip_strings_fini(&names->strings);
    precip_arena_fini(&names->frames);
    precip_map_fini(&names->places);
    precip_vec_fini(&names->details);
    precip_map_fini(&names->functions);
    precip_map_fini(&names->symbols);
    history_fini(&names->history);
    free(names);
}

const char *names_intern(struct names *names, const char *text)
{
    return precip_string_intern(&names->strings, text);
}

thread_id names_add_thread(struct names *names, int32_t pid, int32_t tid, const char *comm)
{
    struct thread thread = {pid, tid, names_intern(names, comm)};
    struct comm_entry *process = precip_map_put(&names->history.comms, pid, NULL);
    process->comm = process->comm ?: thread.comm;
    precip_map_put(&names->history.comms, tid, NULL)->comm = thread.comm;
    return precip_map_intern(&names->history.threads, thread, NULL);
}

const char *names_comm_of(const struct names *names, int32_t id)
{
    const struct comm_entry *entry = precip_map_find(&names->history.comms, id);
    return entry ? entry->comm : "";
}

struct thread names_thread(const struct names *names, thread_id thread)
{
    const struct thread_entry *entry = &names->history.threads.items[thread];
    return (struct thread){entry->key.pid, entry->key.tid, entry->late_comm ?: entry->key.comm};
}

void names_rename_thread(struct names *names, thread_id thread, const char *comm)
{
    names->history.threads.items[thread].late_comm = names_intern(names, comm);
}

size_t names_thread_count(const struct names *names)
{
    return names->history.threads.len;
}

place_id names_add_place(struct names *names, struct code code, bool is_return_address)
{
    struct place_key key = {code, is_return_address ? PLACE_RETURN_ADDRESS : PLACE_INSTRUCTION};
    return precip_map_intern(&names->places, key, NULL);
}

void names_prefetch_place(const struct names *names, struct code code)
{
    precip_map_prefetch(&names->places, ((struct place_key){code, PLACE_INSTRUCTION}));
}

place_id names_add_cut(struct names *names, enum stack_end reason)
{
    struct place_key key = {{NULL, reason}, PLACE_CUT};
    return precip_map_intern(&names->places, key, NULL);
}

struct code names_code(const struct names *names, place_id place)
{
    return names->places.items[place].key.code;
}

enum stack_end names_cut_reason(const struct names *names, place_id place)
{
    const struct place_key *key = &names->places.items[place].key;
    return key->kind == PLACE_CUT ? key->code.addr : STACK_WHOLE;
}

size_t names_place_count(const struct names *names)
{
    return names->places.len;
}

static struct place_details *details_of(struct names *names, place_id place)
{
    if (place >= names->details.len)
        precip_vec_extend(&names->details, names->places.len - names->details.len);
    return &names->details.items[place];
}

struct code names_instruction(const struct names *names, place_id place)
{
    const struct place_key *key = &names->places.items[place].key;
    return (struct code){key->code.binary, key->code.addr - (key->kind == PLACE_RETURN_ADDRESS)};
}

const struct symbol *names_symbol_at(struct names *names, place_id place)
{
    struct place_details *details = details_of(names, place);
    struct code code = names_instruction(names, place);
    if (!details->has_symbol && code.binary)
        details->symbol = binary_symbol_at(code.binary, code.addr);
    details->has_symbol = true;
    return details->symbol;
}

/* Parameters are looked at only where two mangled names share a plain one. `raw_name` is NULL without a symbol. */
static function_id add_function(struct names *names, struct binary *binary, const char *name, const char *raw_name)
{
    struct function_key key = {binary, names_intern(names, name), NULL};
    struct function_entry *entry = precip_map_put(&names->functions, key, NULL);
    if (entry->raw_name && raw_name && strcmp(entry->raw_name, raw_name) != 0) {
        const char *first = entry->signature ?: binary_signature(binary, entry->raw_name);
        key.signature = first ? binary_signature(binary, raw_name) : NULL;
        if (key.signature && key.signature != first) {
            entry->signature = first;
            entry = precip_map_put(&names->functions, key, NULL);
            entry->signature = key.signature;
        }
    }
    entry->raw_name = entry->raw_name ?: raw_name;
    return entry - names->functions.items;
}

static function_id find_function(struct names *names, place_id place)
{
    static const char *const cut_names[STACK_END_COUNT] = {
        [STACK_CUT_NO_RULE] = "[cut: no unwind rule]",   [STACK_CUT_OUT_OF_BYTES] = "[cut: stack copy too short]",
        [STACK_CUT_BAD_FRAME] = "[cut: broken frame]",   [STACK_CUT_TOO_DEEP] = "[cut: too deep]",
        [STACK_CUT_NO_BINARY] = "[cut: missing binary]",
    };
    struct code code = names_code(names, place);
    const struct symbol *symbol = names_symbol_at(names, place);
    if (symbol) {
        bool is_new;
        struct symbol_entry *entry = precip_map_put(&names->symbols, symbol, &is_new);
        if (is_new)
            entry->function = add_function(names, code.binary, binary_symbol_name(code.binary, symbol),
                                           binary_symbol_raw_name(code.binary, symbol));
        return entry->function;
    }
    if (names_cut_reason(names, place))
        return add_function(names, NULL, cut_names[names_cut_reason(names, place)], "");
    char address[sizeof("0x0123456789abcdef")];
    snprintf(address, sizeof(address), "0x%016" PRIx64, code.addr);
    return add_function(names, code.binary, address, NULL);
}

static const struct frame *function_frame_at(struct names *names, place_id place)
{
    struct place_details *details = details_of(names, place);
    if (details->function)
        return details->function;
    struct frame frame = {.function = find_function(names, place)};
    struct function_entry *function = &names->functions.items[frame.function];
    if (!function->as_frame)
        function->as_frame = precip_arena_copy(&names->frames, &frame, sizeof(frame));
    return details->function = function->as_frame;
}

function_id names_function_at(struct names *names, place_id place)
{
    return function_frame_at(names, place)->function;
}

struct function names_function(const struct names *names, function_id function)
{
    const struct function_entry *entry = &names->functions.items[function];
    return (struct function){entry->key.binary, entry->key.name, entry->raw_name != NULL, entry->signature};
}

static struct source_line intern_line(struct names *names, struct source_line source)
{
    return (struct source_line){source.file ? names_intern(names, source.file) : NULL, source.line};
}

static struct frames find_inline_frames(struct names *names, place_id place)
{
    struct code code = names_instruction(names, place);
    const struct frame *outermost = function_frame_at(names, place);
    size_t count = 0;
    const struct inline_frame *found = code.binary ? binary_frames_at(code.binary, code.addr, &count) : NULL;
    if (!count)
        return (struct frames){outermost, 1};
    struct frame *frames = precip_arena_alloc(&names->frames, count * sizeof(*frames));
    for (size_t i = 0; i < count; i++) {
        bool inlined = i + 1 < count;
        function_id function =
            inlined ? add_function(names, code.binary, found[i].function, found[i].raw_name) : outermost->function;
        frames[i] = (struct frame){function, inlined, found[i].calls, intern_line(names, found[i].call)};
    }
    return (struct frames){frames, count};
}

struct frames names_frames_at(struct names *names, place_id place, bool inlines)
{
    if (!inlines)
        return (struct frames){function_frame_at(names, place), 1};
    struct place_details *details = details_of(names, place);
    if (!details->inlined.len)
        details->inlined = find_inline_frames(names, place);
    return details->inlined;
}

struct source_line names_line_at(struct names *names, place_id place)
{
    struct place_details *details = details_of(names, place);
    struct code code = names_instruction(names, place);
    if (!details->has_line && code.binary)
        details->line = intern_line(names, binary_line_at(code.binary, code.addr));
    details->has_line = true;
    return details->line;
}

struct source_line names_frame_line(struct names *names, place_id place, const struct frame *frame)
{
    return frame->calls ? frame->call : names_line_at(names, place);
}

stack_id names_add_stack(struct names *names, stack_id caller, place_id place)
{
    struct stack_node node = {caller, place};
    return precip_map_intern(&names->history.stacks, node, NULL);
}

struct stack_node names_stack(const struct names *names, stack_id stack)
{
    return names->history.stacks.items[stack].key;
}

size_t names_stack_count(const struct names *names)
{
    return names->history.stacks.len;
}

/* Turns flags that say which stacks are wanted into their new ids. */
static void carry_stacks_over(struct names *names, const struct names_history *old, stack_id *wanted)
{
    for (stack_id stack = old->stacks.len - 1; stack != STACK_EMPTY; stack--)
        wanted[old->stacks.items[stack].key.caller] |= wanted[stack];
    wanted[STACK_EMPTY] = STACK_EMPTY;
    for (stack_id stack = STACK_EMPTY + 1; stack < old->stacks.len; stack++) {
        struct stack_node node = old->stacks.items[stack].key;
        if (wanted[stack])
            wanted[stack] = names_add_stack(names, wanted[node.caller], node.place);
    }
}

void names_keep_only(struct names *names, thread_id *threads, stack_id *stacks)
{
    precip_scoped(history_fini) struct names_history old = names->history;
    start_history(names);
    carry_stacks_over(names, &old, stacks);
    for (thread_id id = 0; id < old.threads.len; id++) {
        const struct thread_entry *entry = &old.threads.items[id];
        if (threads[id])
            threads[id] = names_add_thread(names, entry->key.pid, entry->key.tid, entry->late_comm ?: entry->key.comm);
    }
}
