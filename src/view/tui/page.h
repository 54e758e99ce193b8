/* What the parts of the terminal UI share: a stack of pages over one profile, and the keys that act on them. */
#pragma once

#include "profile/hot_types.h"
#include "view/trust.h"
#include "view/tui/terminal.h"
#include "view/tui/tui.h"

/** From this width on there is room for what is only nice to have. */
enum { WIDE_COLUMNS = 100 };

struct page;

/** One table of these drives a page's keys, its help and the hints at its foot. It ends with a zeroed one. */
struct binding {
    int inputs[4]; /* INPUT_NONE for the unused */
    void (*run)(struct page *page);
    const char *help;
    const char *hint; /* a word for the foot of the screen, or NULL */
};

struct page_type {
    const struct binding *bindings;
    bool has_cursor;
    /** Remakes the rows from the profile. What the page borrowed before is gone. */
    void (*rebuild)(struct page *page);
    void (*add_row)(struct page *page, size_t row, struct line *line);
    void (*fini)(struct page *page);
    /* These may be NULL. */
    void (*add_heading)(struct page *page, struct line *line);
    void (*moved)(struct page *page);                         /* before drawing, when the cursor may have moved */
    void (*add_detail)(struct page *page, struct line *line); /* on the row under the cursor */
    bool (*undo)(struct page *page);                          /* takes a step back within the page, if there is one */
    /** Adds a step of what is slow, once the page is on the screen. False if nothing was left. */
    bool (*finish)(struct page *page);
};

/** The first member of each kind of page. */
struct page {
    const struct page_type *type;
    struct tui *tui;
    char *title;
    size_t row_count, cursor, top;
    bool stale;
    bool is_entry; /* the command opened it, so `q` leaves the program */
};

struct menu_item {
    char *label;
    void (*run)(struct page *page, uint64_t value);
    uint64_t value;
};

/** It is open while it has items. */
struct menu {
    PRECIP_VEC(struct menu_item) items;
    size_t cursor;
};

/** It is open while it has a label. */
struct prompt {
    const char *label;
    text_buffer text;
    void (*accept)(struct page *page, const char *text);
    bool eager; /* `accept` follows each key, and gets "" on cancelling */
};

struct tui {
    struct tui_options options;
    struct profile *profile;
    struct table_spec spec; /* with the event, the zooms and the choice of raw figures, which all pages follow */
    struct hit_filter unzoomed;
    const char *zoomed_dso;
    char *zoomed_thread;
    uint64_t revision; /* of a live profile */
    struct heat *heat; /* these two are made on first need */
    struct hot_types *types;
    size_t typed_hits; /* how many of the hits have had their fields looked up */
    uint64_t heats_made;
    struct trust trust;
    PRECIP_VEC(struct page *) pages;
    struct menu menu;
    struct prompt prompt;
    char *message;
    bool frozen, left, needs_drawing, owes_answer;
};

/** The keys of every page, and those that only a live profile has. */
extern const struct binding common_bindings[], live_bindings[];

/** False if none of the bindings has this key. */
bool binding_run(const struct binding *bindings, struct page *page, int input);

/** Allocates a page of `size` bytes and puts it on top. It is built when it is first drawn. */
void *page_push(struct tui *tui, const struct page_type *type, size_t size);
void page_pop(struct tui *tui);
/** Takes over `title`. */
void page_set_title(struct page *page, char *title);
/** The rows that fit on the screen. */
size_t page_height(const struct page *page);
/** Puts the cursor on a row, in the middle of the screen if it was out of sight. */
void page_jump(struct page *page, size_t row);

/** Marks every page as stale. */
void tui_invalidate(struct tui *tui);
void tui_choose_event(struct tui *tui, uint32_t event);
const struct heat *tui_heat(struct tui *tui);
/** Shows a line until the next key. */
__attribute__((format(printf, 2, 3))) void tui_say(struct tui *tui, const char *format, ...);
void tui_draw(struct tui *tui);
/** Answers a key before the work that it asks for: redraws only the title and the foot. */
void tui_draw_busy(struct tui *tui);

/** NULL zooms out. `name` is borrowed, and `label` taken over. */
void tui_zoom_dso(struct tui *tui, const char *name);
void tui_zoom_thread(struct tui *tui, char *label, int32_t tid);

/** Takes over `label`. */
void menu_add(struct menu *menu, char *label, void (*run)(struct page *page, uint64_t value), uint64_t value);
void menu_close(struct menu *menu);
void menu_handle(struct page *page, int input);
void menu_draw(const struct menu *menu);

void prompt_open(struct prompt *prompt, const char *label, void (*accept)(struct page *, const char *), bool eager);
void prompt_handle(struct page *page, int input);

void table_page_open(struct tui *tui);
/** With `at_code` the cursor starts there, and otherwise on the function's hottest instruction. */
struct page *listing_page_open(struct tui *tui, struct code code, bool at_code);
void help_page_open(struct page *page);
void trust_page_open(struct page *page);
/** NULL shows the hottest types. */
void layout_page_open(struct page *page, const struct type *type);
