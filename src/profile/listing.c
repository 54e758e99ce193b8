#include "profile/listing.h"

#include <inttypes.h>
#include <math.h>

#include "profile/accesses.h"
#include "profile/lanes.h"

enum { INSN_TEXT_MAX = 192 };

/* A sampled address, and after decoding any instruction. */
struct spot {
    uint64_t addr;
    struct weight blamed, recorded;
    uint64_t target_addr, data_addr;
    uint8_t flow;
    bool valid;
};
typedef PRECIP_VEC(struct spot) spot_list;

static int lowest_first(const void *left, const void *right)
{
    return PRECIP_COMPARE(((const struct spot *)left)->addr, ((const struct spot *)right)->addr);
}

static struct code code_of(const struct listing *listing, place_id place)
{
    return names_code(listing->heat->profile->names, place);
}

/* One spot for each sampled address, in order. */
static void gather_sampled(const struct listing *listing, spot_list *sampled)
{
    precip_vec_each (move, &listing->function->moves) {
        struct code blamed = code_of(listing, move->blamed), raw = code_of(listing, move->raw);
        if (hot_function_holds(listing->function, blamed))
            precip_vec_push(sampled, {.addr = blamed.addr, .blamed = move->weight});
        if (hot_function_holds(listing->function, raw))
            precip_vec_push(sampled, {.addr = raw.addr, .recorded = move->weight});
    }
    precip_vec_sort(sampled, lowest_first);
    size_t kept = 0;
    precip_vec_each (spot, sampled) {
        if (kept && sampled->items[kept - 1].addr == spot->addr) {
            weight_add(&sampled->items[kept - 1].blamed, spot->blamed);
            weight_add(&sampled->items[kept - 1].recorded, spot->recorded);
        } else {
            sampled->items[kept++] = *spot;
        }
    }
    sampled->len = kept;
}

/* Returns the instruction's length. */
static unsigned decode_spot(struct binary *binary, struct spot *spot)
{
    struct insn insn;
    spot->valid = binary_arch(binary)->decode(binary_bytes(binary, spot->addr), spot->addr, &insn);
    if (!spot->valid)
        return binary_arch(binary)->elf_machine == EM_AARCH64 ? 4 : 1;
    spot->flow = insn.flow;
    if (!insn.indirect && (insn.flow == FLOW_BRANCH || insn.flow == FLOW_JUMP || insn.flow == FLOW_CALL))
        spot->target_addr = insn.target;
    if (insn.memory.base == REG_PC)
        spot->data_addr = insn.memory.displacement;
    return insn.length;
}

/* A sampled address starts an instruction, whatever the sweep makes of the bytes before it: they may be data. */
static void sweep(const struct hot_function *function, const spot_list *sampled, spot_list *all)
{
    size_t next = 0;
    for (uint64_t addr = function->start; addr < function->end;) {
        bool is_sampled = next < sampled->len && sampled->items[next].addr == addr;
        struct spot spot = is_sampled ? sampled->items[next++] : (struct spot){.addr = addr};
        uint64_t limit = next < sampled->len ? sampled->items[next].addr : function->end;
        if (binary_bytes(function->binary, addr).size)
            addr += MIN(decode_spot(function->binary, &spot), limit - addr);
        else
            addr = limit;
        precip_vec_push(all, spot);
    }
}

/* Appends " <name+0x10>" for a place in the code or the data, if it has a name. */
static char *named_text(const struct listing *listing, const char *text, const char *mark, const struct symbol *symbol,
                        uint64_t addr)
{
    const struct hot_function *function = listing->function;
    uint64_t offset = addr - symbol->start;
    if (offset && symbol->start == function->start)
        return precip_format("%s%s<+%#" PRIx64 ">", text, mark, offset);
    const char *name = binary_symbol_name(function->binary, symbol);
    return offset ? precip_format("%s%s<%s+%#" PRIx64 ">", text, mark, name, offset)
                  : precip_format("%s%s<%s>", text, mark, name);
}

static const char *text_of(struct listing *listing, const struct spot *spot)
{
    struct binary *binary = listing->function->binary;
    if (!spot->valid)
        return listing->problem ? "" : "(bad)";
    char plain[INSN_TEXT_MAX];
    binary_arch(binary)->format(binary_bytes(binary, spot->addr), spot->addr, plain, sizeof(plain));

    precip_autofree char *named = NULL;
    const struct symbol *symbol;
    if (spot->target_addr && (symbol = binary_symbol_at(binary, spot->target_addr)))
        named = named_text(listing, plain, " ", symbol, spot->target_addr);
    else if (spot->data_addr &&
             (symbol = binary_variable_at(binary, spot->data_addr) ?: binary_symbol_at(binary, spot->data_addr)))
        named = named_text(listing, plain, "  # ", symbol, spot->data_addr);
    return precip_arena_copy(&listing->arena, named ?: plain, strlen(named ?: plain));
}

