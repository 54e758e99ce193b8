/* The interned threads, places, functions and stacks that a profile's hits refer to. Ids are dense and stable. */
#pragma once

#include "base/arena.h"
#include "binary/store.h"
#include "unwind/unwind.h"

typedef uint32_t thread_id, place_id, function_id, stack_id;

/** The stack without frames. */
enum { STACK_EMPTY = 0 };

/** A thread under one name. */
struct thread {
    int32_t pid, tid;
    const char *comm; /* interned */
};

/** Functions of one name in one binary are one function, inlined or not, unless their parameters differ. */
struct function {
    struct binary *binary; /* NULL outside all mappings, and for the mark of a cut stack */
    const char *name;      /* interned; the address in hex where there is no symbol */
    bool named;
    const char *signature; /* the name with its parameters, once an overload of it has been met; otherwise NULL */
};

struct frame {
    function_id function;
    bool inlined;
    bool calls; /* these two as in an inline_frame, and for names_frame_line */
    struct source_line call;
};

struct frames {
    const struct frame *items; /* innermost first; at least one; they never move */
    size_t len;
};

/** A return address, or at the root the mark of a cut stack, on top of its callers. */
struct stack_node {
    stack_id caller;
    place_id place;
};

struct names;

struct names *names_new(void);
void names_free(struct names *names);

/** Equal strings get the same pointer. */
const char *names_intern(struct names *names, const char *text);

thread_id names_add_thread(struct names *names, int32_t pid, int32_t tid, const char *comm);
struct thread names_thread(const struct names *names, thread_id thread);
void names_rename_thread(struct names *names, thread_id thread, const char *comm);
size_t names_thread_count(const struct names *names);
/** The last name of the thread with this id, or of a thread of the process with it. */
const char *names_comm_of(const struct names *names, int32_t id);

/** A return address is named after the call before it. */
place_id names_add_place(struct names *names, struct code code, bool is_return_address);
/** Says that the place of an instruction is about to be added. */
void names_prefetch_place(const struct names *names, struct code code);
place_id names_add_cut(struct names *names, enum stack_end reason);
struct code names_code(const struct names *names, place_id place);
/** The same, but inside the call for a return address. */
struct code names_instruction(const struct names *names, place_id place);
/** STACK_WHOLE unless the place marks a cut stack. */
enum stack_end names_cut_reason(const struct names *names, place_id place);
size_t names_place_count(const struct names *names);

/** NULL if there is none. */
const struct symbol *names_symbol_at(struct names *names, place_id place);
function_id names_function_at(struct names *names, place_id place);
struct function names_function(const struct names *names, function_id function);

/** With `inlines`, the frames from debug information; without, the function alone, at no cost. */
struct frames names_frames_at(struct names *names, place_id place, bool inlines);
/** The line at which one of those frames stands. Its `file` is interned. */
struct source_line names_frame_line(struct names *names, place_id place, const struct frame *frame);
/** The innermost source line. */
struct source_line names_line_at(struct names *names, place_id place);

/** A stack's id is greater than its caller's. */
stack_id names_add_stack(struct names *names, stack_id caller, place_id place);
struct stack_node names_stack(const struct names *names, stack_id stack);
size_t names_stack_count(const struct names *names);

/** Forgets the threads and stacks whose item in these arrays is zero, and sets the other items to their new ids. */
void names_keep_only(struct names *names, thread_id *threads, stack_id *stacks);

static inline const char *dso_name(const struct binary *binary)
{
    return binary ? binary_name(binary) : "[unknown]";
}

/** As perf's script prints it: a file's whole path. */
static inline const char *dso_path(const struct binary *binary)
{
    return binary && binary_kind(binary) != BINARY_KERNEL ? binary_path(binary) : dso_name(binary);
}
