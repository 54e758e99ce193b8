#include "cli/help.h"

/* One way to write an option. */
struct spelling {
    char word[64];
    const struct cli_option *option;
};

typedef PRECIP_VEC(struct spelling) spelling_list;

static void add_spelling(spelling_list *list, const struct cli_option *option, const char *dashes, const char *name)
{
    struct spelling *spelling = precip_vec_extend(list, 1);
    snprintf(spelling->word, sizeof(spelling->word), "%s%s", dashes, name);
    spelling->option = option;
}

static spelling_list spellings_of(const option_list *options)
{
    spelling_list list = {0};
    precip_vec_each (option, options) {
        if (option->letter)
            add_spelling(&list, option, "-", (char[]){option->letter, '\0'});
        if (option->name)
            add_spelling(&list, option, "--", option->name);
        if (option->name && option->kind == OPTION_SWITCH)
            add_spelling(&list, option, "--no-", option->name);
    }
    return list;
}

/* Writes the inside of a single-quoted word, with a backslash before each of `special`. */
static void put_quoted(FILE *out, const char *text, const char *special)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", out);
        else
            fprintf(out, "%s%c", strchr(special, *text) ? "\\" : "", *text);
    }
}

static void put_choices(FILE *out, const struct cli_option *option)
{
    for (const char *at = option->value; *at; at++)
        fputc(*at == '|' ? ' ' : *at, out);
}

static void bash_command(FILE *out, const struct command *command, const spelling_list *spellings)
{
    fprintf(out, "    %s)\n        options='--help", command->name);
    precip_vec_each (spelling, spellings)
        fprintf(out, " %s", spelling->word);
    fputs("'\n", out);
    precip_vec_each (spelling, spellings) {
        if (spelling->option->kind != OPTION_CHOICE)
            continue;
        fprintf(out, "        [[ $previous != %s ]] || words='", spelling->word);
        put_choices(out, spelling->option);
        fputs("'\n", out);
    }
    fputs("        ;;\n", out);
}

static void zsh_command(FILE *out, const struct command *command, const spelling_list *spellings)
{
    fprintf(out, "%s)\n    _arguments -S", command->name);
    precip_vec_each (spelling, spellings) {
        const struct cli_option *option = spelling->option;
        bool has_value = option_takes_value(option), is_long = spelling->word[1] == '-';
        const char *joiner = option->implied ? (is_long ? "=-" : "-") : (is_long ? "=" : "+");
        fprintf(out, " \\\n        '*%s%s[", spelling->word, has_value ? joiner : "");
        put_quoted(out, option->help, "[]\\:");
        fprintf(out, "]%s%s", has_value && option->implied ? ":" : "", has_value ? ":value:" : "");
        if (option->kind == OPTION_CHOICE) {
            fputc('(', out);
            put_choices(out, option);
            fputc(')', out);
        }
        fprintf(out, "%s'", option->kind == OPTION_PATH || option->kind == OPTION_LIST ? "_files" : "");
    }
    if (command->operands)
        fprintf(out, " '%s'", command->operands_end_options ? "*::command:_normal" : "*:operand:_files");
    fputs("\n    ;;\n", out);
}

static void fish_command(FILE *out, const struct command *command, const spelling_list *spellings)
{
    fprintf(out, "complete -c precip -f -n __fish_use_subcommand -a %s -d '", command->name);
    put_quoted(out, command->summary, "\\");
    fputs("'\n", out);
    precip_vec_each (spelling, spellings) {
        const struct cli_option *option = spelling->option;
        bool is_long = spelling->word[1] == '-';
        fprintf(out, "complete -c precip -n '__fish_seen_subcommand_from %s' -%c %s%s -d '", command->name,
                is_long ? 'l' : 's', spelling->word + 1 + is_long,
                option_takes_value(option) && !option->implied ? " -r" : "");
        put_quoted(out, option->help, "\\");
        if (option->kind == OPTION_CHOICE) {
            fputs("' -f -a '", out);
            put_choices(out, option);
        }
        fputs("'\n", out);
    }
}

static const struct {
    const char *before_names, *after_names; /* NULL where the names need no list of their own */
    void (*command)(FILE *out, const struct command *command, const spelling_list *spellings);
    const char *end;
} scripts[] = {
    [SHELL_BASH] =
        {"_precip() {\n"
         "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} options= words=\n"
         "    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
         "    [[ $current != = ]] || current=\n"
         "    ((COMP_CWORD > 1)) || words='",
         "'\n    case ${COMP_WORDS[1]} in\n", bash_command,
         "    esac\n"
         "    [[ $current != -* ]] || words=$options\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
         "}\n"
         "complete -o default -F _precip precip\n"},
    [SHELL_ZSH] = {"#compdef precip\nif ((CURRENT == 2)); then\n    compadd",
                   "\n    return\nfi\nshift words\n((CURRENT--))\ncase $words[1] in\n", zsh_command, "esac\n"},
    [SHELL_FISH] = {NULL, NULL, fish_command, ""},
};

void completion_print(FILE *out, enum shell shell)
{
    if (scripts[shell].before_names) {
        fputs(scripts[shell].before_names, out);
        for (const struct command *const *command = commands; *command; command++)
            fprintf(out, " %s", (*command)->name);
        fputs(scripts[shell].after_names, out);
    }
    for (const struct command *const *command = commands; *command; command++) {
        precip_scoped(precip_vec_fini) option_list options = command_options(*command);
        precip_scoped(precip_vec_fini) spelling_list spellings = spellings_of(&options);
        scripts[shell].command(out, *command, &spellings);
    }
    fputs(scripts[shell].end, out);
}
