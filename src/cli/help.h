/* Everything that is made from the tables of commands and options. */
#pragma once

#include "cli/command.h"
#include "view/text.h"

/** precip itself, described as a command without a name. */
extern const struct command precip_overview;

/** As in "-s, --sort KEYS". The caller frees. */
char *option_synopsis(const struct cli_option *option);

void help_print(const struct screen *screen, const struct command *command);
void man_page_print(FILE *out, const struct command *command);

enum shell { SHELL_BASH, SHELL_ZSH, SHELL_FISH };

void completion_print(FILE *out, enum shell shell);
