#include "profile/hot_types.h"

#include "base/suggest.h"
#include "profile/layout.h"
#include "profile/sharing.h"

struct gathering {
    struct hot_types *types;
    const struct hit_filter *filter;
    struct sharing *sharing; /* NULL unless several threads write */
    PRECIP_MAP(struct { const struct field *key; }) field_ids;
    PRECIP_MAP(struct {
        struct touch {
            uint32_t field;
            place_id place;
        } key;
        struct weight weight;
    }) touches;
};

static void add_to_field(struct gathering *gathering, const struct hit *hit, const struct access *access)
{
    struct hot_types *types = gathering->types;
    struct weight weight = {hit->samples, hit->period};
    int32_t tid = names_thread(types->profile->names, hit->thread).tid;
    uint32_t id = precip_map_intern(&gathering->field_ids, access->field, NULL);
    if (id == types->fields.len)
        precip_vec_push(&types->fields, (struct hot_field){access->field, .tid = tid});
    struct hot_field *hot = &types->fields.items[id];
    weight_add(&hot->weight, weight);
    hot->read_period += access->reads ? hit->period : 0;
    hot->write_period += access->writes ? hit->period : 0;
    hot->is_updated |= access->updates;
    hot->tid = hot->tid == tid ? tid : SEVERAL_THREADS;
    weight_add(&precip_map_put(&gathering->touches, ((struct touch){id, hit->place}), NULL)->weight, weight);
}

static void add_hit(struct gathering *gathering, const struct hit *hit, const struct replayed *sample)
{
    struct hot_types *types = gathering->types;
    if (hit->event != types->event || !hit_filter_accepts(gathering->filter, types->profile, hit))
        return;
    struct access access = profile_access_of(types->profile, hit->place, sample);
    weight_add(&types->outcomes[access.outcome], (struct weight){hit->samples, hit->period});
    if (access.field)
        add_to_field(gathering, hit, &access);
    if (gathering->sharing)
        sharing_add(gathering->sharing, sample, &access);
}

static struct precip_error *add_sample(void *gathering, const struct replayed *sample)
{
    add_hit(gathering, &sample->hit, sample);
    return NULL;
}

/* Whether several threads of one process write, and their samples can be read again. */
static bool may_share_falsely(struct profile *profile, uint32_t event)
{
    precip_automap(struct {
        int32_t key;
        int32_t tid;
    }) first_writers = {0};
    precip_vec_each (hit, &profile->hits) {
        struct thread thread = names_thread(profile->names, hit->thread);
        bool is_new;
        if (hit->event != event || !profile_access_of(profile, hit->place, NULL).updates)
            continue;
        __auto_type first = precip_map_put(&first_writers, thread.pid, &is_new);
        if (!is_new && first->tid != thread.tid)
            return profile_can_replay(profile);
        first->tid = thread.tid;
    }
    return false;
}

static struct precip_error *gather(struct gathering *gathering)
{
    struct profile *profile = gathering->types->profile;
    if (may_share_falsely(profile, gathering->types->event))
        gathering->sharing = sharing_new();
    if (gathering->sharing || profile_fields_need_replay(profile))
        return profile_replay(profile, &(struct replay_visitor){.sample = add_sample, .context = gathering});
    precip_vec_each (hit, &profile->hits)
        add_hit(gathering, hit, NULL);
    return NULL;
}

static void gathering_fini(struct gathering *gathering)
{
    sharing_free(gathering->sharing);
    precip_map_fini(&gathering->field_ids);
    precip_map_fini(&gathering->touches);
}

static void add_source(struct hot_field *hot, struct hot_source source)
{
    precip_vec_each (known, &hot->sources) {
        if (known->source.file == source.source.file && known->source.line == source.source.line &&
            known->function == source.function) {
            weight_add(&known->weight, source.weight);
            return;
        }
    }
    precip_vec_push(&hot->sources, source);
}

static int by_source_weight(const void *left, const void *right)
{
    const struct hot_source *a = left, *b = right;
    return PRECIP_COMPARE(b->weight.period, a->weight.period) ?: PRECIP_COMPARE(a->source.line, b->source.line);
}