static void name_field(struct listing *listing, struct listing_insn *insn)
{
    const struct field *field =
        profile_access_at(listing->heat->profile, (struct code){listing->function->binary, insn->addr})->field;
    if (!field)
        return;
    precip_autofree char *name =
        precip_format("%s%s%s", field->type->name, *field->path && *field->path != '[' ? "." : "", field->path);
    insn->field = precip_arena_copy(&listing->arena, name, strlen(name));
    insn->type = field->type;
}

static void keep_spot(struct listing *listing, const struct spot *spot, const struct listing_options *options)
{
    struct listing_insn insn = {
        .addr = spot->addr,
        .text = text_of(listing, spot),
        .blamed = spot->blamed,
        .recorded = spot->recorded,
        .skipped_before = listing->skipped_after,
        .flow = spot->flow,
        .target_addr = spot->target_addr,
        .lane = -1,
    };
    if (options->source && listing->function->binary)
        insn.source = binary_line_at(listing->function->binary, spot->addr);
    if (options->fields && spot->valid && spot->blamed.samples)
        name_field(listing, &insn);
    listing->skipped_after = 0;
    precip_vec_push(&listing->insns, insn);
}

static bool has_samples(const struct spot *spot)
{
    return spot->blamed.samples || spot->recorded.samples;
}

static void keep_near_samples(struct listing *listing, const spot_list *all, const struct listing_options *options)
{
    size_t ahead = 0, keep_until = 0; /* the next spot with samples, and the end of the last one's context */
    for (size_t i = 0; i < all->len; i++) {
        while (ahead < all->len && (ahead < i || !has_samples(&all->items[ahead])))
            ahead++;
        if (ahead == i)
            keep_until = i + options->context + 1;
        if (options->context == LISTING_WHOLE || i < keep_until || (ahead < all->len && ahead - i <= options->context))
            keep_spot(listing, &all->items[i], options);
        else
            listing->skipped_after++;
    }
}

static uint32_t listing_find(const struct listing *listing, uint64_t addr)
{
    size_t count = precip_upper_bound(listing->insns.items, listing->insns.len, addr, addr);
    return count && listing->insns.items[count - 1].addr == addr ? count - 1 : LISTING_NO_INSN;
}

static int by_blamed_then_weight(const void *left, const void *right)
{
    const struct move *a = left, *b = right;
    return PRECIP_COMPARE(a->blamed, b->blamed) ?: PRECIP_COMPARE(b->weight.period, a->weight.period) ?: PRECIP_COMPARE(a->raw, b->raw);
}

static void attach_origins(struct listing *listing)
{
    struct move *origins = precip_arena_alloc(&listing->arena, (listing->function->moves.len + 1) * sizeof(*origins));
    size_t count = 0;
    precip_vec_each (move, &listing->function->moves)
        if (move->blamed != move->raw && hot_function_holds(listing->function, code_of(listing, move->blamed)))
            origins[count++] = *move;
    qsort(origins, count, sizeof(*origins), by_blamed_then_weight);
    for (const struct move *move = origins; move < origins + count; move++) {
        struct listing_insn *insn = &listing->insns.items[listing_find(listing, code_of(listing, move->blamed).addr)];
        if (!insn->origin_count++)
            insn->origins = move;
    }
}

static int heaviest_insn_first(const void *left, const void *right, void *context)
{
    const struct listing_insn *insns = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return PRECIP_COMPARE(insns[b].blamed.period, insns[a].blamed.period) ?: PRECIP_COMPARE(a, b);
}

static void rank_insns(struct listing *listing)
{
    for (uint32_t i = 0; i < listing->insns.len; i++)
        if (listing->insns.items[i].blamed.samples)
            precip_vec_push(&listing->hottest, i);
    if (listing->hottest.len)
        qsort_r(listing->hottest.items, listing->hottest.len, sizeof(uint32_t), heaviest_insn_first,
                listing->insns.items);
}

