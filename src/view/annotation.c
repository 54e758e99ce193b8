#include "view/annotation.h"

#include <ctype.h>
#include <inttypes.h>

#include "profile/lanes.h"

enum { FEW_SAMPLES = 100, PERCENT_WIDTH = 7, MARGIN_WIDTH = 6, REMARK_COLUMN = 34 };

static bool same_line(struct source_line a, struct source_line b)
{
    return a.line == b.line && a.file && b.file && (a.file == b.file || !strcmp(a.file, b.file));
}

bool annotation_starts_line(const struct listing *listing, uint32_t insn)
{
    const struct listing_insn *at = &listing->insns.items[insn];
    return at->source.file && (!insn || at->skipped_before || !same_line(at->source, at[-1].source));
}

bool annotation_is_rough(struct weight blamed, struct listing_shares shares)
{
    return blamed.samples < FEW_SAMPLES && shares.percent >= ANNOTATION_NOTABLE_PERCENT &&
           shares.margin >= ANNOTATION_NOTABLE_PERCENT;
}

static struct listing_shares shares_of(const struct annotation *annotation, struct weight blamed,
                                       struct weight recorded)
{
    return listing_shares(annotation->listing, blamed, recorded, annotation->style.percent_type);
}

static uint64_t shown_address(const struct listing *listing, uint64_t addr, bool offsets)
{
    return offsets ? addr - listing->function->start : addr;
}

static int figure_width(const struct hot_function *function, enum annotation_unit unit)
{
    uint64_t largest = unit == UNIT_PERIOD    ? MAX(function->blamed.period, function->recorded.period)
                       : unit == UNIT_SAMPLES ? MAX(function->blamed.samples, function->recorded.samples)
                                              : 0;
    return MAX(PERCENT_WIDTH, snprintf(NULL, 0, "%" PRIu64, largest));
}

struct annotation annotation_of(const struct listing *listing, const struct annotation_style *style)
{
    struct annotation annotation = {
        .listing = listing,
        .style = *style,
        .followed = LISTING_NO_INSN,
        .figure_width = figure_width(listing->function, style->unit),
        .address_width =
            snprintf(NULL, 0, "%" PRIx64, shown_address(listing, listing->function->end - 1, style->offsets)),
        .has_raw = !listing->heat->profile->options.keep_skid,
    };
    for (uint32_t i = 0; i < listing->insns.len; i++) {
        const struct listing_insn *insn = &listing->insns.items[i];
        if (insn->skipped_before)
            precip_vec_push(&annotation.rows, {ROW_GAP, i});
        if (!style->hide_source && annotation_starts_line(listing, i))
            precip_vec_push(&annotation.rows, {ROW_SOURCE, i});
        precip_vec_push(&annotation.rows, {ROW_INSN, i});
        if (insn->blamed.samples && style->unit == UNIT_PERCENT && !style->raw_leads)
            annotation.has_margins |=
                annotation_is_rough(insn->blamed, shares_of(&annotation, insn->blamed, insn->recorded));
    }
    if (listing->skipped_after)
        precip_vec_push(&annotation.rows, {ROW_GAP, listing->insns.len});
    return annotation;
}

void annotation_fini(struct annotation *annotation)
{
    precip_vec_fini(&annotation->rows);
}

static size_t first_column_end(const struct annotation *annotation)
{
    return 1 + annotation->figure_width + (annotation->has_margins ? MARGIN_WIDTH : 0);
}

static size_t figures_end(const struct annotation *annotation)
{
    return first_column_end(annotation) + (annotation->has_raw ? 1 + annotation->figure_width : 0) + 2;
}

static size_t address_end(const struct annotation *annotation)
{
    return figures_end(annotation) + annotation->address_width + strlen(": ");
}

static size_t arrows_end(const struct annotation *annotation)
{
    size_t lanes = annotation->listing->lanes_used + annotation->follows_jumps;
    return address_end(annotation) + (annotation->style.hide_arrows ? 0 : lanes + 2);
}

void annotation_add_heading(const struct annotation *annotation, struct line *line)
{
    static const char *const units[UNIT_COUNT] = {"Percent", "Period", "Samples"};
    const char *corrected = units[annotation->style.unit];
    bool raw_leads = annotation->style.raw_leads && annotation->has_raw;
    line_addf(line, STYLE_HEADING, " %*s", annotation->figure_width, raw_leads ? "Raw" : corrected);
    line_pad(line, first_column_end(annotation));
    if (annotation->has_raw)
        line_addf(line, STYLE_HEADING, " %*s", annotation->figure_width, raw_leads ? "Blamed" : "Raw");
    line_pad(line, arrows_end(annotation));
    line_add(line, STYLE_HEADING, "Instruction");
}