static int by_field_weight(const void *left, const void *right)
{
    const struct hot_field *a = left, *b = right;
    return PRECIP_COMPARE(b->weight.period, a->weight.period) ?: strcmp(a->field->type->name, b->field->type->name)
                                                              ?: PRECIP_COMPARE(a->field->offset, b->field->offset);
}

static int by_type_weight(const void *left, const void *right)
{
    const struct hot_type *a = left, *b = right;
    return PRECIP_COMPARE(b->weight.period, a->weight.period) ?: strcmp(a->type->name, b->type->name);
}

static void find_sources(const struct gathering *gathering)
{
    struct hot_types *types = gathering->types;
    struct names *names = types->profile->names;
    precip_vec_each (touch, &gathering->touches)
        add_source(&types->fields.items[touch->key.field],
                   (struct hot_source){names_line_at(names, touch->key.place),
                                       names_function_at(names, touch->key.place), touch->weight});
    precip_vec_each (hot, &types->fields)
        precip_vec_sort(&hot->sources, by_source_weight);
}

static void group_by_type(struct hot_types *types)
{
    precip_automap(struct { struct type *key; }) ids = {0};
    precip_vec_sort(&types->fields, by_field_weight);
    precip_vec_each (hot, &types->fields) {
        uint32_t id = precip_map_intern(&ids, hot->field->type, NULL);
        if (id == types->types.len)
            precip_vec_push(&types->types, (struct hot_type){.type = hot->field->type});
        weight_add(&types->types.items[id].weight, hot->weight);
        precip_vec_push(&types->types.items[id].fields, hot);
    }
    precip_vec_sort(&types->types, by_type_weight);
}

struct precip_error *hot_types_build(struct profile *profile, uint32_t event, const struct hit_filter *filter,
                                     struct hot_types **built)
{
    precip_auto(hot_types) *types = precip_new(struct hot_types);
    const struct profile_event *counted = &profile->events.items[event];
    *types = (struct hot_types){profile, event, .total = {counted->samples, counted->period}};
    precip_scoped(gathering_fini) struct gathering gathering = {.types = types, .filter = filter};
    PRECIP_TRY(gather(&gathering));
    find_sources(&gathering);
    group_by_type(types);
    if (gathering.sharing)
        sharing_advise(gathering.sharing, types);
    precip_vec_each (type, &types->types) {
        layout_build(type);
        layout_advise(types, type);
    }
    types->remedy = profile_types_remedy(profile, event);
    *built = precip_move(&types);
    return NULL;
}

void hot_types_free(struct hot_types *types)
{
    if (!types)
        return;
    precip_vec_each (type, &types->types) {
        precip_vec_fini(&type->fields);
        precip_vec_fini(&type->layout);
    }
    precip_vec_each (hot, &types->fields)
        precip_vec_fini(&hot->sources);
    precip_vec_each (advice, &types->advice)
        free(advice->text);
    precip_vec_fini(&types->types);
    precip_vec_fini(&types->fields);
    precip_vec_fini(&types->advice);
    free(types->remedy);
    free(types);
}

char *hot_types_remark(struct profile *profile, uint32_t event)
{
    precip_auto(hot_types) *types = NULL;
    if (may_share_falsely(profile, event))
        precip_error_free(hot_types_build(profile, event, &(struct hit_filter){0}, &types));
    if (!types || !types->advice.len || types->advice.items[0].kind != ADVICE_FALSE_SHARING)
        return profile_types_remedy(profile, event);
    const char *sharing = types->advice.items[0].text;
    return types->remedy ? precip_format("%s %s", types->remedy, sharing) : precip_strdup(sharing);
}

struct precip_error *hot_types_check_name(const struct hot_types *types, const char *name)
{
    struct precip_suggestion suggestion = {.typed = name};
    precip_vec_each (hot, &types->types) {
        if (!*name || type_answers_to(hot->type, name))
            return NULL;
        precip_suggestion_offer(&suggestion, hot->type->name);
        precip_suggestion_offer(&suggestion, type_bare_name(hot->type));
    }
    if (suggestion.best)
        return precip_error_new(ENOENT, "no sample touches a type named '%s'; did you mean '%s'?", name,
                                suggestion.best);
    return precip_error_new(ENOENT, "no sample touches a type named '%s'; %s", name,
                            types->remedy ?: "`precip report -s type` lists the types");
}
