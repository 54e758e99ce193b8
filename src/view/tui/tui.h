/* The terminal UI of `report`, `annotate` and `top`. It needs stdin and stdout to be a terminal. */
#pragma once

#include "view/annotation.h"

struct tui_options {
    const char *command;            /* for the title */
    double percent_limit;           /* rows below it are hidden */
    bool show_samples, show_period; /* add columns to tables */
    bool callers_first;             /* an expanded row shows its callers, not its callees */
    bool live;                      /* the profile changes, and tui_refresh() says when */
    struct annotation_style annotation;
};

struct tui;

/** Takes over the terminal. What this process or a later child writes to it is held back until tui_free(). */
PRECIP_MUST_USE struct precip_error *tui_open(const struct tui_options *options, struct tui **tui);
void tui_free(struct tui *tui);
PRECIP_DEFINE_AUTO(tui)

/** Shows a table. The profile and the spec's strings are borrowed. */
void tui_show_table(struct tui *tui, struct profile *profile, const struct table_spec *spec);

/** Starts, above the table, in the function that holds `code`. */
void tui_show_listing(struct tui *tui, struct code code);

/** Answers keys for at most `timeout_ms`, or until the user leaves if that is negative. False once the user has left.
 */
bool tui_serve(struct tui *tui, int timeout_ms);

/** Whether the profile must stay as it is, because the user froze the screen or is choosing from a menu. */
bool tui_is_frozen(const struct tui *tui);

/** Must follow each settling of a live profile. */
void tui_refresh(struct tui *tui);

/** Opens the UI on a table, and returns when the user leaves. */
PRECIP_MUST_USE struct precip_error *tui_report(struct profile *profile, const struct table_spec *spec,
                                                const struct tui_options *options);
