#include "profile/heat.h"

struct move_entry {
    struct move_key {
        place_id blamed, raw;
    } key;
    struct move move;
};
typedef PRECIP_MAP(struct move_entry) move_map;

struct function_entry {
    struct code key; /* its start */
    struct hot_function function;
};
typedef PRECIP_MAP(struct function_entry) function_map;

static struct hot_function function_of_place(struct names *names, place_id place)
{
    struct code code = names_code(names, place);
    const struct symbol *symbol = names_symbol_at(names, place);
    function_id id = names_function_at(names, place);
    return (struct hot_function){
        .id = id,
        .name = names_function(names, id).name,
        .binary = code.binary,
        .has_symbol = symbol != NULL,
        .start = symbol ? symbol->start : code.addr,
        .end = symbol ? symbol->start + symbol->size : code.addr + 1,
    };
}

struct hot_function heat_cold_function(struct profile *profile, struct code code)
{
    return function_of_place(profile->names, names_add_place(profile->names, code, false));
}

static void add_hit(move_map *moves, const struct hit *hit)
{
    struct move *move = &precip_map_put(moves, ((struct move_key){hit->place, hit->raw}), NULL)->move;
    move->blamed = hit->place;
    move->raw = hit->raw;
    weight_add(&move->weight, (struct weight){hit->samples, hit->period});
    move->estimated_samples += hit->how == HOW_ESTIMATED ? hit->samples : 0;
    move->confidence += (double)hit->confidence * (double)hit->samples; /* a sum until the move is placed */
}

/* The part of a filter that looks at code is left for whole functions, so that it serves both ends of a move. */
static void gather_moves(struct heat *heat, const struct hit_filter *filter, move_map *moves)
{
    precip_vec_each (hit, &heat->profile->hits) {
        if (hit->event != heat->event)
            continue;
        weight_add(&heat->total, (struct weight){hit->samples, hit->period});
        if (hit_filter_accepts_thread(filter, heat->profile, hit->thread))
            add_hit(moves, hit);
    }
}

/* Valid until the next call. NULL if the filter leaves the function out. */
static struct hot_function *function_for(struct heat *heat, const struct hit_filter *filter, function_map *functions,
                                         place_id place)
{
    if (!hit_filter_accepts_function(filter, heat->profile, names_function_at(heat->profile->names, place)))
        return NULL;
    struct hot_function found = function_of_place(heat->profile->names, place);
    bool is_new;
    struct function_entry *entry = precip_map_put(functions, ((struct code){found.binary, found.start}), &is_new);
    if (is_new)
        entry->function = found;
    return &entry->function;
}

bool hot_function_holds(const struct hot_function *function, struct code code)
{
    return function->binary == code.binary && code.addr - function->start < function->end - function->start;
}

static void place_move(struct heat *heat, const struct hit_filter *filter, function_map *functions, struct move move)
{
    move.confidence /= (double)MAX(move.weight.samples, 1);
    struct hot_function *function = function_for(heat, filter, functions, move.blamed);
    if (function) {
        weight_add(&function->blamed, move.weight);
        precip_vec_push(&function->moves, move);
    }
    if (!function || !hot_function_holds(function, names_code(heat->profile->names, move.raw))) {
        function = function_for(heat, filter, functions, move.raw);
        if (!function)
            return;
        precip_vec_push(&function->moves, move);
    }
    weight_add(&function->recorded, move.weight);
}

static int heaviest_function_first(const void *left, const void *right)
{
    const struct hot_function *a = left, *b = right;
    return PRECIP_COMPARE(b->blamed.period, a->blamed.period)       ?:
           PRECIP_COMPARE(b->recorded.period, a->recorded.period) ?:
           strcmp(a->name, b->name)                               ?: PRECIP_COMPARE(a->start, b->start);
}

struct heat *heat_build(struct profile *profile, uint32_t event, const struct hit_filter *filter)
{
    struct heat *heat = precip_new(struct heat);
    heat->profile = profile;
    heat->event = event;
    struct hit_filter wanted = filter ? *filter : (struct hit_filter){0};

