#include "cli/command.h"

#include "base/suggest.h"

#define COMMAND(name) extern const struct command command_##name;
#include "commands.inc"
#undef COMMAND

#define COMMAND(name) &command_##name,
const struct command *const commands[] = {
#include "commands.inc"
    NULL,
};

struct precip_error *command_find(const char *name, const struct command **found)
{
    struct precip_suggestion suggestion = {.typed = name};
    for (const struct command *const *command = commands; *command; command++) {
        if (!strcmp((*command)->name, name)) {
            *found = *command;
            return NULL;
        }
        precip_suggestion_offer(&suggestion, (*command)->name);
    }
    if (suggestion.best)
        return precip_error_new(EINVAL, "there is no command '%s'; did you mean '%s'?", name, suggestion.best);
    return precip_error_new(EINVAL, "there is no command '%s'; 'precip --help' lists them", name);
}

option_list command_options(const struct command *command)
{
    option_list options = {0};
    for (const struct option_group *group = command->groups; group && group->options; group++) {
        for (const struct cli_option *option = group->options; option->name || option->letter; option++) {
            precip_vec_push(&options, *option);
            precip_vec_last(&options)->offset += group->offset;
            if (strchr(command->without_letters ?: "", option->letter))
                precip_vec_last(&options)->letter = 0;
        }
    }
    return options;
}

bool option_takes_value(const struct cli_option *option)
{
    return option->kind != OPTION_FLAG && option->kind != OPTION_SWITCH && option->kind != OPTION_REPEAT;
}
