/* A command line, read by its command's table of options. */
#pragma once

#include "cli/command.h"

struct invocation {
    option_list options;
    void *settings;
    char **operands;
    bool wants_help;
};

/** `argv[0]` is the command's name. Release the invocation even after an error. */
PRECIP_MUST_USE struct precip_error *invocation_parse(struct invocation *invocation, const struct command *command,
                                                      int argc, char **argv);
void invocation_fini(struct invocation *invocation);
