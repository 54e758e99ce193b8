/* Commands and their options, as tables. Parsing, --help, the man pages and the completions are all made from them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

typedef PRECIP_VEC(const char *) word_list;

/** Each names the type of the member that it fills. */
enum option_kind {
    OPTION_FLAG,   /* bool */
    OPTION_SWITCH, /* enum option_switch; --no-NAME is accepted too */
    OPTION_REPEAT, /* unsigned: how often it was given */
    OPTION_TEXT,   /* const char * */
    OPTION_PATH,   /* const char * */
    OPTION_LIST,   /* word_list: it may be given several times */
    OPTION_COUNT,  /* uint64_t */
    OPTION_NUMBER, /* double, not negative */
    OPTION_CHOICE, /* int or enum: the position among the words of `value`, as in "on|off" */
};

enum option_switch { SWITCH_UNSET, SWITCH_ON, SWITCH_OFF };

struct cli_option {
    const char *name; /* without dashes; NULL if it has only a letter */
    char letter;
    enum option_kind kind;
    size_t offset;     /* of its member, in its group's struct */
    const char *value; /* what help calls its value */
    const char *help;
    const char *implied; /* makes the value optional, and stands in for it */
};

/** Options that fill one struct, which lies at `offset` in the command's settings. */
struct option_group {
    const struct cli_option *options; /* ends with a zeroed one */
    size_t offset;
};

struct command {
    const char *name;
    const char *summary;               /* a phrase, for the list of commands */
    const char *operands;              /* as in "[--] COMMAND [ARG...]"; NULL if it takes none */
    const char *description;           /* paragraphs, parted by blank lines */
    const char *examples;              /* lines of "COMMAND  # what it does" */
    const struct option_group *groups; /* ends with a zeroed one */
    const char *without_letters;       /* of shared options, where perf gives them another meaning; may be NULL */
    bool operands_end_options;         /* what follows the first operand belongs to the profiled command */
    size_t settings_size;
    const void *defaults; /* the settings before any option; NULL for zeroes */
    /** `operands` ends with NULL. `status` is the exit status: 0 unless set, or 1 after an error. */
    struct precip_error *(*run)(void *settings, char **operands, int *status);
};

/** Ends with NULL. */
extern const struct command *const commands[];

PRECIP_MUST_USE struct precip_error *command_find(const char *name, const struct command **found);

typedef PRECIP_VEC(struct cli_option) option_list;

/** The options of all its groups, with offsets into the settings. The caller frees the vector. */
option_list command_options(const struct command *command);

bool option_takes_value(const struct cli_option *option);