static int heaviest_line_first(const void *left, const void *right)
{
    const struct listing_line *a = left, *b = right;
    return PRECIP_COMPARE(b->blamed.period, a->blamed.period) ?: PRECIP_COMPARE(a->source.line, b->source.line) ?: strcmp(a->source.file, b->source.file);
}

struct line_entry {
    struct line_key {
        const char *file; /* interned */
        uint64_t line;
    } key;
    struct listing_line line;
};

static void rank_lines(struct listing *listing)
{
    precip_automap(struct line_entry) lines = {0};
    precip_vec_each (insn, &listing->insns) {
        if (!insn->source.file || !(insn->blamed.samples || insn->recorded.samples))
            continue;
        struct line_key key = {names_intern(listing->heat->profile->names, insn->source.file), insn->source.line};
        struct listing_line *line = &precip_map_put(&lines, key, NULL)->line;
        line->source = insn->source;
        weight_add(&line->blamed, insn->blamed);
        weight_add(&line->recorded, insn->recorded);
    }
    precip_vec_each (entry, &lines)
        precip_vec_push(&listing->lines, entry->line);
    precip_vec_sort(&listing->lines, heaviest_line_first);
}

/* The caller frees. NULL if the code can be shown. */
static char *problem_of(const struct hot_function *function)
{
    struct binary *binary = function->binary;
    if (!binary)
        return precip_strdup("the recording does not say what was mapped at this address");
    if (binary_bytes(binary, function->start).size)
        return binary_arch(binary) ? NULL : precip_strdup("precip reads only x86-64 and arm64 instructions");
    if (binary_problem(binary))
        return precip_format("%s: %s", binary_path(binary), binary_problem(binary));
    if (binary_kind(binary) == BINARY_KERNEL)
        return precip_strdup("the kernel's code is not readable; name the matching vmlinux file with --vmlinux");
    if (binary_is_jit(binary))
        return precip_strdup("a perf map names JIT code but does not hold it; have the runtime write a jitdump");
    return precip_format("the code of %s was not found; --symfs names a folder that holds it", binary_path(binary));
}

struct listing *listing_build(const struct heat *heat, const struct hot_function *function,
                              const struct listing_options *options)
{
    struct listing *listing = precip_new(struct listing);
    listing->heat = heat;
    listing->function = function;
    precip_autofree char *problem = problem_of(function);
    if (problem)
        listing->problem = precip_arena_copy(&listing->arena, problem, strlen(problem));

    precip_scoped(precip_vec_fini) spot_list sampled = {0}, all = {0};
    gather_sampled(listing, &sampled);
    if (!problem)
        sweep(function, &sampled, &all);
    keep_near_samples(listing, problem ? &sampled : &all, options);
    precip_vec_each (insn, &listing->insns)
        insn->target = insn->target_addr ? listing_find(listing, insn->target_addr) : LISTING_NO_INSN;
    lanes_assign(listing);
    attach_origins(listing);
    rank_insns(listing);
    rank_lines(listing);
    return listing;
}

void listing_free(struct listing *listing)
{
    if (!listing)
        return;
    precip_vec_fini(&listing->insns);
    precip_vec_fini(&listing->hottest);
    precip_vec_fini(&listing->lines);
    precip_arena_fini(&listing->arena);
    free(listing);
}

/* Wilson's interval, which stays honest for a handful of samples and for shares near 0 or 100%. */
static double margin_of(uint64_t part, uint64_t whole)
{
    const double z = 1.96;
    if (!whole)
        return 0;
    double n = (double)whole, share = (double)part / n;
    return 100 * z * sqrt(n * share * (1 - share) + z * z / 4) / (n + z * z);
}

struct listing_shares listing_shares(const struct listing *listing, struct weight blamed, struct weight recorded,
                                     enum percent_type type)
{
    bool global = type == PERCENT_GLOBAL_PERIOD || type == PERCENT_GLOBAL_HITS;
    bool hits = type == PERCENT_LOCAL_HITS || type == PERCENT_GLOBAL_HITS;
    struct weight whole = global ? listing->heat->total : listing->function->blamed;
    struct weight raw_whole = global ? listing->heat->total : listing->function->recorded;
    return (struct listing_shares){
        .percent = hits ? percent_of(blamed.samples, whole.samples) : percent_of(blamed.period, whole.period),
        .raw_percent =
            hits ? percent_of(recorded.samples, raw_whole.samples) : percent_of(recorded.period, raw_whole.period),
        .margin = margin_of(blamed.samples, whole.samples),
    };
}
