#include "profile/range.h"

#include <ctype.h>

#include "base/clock.h"

static bool skip(const char **text, char wanted)
{
    return **text == wanted && ++*text;
}

static bool read_number(const char **text, uint64_t *number)
{
    return isdigit((unsigned char)**text) && (*number = strtoull(*text, (char **)text, 10)) != UINT64_MAX;
}

static struct precip_error *parse_ids(const char *option, const char *given, interval_list *ids)
{
    for (const char *text = given; text && (*text || !ids->len);) {
        struct interval *interval = precip_vec_extend(ids, 1);
        bool valid = read_number(&text, &interval->first);
        interval->last = interval->first;
        if (!valid || (skip(&text, '-') && !read_number(&text, &interval->last)) || (*text && !skip(&text, ',')))
            return precip_error_new(EINVAL, "%s takes numbers such as 1,4-7, not '%s'", option, given);
    }
    return NULL;
}

/* A double would lose the nanoseconds of a long uptime. Leaves `ns` alone where there is no number. */
static void read_seconds(const char **text, uint64_t *ns)
{
    uint64_t seconds;
    if (!read_number(text, &seconds))
        return;
    *ns = seconds * PRECIP_NS_PER_S;
    if (skip(text, '.'))
        for (uint64_t unit = PRECIP_NS_PER_S / 10; isdigit((unsigned char)**text); unit /= 10)
            *ns += (*(*text)++ - '0') * unit;
}

static bool read_time_interval(const char **text, struct interval *interval)
{
    *interval = (struct interval){0, UINT64_MAX};
    read_seconds(text, &interval->first);
    if (skip(text, ','))
        read_seconds(text, &interval->last);
    return interval->first <= interval->last && (!**text || skip(text, ' '));
}

static bool read_percent(const char **text, double *percent)
{
    *percent = strtod(*text, (char **)text);
    return skip(text, '%');
}

/* "10%" is the first tenth, "10%/2" the second, and "10%-30%" what lies between. */
static bool read_percent_interval(const char **text, struct interval whole, struct interval *interval)
{
    double from = 0, to;
    uint64_t slice = 1;
    if (!read_percent(text, &to) || (skip(text, '/') && !read_number(text, &slice)))
        return false;
    from = to * ((double)slice - 1);
    to *= (double)slice;
    if (skip(text, '-') && (from = to, !read_percent(text, &to)))
        return false;
    if (!(from >= 0 && from < to && to <= 100))
        return false;
    double span = (double)(whole.last - whole.first) / 100;
    interval->first = whole.first + (uint64_t)(span * from);
    interval->last = to < 100 ? whole.first + (uint64_t)(span * to) - 1 : whole.last;
    return !**text || skip(text, ',');
}

static struct interval time_of_samples(struct reader *reader)
{
    struct interval whole = {UINT64_MAX, 0};
    for (const struct record *record; (record = reader_next(reader));)
        if (record->type == PERF_RECORD_SAMPLE)
            whole = (struct interval){MIN(whole.first, record->time_ns), MAX(whole.last, record->time_ns)};
    reader_rewind(reader);
    return (struct interval){MIN(whole.first, whole.last), whole.last};
}

static struct precip_error *parse_times(const char *given, struct reader *reader, interval_list *times)
{
    bool in_percent = reader && strchr(given, '%');
    struct interval whole = in_percent ? time_of_samples(reader) : (struct interval){0};
    for (const char *text = given; *text;) {
        struct interval *interval = precip_vec_extend(times, 1);
        if (!(in_percent ? read_percent_interval(&text, whole, interval) : read_time_interval(&text, interval)))
            return precip_error_new(EINVAL,
                                    "--time takes START,STOP in seconds as script prints them, or shares such "
                                    "as 10%%/2 and 0%%-50%%, not '%s'",
                                    given);
    }
    return NULL;
}

static bool has_cpus(const struct recording *recording)
{
    precip_vec_each (event, &recording->events)
        if (event->sample_fields & PERF_SAMPLE_CPU)
            return true;
    return false;
}

struct precip_error *sample_range_parse(struct sample_range *range, const struct profile_options *options,
                                        struct reader *reader)
{
    range->limited = options->time || options->pids || options->tids || options->cpus;
    PRECIP_TRY(parse_ids("--pid", options->pids, &range->pids));
    PRECIP_TRY(parse_ids("--tid", options->tids, &range->tids));
    PRECIP_TRY(parse_ids("--cpu", options->cpus, &range->cpus));
    if (options->cpus && reader && !has_cpus(reader_recording(reader)))
        return precip_error_new(ENODATA, "the samples do not say which CPU took them; record with --sample-cpu");
    return options->time ? parse_times(options->time, reader, &range->times) : NULL;
}

void sample_range_fini(struct sample_range *range)
{
    precip_vec_fini(&range->times);
    precip_vec_fini(&range->pids);
    precip_vec_fini(&range->tids);
    precip_vec_fini(&range->cpus);
}

static bool holds(const interval_list *list, uint64_t value)
{
    precip_vec_each (interval, list)
        if (value >= interval->first && value <= interval->last)
            return true;
    return !list->len;
}

bool sample_range_holds(const struct sample_range *range, const struct record *record)
{
    return holds(&range->times, record->time_ns) && holds(&range->pids, record->pid) &&
           holds(&range->tids, record->tid) && holds(&range->cpus, record->cpu);
}