static void add_figure(const struct annotation *annotation, struct weight weight, double percent, enum style style,
                       struct line *line)
{
    enum annotation_unit unit = annotation->style.unit;
    if (!weight.samples)
        style = STYLE_DIM;
    if (unit == UNIT_PERCENT)
        line_addf(line, style, " %*.2f", annotation->figure_width, percent);
    else
        line_addf(line, style, " %*" PRIu64, annotation->figure_width,
                  unit == UNIT_PERIOD ? weight.period : weight.samples);
}

void annotation_add_figures(const struct annotation *annotation, struct weight blamed, struct weight recorded,
                            struct line *line)
{
    if (blamed.samples || recorded.samples) {
        struct listing_shares shares = shares_of(annotation, blamed, recorded);
        bool raw_leads = annotation->style.raw_leads;
        double first = raw_leads ? shares.raw_percent : shares.percent;
        add_figure(annotation, raw_leads ? recorded : blamed, first, style_of_percent(first), line);
        if (annotation->has_margins && annotation_is_rough(blamed, shares))
            line_addf(line, STYLE_DIM, " ±%.1f", shares.margin);
        line_pad(line, first_column_end(annotation));
        if (annotation->has_raw)
            add_figure(annotation, raw_leads ? blamed : recorded, raw_leads ? shares.percent : shares.raw_percent,
                       STYLE_DIM, line);
    }
    line_pad(line, figures_end(annotation));
}

char *annotation_source_text(const struct listing *listing, struct source_line source)
{
    struct precip_bytes bytes = binary_store_source(listing->heat->profile->store, source);
    text_buffer text = {0};
    for (size_t i = 0; i < bytes.size; i++)
        if (text.len || !isspace(bytes.data[i]))
            precip_vec_push(&text, bytes.data[i] == '\t' || !bytes.data[i] ? ' ' : (char)bytes.data[i]);
    precip_vec_push(&text, '\0');
    return text.items;
}

static char *location_of(const struct annotation *annotation, struct source_line source)
{
    precip_autofree char *file = text_safe(annotation->style.full_paths ? source.file : basename(source.file));
    return precip_format("%s:%u", file, source.line);
}

void annotation_add_source(const struct annotation *annotation, struct source_line source, struct line *line)
{
    precip_autofree char *location = location_of(annotation, source);
    precip_autofree char *text = annotation_source_text(annotation->listing, source);
    line_addf(line, STYLE_DIM, "%s  ", location);
    line_add(line, STYLE_SOURCE, text);
}

/* A row before an instruction continues only the lines that come down to it. */
static void add_lane(struct line *line, enum style style, uint8_t cell, bool between)
{
    static const char *const glyphs[] = {" ", "│", "│", "│", "─", "└", "┌", "├",
                                         "─", "┘", "┐", "┤", "─", "┴", "┬", "┼"};
    line_add(line, style, glyphs[between ? cell & LANE_UP : cell]);
}

static const char *arrow_tip(const struct listing_insn *insn, bool ends_arrow, bool starts_arrow)
{
    if (ends_arrow)
        return "▸";
    if (starts_arrow)
        return "─";
    if (!insn->target_addr || insn->flow == FLOW_CALL)
        return " ";
    return insn->target_addr > insn->addr ? "↓" : "↑";
}

static void add_arrows(const struct annotation *annotation, struct annotation_row row, struct line *line)
{
    const struct listing *listing = annotation->listing;
    if (!annotation->style.hide_arrows && row.insn < listing->insns.len) {
        const struct listing_insn *insn = &listing->insns.items[row.insn];
        uint8_t own[LISTING_LANES] = {0};
        if (annotation->followed != LISTING_NO_INSN)
            lanes_draw(own, 0, annotation->followed, listing->insns.items[annotation->followed].target, row.insn);
        bool between = row.kind != ROW_INSN, own_end = !between && (own[0] & LANE_INWARD);
        if (annotation->follows_jumps)
            add_lane(line, STYLE_WARM, own[0], between);
        for (unsigned lane = listing->lanes_used; lane--;)
            add_lane(line, own_end ? STYLE_WARM : STYLE_JUMP, own_end ? LANE_INWARD : insn->lanes[lane], between);
        if (own_end)
            line_add(line, STYLE_WARM, row.insn == annotation->followed ? "─" : "▸");
        else if (!between)
            line_add(line, STYLE_JUMP, arrow_tip(insn, insn->ends_arrow, insn->lane >= 0));
    }
    line_pad(line, arrows_end(annotation));
}

static char *name_of_origin(const struct listing *listing, place_id raw, bool offsets)
{
    struct names *names = listing->heat->profile->names;
    struct code code = names_code(names, raw);
    if (hot_function_holds(listing->function, code))
        return precip_format("at %" PRIx64, shown_address(listing, code.addr, offsets));
    return precip_format("in %s", names_function(names, names_function_at(names, raw)).name);
}

