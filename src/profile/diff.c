#include "profile/diff.h"

#include <math.h>

/* How many rows of one diff chance may flag, on average. Each row gets a part of that by its share. */
static const double FALSE_ALARMS = 0.05;
/* Two runs of one program differ by these shares, of a row and of the total, however many samples there are. */
static const double SMALLEST_CHANGE = 0.05, SMALLEST_OF_TOTAL = 0.0025;
/* The other rows tell how the machine drifted only if they make up this share. */
static const double SMALLEST_WITNESS = 0.1;
static const double LIKELY = 2; /* standard deviations */

struct matched_row {
    struct {
        const char *texts[KEYS_MAX];
    } key;
    struct diff_row row;
};

/*
 * Samples come at even steps, so chance decides only at the ends of a visit to the row. Where visits are short that
 * is every sample. Long ones are trusted only so far, since their own lengths vary.
 */
static double variance_of(const struct row *row)
{
    enum { LONGEST_VISIT = 4 };
    double step = (double)row->period / (double)MAX(row->samples, 1);
    return step * step * fmax((double)row->visits, (double)row->samples / LONGEST_VISIT);
}

static double period_of(const struct diff_row *row, int side)
{
    return (double)row->sides[side].period;
}

/* How far a row is from what it was, once that is scaled by a drift. */
struct departure {
    double share;      /* of what was expected */
    double deviations; /* has the same sign */
};

static struct departure departure_of(const struct diff_row *row, double drift, double drift_variance)
{
    double before = period_of(row, BEFORE), change = period_of(row, AFTER) - before * drift;
    double variance = row->variances[AFTER] + row->variances[BEFORE] * drift * drift + before * before * drift_variance;
    return (struct departure){change / fmax(before * drift, 1), variance ? change / sqrt(variance) : 0};
}

static bool is_beyond_chance(struct departure departure, double share)
{
    return fabs(departure.share) >= SMALLEST_CHANGE &&
           erfc(fabs(departure.deviations) / M_SQRT2) < FALSE_ALARMS * share;
}

/* A busier machine slows everything alike, which says nothing about any one row, and a quieter one hides a slowdown. */
static bool is_significant(const struct diff_row *total, const struct diff_row *row, const struct diff_row *rest)
{
    double whole = (period_of(total, BEFORE) + period_of(total, AFTER)) / SIDES;
    double share = (period_of(row, BEFORE) + period_of(row, AFTER)) / SIDES / whole;
    if (fabs(period_of(row, AFTER) - period_of(row, BEFORE)) <= whole * SMALLEST_OF_TOTAL)
        return false;
    struct departure own = departure_of(row, 1, 0);
    if (fmin(period_of(rest, BEFORE), period_of(rest, AFTER)) < whole * SMALLEST_WITNESS)
        return is_beyond_chance(own, share);
    double sign = copysign(1, own.share), before = period_of(rest, BEFORE), drift = period_of(rest, AFTER) / before;
    double drift_variance = (rest->variances[AFTER] + rest->variances[BEFORE] * drift * drift) / (before * before);
    struct departure relative = departure_of(row, drift, drift_variance);
    bool drift_is_unclear =
        LIKELY * sqrt(drift_variance) > SMALLEST_CHANGE && sign * departure_of(rest, 1, 0).deviations < LIKELY;
    if (drift_is_unclear && is_beyond_chance(own, share))
        return true;
    if (sign * relative.share < SMALLEST_CHANGE || sign * relative.deviations < LIKELY)
        return false;
    bool moved_itself = sign * own.share >= SMALLEST_CHANGE / 2 && sign * own.deviations >= LIKELY;
    return is_beyond_chance(own, share) || (moved_itself && is_beyond_chance(relative, share));
}

static struct diff_row without(struct diff_row whole, const struct diff_row *part)
{
    for (int side = 0; side < SIDES; side++) {
        whole.sides[side].period -= part->sides[side].period;
        whole.variances[side] = fmax(whole.variances[side] - part->variances[side], 0);
    }
    return whole;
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

/* The largest changes go first, so that one which is real is not taken for drift when the others are judged. */
void diff_judge(struct diff *diff)
{
    struct diff_row unchanged = diff->total;
    diff->total.significant = is_beyond_chance(departure_of(&diff->total, 1, 0), 1);
    precip_vec_sort(&diff->rows, compare_rows);
    precip_vec_each (row, &diff->rows) {
        struct diff_row rest = without(unchanged, row);
        row->significant = is_significant(&diff->total, row, &rest);
        if (row->significant)
            unchanged = rest;
    }
    precip_vec_sort(&diff->rows, compare_rows);
}

/* Compilers number their clones of a function differently from build to build, as in `sort.isra.0`. */
static const char *stable_text(struct diff *diff, const struct sort_key *key, const char *text)
{
    size_t length = key == &key_symbol ? function_name_stem(text) : strlen(text);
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
            struct diff_row *both = &precip_map_put(&matched, named.key, NULL)->row;
            memcpy(both->texts, named.key.texts, sizeof(both->texts));
            weight_add(&both->sides[side], (struct weight){row->samples, row->period});
            both->variances[side] += variance_of(row);
            diff.total.variances[side] += variance_of(row);
        }
    }
    precip_vec_each (both, &matched)
        precip_vec_push(&diff.rows, both->row);
    diff_judge(&diff);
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
