/* Where calls lead, as far as the code and its names tell. */
#pragma once

#include "skid/flow.h"

/** Whether calls lead to this instruction, as far as the symbols tell. */
bool step_is_entry(const struct step *step);

/** Whether it is named as the C library names what a public name leads to. */
bool routine_is_variant(struct routine *routine);

/** Whether it is a stub that is named after the function it leads to. */
bool routine_is_plt(struct routine *routine);

struct link_name {
    const char *text;
    size_t length;
};

/** The name that a function and its stubs share: without a version or "@plt". */
struct link_name routine_link_name(struct routine *routine);

/** Whether the stub is named after the routine, as `strlen@plt` is after `strlen` or `__strlen_avx2`. */
bool stub_names(struct routine *stub, struct routine *routine, bool exactly);

enum { MAX_REACHED = 16 };

/** A routine, and those that it jumps to: its cold parts and its tail calls. */
struct reach {
    struct routine *routines[MAX_REACHED];
    size_t count;
    bool open; /* there are others, behind an indirect jump or past the limit */
};

/** What a direct call can run without another call. */
struct reach call_reach(const struct step *call);

/** Whether a direct call names the routine, or a stub for it. */
bool call_leads_to(const struct step *call, struct routine *routine);