char *annotation_origin(const struct listing *listing, const struct listing_insn *insn, bool offsets)
{
    if (!insn->origin_count)
        return NULL;
    uint64_t moved = 0, estimated = 0;
    double sure = 0;
    for (const struct move *move = insn->origins; move < insn->origins + insn->origin_count; move++) {
        moved += move->weight.samples;
        estimated += move->estimated_samples;
        sure += move->confidence * (double)move->weight.samples;
    }
    precip_autofree char *place = name_of_origin(listing, insn->origins->raw, offsets);
    precip_autofree char *others = precip_format(" and %u more", insn->origin_count - 1);
    return precip_format("%s %s%s (%s, %.0f%% sure)", moved < insn->blamed.samples ? "partly recorded" : "recorded",
                         place, insn->origin_count > 1 ? others : "",
                         skid_how_name(2 * estimated > moved ? HOW_ESTIMATED : HOW_TRACED),
                         100 * sure / (double)MAX(moved, 1));
}

/* Where room is short, the end of a field's path says the most. */
static void add_field(const char *field, size_t column, struct line *line)
{
    const char *tail = field;
    while (text_width(tail) + 2 + (tail != field) > line_room(line) && strchr(tail + 1, '.'))
        tail = strchr(tail + 1, '.');
    size_t width = text_width(tail) + 2 + (tail != field);
    line_pad(line, line->limit ? MIN(column, line->limit - MIN(line->limit, width)) : column);
    line_addf(line, STYLE_FIELD, "  %s%s", tail == field ? "" : "…", tail + (tail != field));
}

static void add_remarks(const struct annotation *annotation, const struct listing_insn *insn, bool notable,
                        struct line *line)
{
    size_t column = arrows_end(annotation) + REMARK_COLUMN;
    if (insn->field && *insn->field)
        add_field(insn->field, column, line);
    precip_autofree char *origin =
        notable ? annotation_origin(annotation->listing, insn, annotation->style.offsets) : NULL;
    if (!origin)
        return;
    line_pad(line, column);
    if (text_width(origin) + 2 <= line_room(line))
        line_addf(line, STYLE_DIM, "  %s", origin);
}

static void add_insn(const struct annotation *annotation, struct annotation_row row, struct line *line)
{
    const struct listing_insn *insn = &annotation->listing->insns.items[row.insn];
    struct listing_shares shares = shares_of(annotation, insn->blamed, insn->recorded);
    annotation_add_figures(annotation, insn->blamed, insn->recorded, line);
    line_addf(line, STYLE_DIM, "%*" PRIx64 ": ", annotation->address_width,
              shown_address(annotation->listing, insn->addr, annotation->style.offsets));
    add_arrows(annotation, row, line);
    line_add(line, style_of_percent(annotation->style.raw_leads ? shares.raw_percent : shares.percent), insn->text);
    add_remarks(annotation, insn, shares.percent >= ANNOTATION_NOTABLE_PERCENT, line);
}

/* The file and line take the place of the figures and the address, if they fit there. */
static void add_source_row(const struct annotation *annotation, struct annotation_row row, struct line *line)
{
    struct source_line source = annotation->listing->insns.items[row.insn].source;
    precip_autofree char *location = location_of(annotation, source);
    size_t width = text_width(location) + 1;
    bool fits = width <= address_end(annotation);
    if (fits) {
        line_pad(line, address_end(annotation) - width);
        line_add(line, STYLE_DIM, location);
    }
    line_pad(line, address_end(annotation));
    add_arrows(annotation, row, line);
    if (!fits)
        line_addf(line, STYLE_DIM, "%s  ", location);
    precip_autofree char *text = annotation_source_text(annotation->listing, source);
    line_add(line, STYLE_SOURCE, text);
}

static void add_gap(const struct annotation *annotation, struct annotation_row row, struct line *line)
{
    const struct listing *listing = annotation->listing;
    uint32_t count =
        row.insn < listing->insns.len ? listing->insns.items[row.insn].skipped_before : listing->skipped_after;
    line_pad(line, address_end(annotation));
    add_arrows(annotation, row, line);
    line_addf(line, STYLE_DIM, "… %u instruction%s without samples", count, count == 1 ? "" : "s");
}

void annotation_add_row(const struct annotation *annotation, struct annotation_row row, struct line *line)
{
    if (row.kind == ROW_INSN)
        add_insn(annotation, row, line);
    else if (row.kind == ROW_SOURCE)
        add_source_row(annotation, row, line);
    else
        add_gap(annotation, row, line);
}
