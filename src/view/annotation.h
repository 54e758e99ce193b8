/* A listing as rows of styled text, for `annotate --stdio` and the terminal UI. */
#pragma once

#include "profile/listing.h"
#include "view/line.h"

/** Figures below this share get no remark on their origin or their sampling error. */
#define ANNOTATION_NOTABLE_PERCENT 1.0

enum annotation_unit { UNIT_PERCENT, UNIT_PERIOD, UNIT_SAMPLES, UNIT_COUNT };

struct annotation_style {
    enum percent_type percent_type;
    enum annotation_unit unit;
    bool raw_leads; /* the figures as recorded take the first column */
    bool hide_source, hide_arrows;
    bool offsets;    /* from the function's start, in place of addresses */
    bool full_paths; /* of source files */
};

struct annotation_row {
    enum { ROW_INSN, ROW_SOURCE, ROW_GAP } kind;
    uint32_t insn; /* itself, or the next; one past the last for a final gap */
};

/** It borrows the listing. */
struct annotation {
    const struct listing *listing;
    struct annotation_style style;
    PRECIP_VEC(struct annotation_row) rows;
    uint32_t followed; /* a jump whose arrow is drawn in a lane of its own, or LISTING_NO_INSN */
    bool follows_jumps;
    int figure_width, address_width;
    bool has_margins, has_raw;
};

struct annotation annotation_of(const struct listing *listing, const struct annotation_style *style);
void annotation_fini(struct annotation *annotation);

void annotation_add_heading(const struct annotation *annotation, struct line *line);
void annotation_add_row(const struct annotation *annotation, struct annotation_row row, struct line *line);

/** The columns of figures that start a row. */
void annotation_add_figures(const struct annotation *annotation, struct weight blamed, struct weight recorded,
                            struct line *line);
void annotation_add_source(const struct annotation *annotation, struct source_line source, struct line *line);

/** Where an instruction's samples were recorded and how sure the move is. NULL if none moved. The caller frees. */
char *annotation_origin(const struct listing *listing, const struct listing_insn *insn, bool offsets);

/** A line of source without its indentation; "" if the file is not there. The caller frees. */
char *annotation_source_text(const struct listing *listing, struct source_line source);

/** Whether so few samples stand behind a figure that its sampling error is worth showing. */
bool annotation_is_rough(struct weight blamed, struct listing_shares shares);

/** Whether the source line is shown before this instruction. */
bool annotation_starts_line(const struct listing *listing, uint32_t insn);