    precip_scoped(precip_map_fini) move_map moves = {0};
    precip_scoped(precip_map_fini) function_map functions = {0};
    gather_moves(heat, &wanted, &moves);
    precip_vec_each (entry, &moves)
        place_move(heat, &wanted, &functions, entry->move);
    precip_vec_each (entry, &functions)
        precip_vec_push(&heat->functions, entry->function);
    precip_vec_sort(&heat->functions, heaviest_function_first);
    return heat;
}

void heat_free(struct heat *heat)
{
    if (!heat)
        return;
    precip_vec_each (function, &heat->functions)
        precip_vec_fini(&function->moves);
    precip_vec_fini(&heat->functions);
    free(heat);
}

const struct hot_function *heat_function_at(const struct heat *heat, struct code code)
{
    precip_vec_each (function, &heat->functions)
        if (hot_function_holds(function, code))
            return function;
    return NULL;
}

struct site {
    place_id place;
    bool is_call;
    uint64_t period;
};

static int heaviest_site_first(const void *left, const void *right)
{
    const struct site *a = left, *b = right;
    return PRECIP_COMPARE(b->period, a->period) ?: PRECIP_COMPARE(a->place, b->place);
}

/* One for each place, heaviest first. The caller frees. */
static struct site *weigh_sites(const struct heat *heat)
{
    struct names *names = heat->profile->names;
    struct site *sites = precip_alloc(names_place_count(names), sizeof(*sites));
    precip_autofree uint64_t *stacks = precip_alloc(names_stack_count(names), sizeof(*stacks));
    for (place_id place = 0; place < names_place_count(names); place++)
        sites[place].place = place;
    precip_vec_each (hit, &heat->profile->hits) {
        if (hit->event == heat->event) {
            sites[hit->place].period += hit->period;
            stacks[hit->callers] += hit->period;
        }
    }
    for (stack_id stack = names_stack_count(names); --stack != STACK_EMPTY;) {
        struct stack_node node = names_stack(names, stack);
        stacks[node.caller] += stacks[stack];
        sites[node.place].period += stacks[stack];
        sites[node.place].is_call = true;
    }
    qsort(sites, names_place_count(names), sizeof(*sites), heaviest_site_first);
    return sites;
}

bool heat_find_site(const struct heat *heat, function_id function, struct code *site)
{
    struct names *names = heat->profile->names;
    precip_autofree struct site *sites = weigh_sites(heat);
    for (const struct site *at = sites, *end = sites + names_place_count(names); at < end; at++) {
        *site = names_code(names, at->place);
        site->addr -= at->is_call;
        if (site->binary != names_function(names, function).binary)
            continue;
        struct frames frames = names_frames_at(names, at->place, true);
        for (size_t i = 0; i < frames.len; i++)
            if (frames.items[i].function == function)
                return true;
    }
    return false;
}

static bool hosts_one_of(struct names *names, const struct hot_function *function, const char *list)
{
    precip_autofree char *original = precip_format("%.*s", (int)function_name_stem(function->name), function->name);
    if (name_list_holds(list, original))
        return true;
    precip_vec_each (move, &function->moves) {
        struct frames frames = names_frames_at(names, move->blamed, true);
        for (size_t i = 0; i + 1 < frames.len; i++)
            if (hot_function_holds(function, names_code(names, move->blamed)) &&
                name_list_holds(list, names_function(names, frames.items[i].function).name))
                return true;
    }
    return false;
}

char *heat_hosts_of(const struct heat *heat, const char *names)
{
    char *hosts = NULL;
    precip_vec_each (function, &heat->functions) {
        if (hosts_one_of(heat->profile->names, function, names)) {
            precip_autofree char *earlier = hosts;
            hosts = precip_format("%s%s%s", earlier ?: "", earlier ? "," : "", function->name);
        }
    }
    return hosts;
}
