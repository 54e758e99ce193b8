#include "profile/diff.h"

#include <math.h>

/* In standard deviations. The first is strict, because a profile has hundreds of rows to go wrong by chance. */
static const double SURE = 3.5, LIKELY = 2;
/* Two runs of one program differ by this share of a row however many samples there are. */
static const double SMALLEST_CHANGE = 0.04;

struct matched_row {
    struct {
        const char *texts[KEYS_MAX];
    } key;
    struct weight sides[SIDES];
};

/* A count of samples varies by its square root. */
static double variance(struct weight weight)
{
    return weight.samples ? pow((double)weight.period, 2) / (double)weight.samples : 0;
}

/* How far `after` is from `before` scaled by `drift`, whose own relative variance is `drift_variance`. */
static double deviations(const struct weight *sides, double drift, double drift_variance)
{
    double expected = (double)sides[BEFORE].period * drift;
    double spread =
        variance(sides[AFTER]) + variance(sides[BEFORE]) * drift * drift + expected * expected * drift_variance;
    return spread ? ((double)sides[AFTER].period - expected) / sqrt(spread) : 0;
}

static bool differs(const struct weight *sides, double drift, double drift_variance)
{
    double expected = (double)sides[BEFORE].period * drift;
    return fabs(deviations(sides, drift, drift_variance)) >= SURE &&
           fabs((double)sides[AFTER].period - expected) >= expected * SMALLEST_CHANGE;
}

/* A busier machine slows everything alike, which says nothing about any one row. */
bool diff_is_significant(const struct diff *diff, const struct diff_row *row)
{
    struct weight rest[SIDES];
    for (int side = 0; side < SIDES; side++)
        rest[side] = (struct weight){diff->total.sides[side].samples - row->sides[side].samples,
                                     diff->total.sides[side].period - row->sides[side].period};
    if (!differs(row->sides, 1, 0))
        return false;
    bool rest_went_along = copysign(1, diff_change(diff, row)) * deviations(rest, 1, 0) >= LIKELY;
    if (!rest_went_along || !rest[BEFORE].period || !rest[AFTER].period)
        return true;
    double drift = (double)rest[AFTER].period / (double)rest[BEFORE].period;
    return differs(row->sides, drift, 1 / (double)rest[BEFORE].samples + 1 / (double)rest[AFTER].samples);
}

static uint64_t size_of_change(const struct diff_row *row)
{
    return MAX(row->sides[AFTER].period, row->sides[BEFORE].period) -
           MIN(row->sides[AFTER].period, row->sides[BEFORE].period);
}

static int compare_rows(const void *left, const void *right)
{
    const struct diff_row *a = left, *b = right;
    return PRECIP_COMPARE(b->significant, a->significant) ?: PRECIP_COMPARE(size_of_change(b), size_of_change(a))
                                                          ?: strcmp(a->texts[0], b->texts[0]);
}

/* Compilers number their clones of a function differently from build to build, as in `sort.isra.0`. */
static const char *stable_text(struct diff *diff, const struct sort_key *key, const char *text)
{
    static const char *const clone_marks[] = {".isra.", ".constprop.", ".part.", ".lto_priv.", ".llvm.", " [clone "};
    size_t length = strlen(text);
    for (size_t i = 0; key == &key_symbol && i < PRECIP_COUNT(clone_marks); i++) {
        const char *mark = strstr(text, clone_marks[i]);
        length = mark ? MIN(length, (size_t)(mark - text)) : length;
    }
    precip_autofree char *stable = precip_format("%.*s", (int)length, text);
    return precip_string_intern(&diff->texts, stable);
}

struct diff diff_of(struct table *const tables[SIDES])
{
    struct diff diff = {.keys = tables[BEFORE]->spec.keys};
    precip_automap(struct matched_row) matched = {0};
    for (int side = 0; side < SIDES; side++) {
        diff.total.sides[side] = (struct weight){tables[side]->samples, tables[side]->period};
        precip_vec_each (row, &tables[side]->rows) {
            struct matched_row named = {0};
            for (size_t i = 0; i < diff.keys.len; i++) {
                char buffer[KEY_TEXT_MAX];
                const struct sort_key *key = diff.keys.items[i];
                named.key.texts[i] = stable_text(&diff, key, key->text(tables[side]->profile, row->values[i], buffer));
            }
            struct weight *weight = &precip_map_put(&matched, named.key, NULL)->sides[side];
            weight->samples += row->samples;
            weight->period += row->period;
        }
    }
    diff.total.significant = differs(diff.total.sides, 1, 0);
    precip_vec_each (both, &matched) {
        struct diff_row *row = precip_vec_extend(&diff.rows, 1);
        memcpy(row->texts, both->key.texts, sizeof(row->texts));
        memcpy(row->sides, both->sides, sizeof(row->sides));
        row->significant = diff_is_significant(&diff, row);
    }
    precip_vec_sort(&diff.rows, compare_rows);
    return diff;
}

void diff_fini(struct diff *diff)
{
    precip_vec_fini(&diff->rows);
    precip_strings_fini(&diff->texts);
}

double diff_change(const struct diff *diff, const struct diff_row *row)
{
    uint64_t whole = diff->total.sides[BEFORE].period;
    return percent_of(row->sides[AFTER].period, whole) - percent_of(row->sides[BEFORE].period, whole);
}
