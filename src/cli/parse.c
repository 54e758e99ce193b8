#include "cli/parse.h"

#include <ctype.h>
#include <getopt.h>
#include <math.h>

#include "base/arena.h"
#include "base/suggest.h"

/* What getopt_long returns for a long option: one of these plus its position. */
enum { LONG_OPTION = 0x1000, NEGATED_OPTION = 0x2000, HELP_OPTION = 0x3000 };

struct getopt_tables {
    PRECIP_VEC(char) letters;
    PRECIP_VEC(struct option) words;
    struct precip_strings negations;
};

static void getopt_tables_fini(struct getopt_tables *tables)
{
    precip_vec_fini(&tables->letters);
    precip_vec_fini(&tables->words);
    precip_strings_fini(&tables->negations);
}

static void add_to_tables(struct getopt_tables *tables, const struct cli_option *option, int position)
{
    int argument = !option_takes_value(option) ? no_argument : option->implied ? optional_argument : required_argument;
    if (option->letter) {
        precip_vec_push(&tables->letters, option->letter);
        precip_vec_append(&tables->letters, "::", argument == optional_argument ? 2 : argument == required_argument);
    }
    if (option->name)
        precip_vec_push(&tables->words, (struct option){option->name, argument, NULL, LONG_OPTION + position});
    if (option->name && option->kind == OPTION_SWITCH) {
        precip_autofree char *negation = precip_format("no-%s", option->name);
        const char *name = precip_string_intern(&tables->negations, negation);
        precip_vec_push(&tables->words, (struct option){name, no_argument, NULL, NEGATED_OPTION + position});
    }
}

static struct getopt_tables getopt_tables_of(const struct command *command, const option_list *options)
{
    struct getopt_tables tables = {0};
    if (command->operands_end_options)
        precip_vec_push(&tables.letters, '+');
    precip_vec_push(&tables.letters, ':');
    for (size_t i = 0; i < options->len; i++)
        add_to_tables(&tables, &options->items[i], i);
    precip_vec_push(&tables.letters, '\0');
    precip_vec_push(&tables.words, (struct option){"help", no_argument, NULL, HELP_OPTION});
    precip_vec_push(&tables.words, (struct option){0});
    return tables;
}

static const struct cli_option *option_of_code(const option_list *options, int code)
{
    if (code >= LONG_OPTION)
        return code == HELP_OPTION ? NULL : &options->items[code % LONG_OPTION];
    precip_vec_each (option, options)
        if (code && option->letter == code)
            return option;
    return NULL;
}

static char *spelling_of(const struct cli_option *option, int code)
{
    return code < LONG_OPTION ? precip_format("-%c", code) : precip_format("--%s", option->name);
}

/* As in perf a name may be shortened, but not to whole words: --source is another option than --source-map. */
static bool is_other_option(const char *word, const char *name)
{
    size_t length = strcspn(word + 2, "=");
    return name[length] == '-' || name[length] == '_';
}

static struct precip_error *refuse_word(const struct command *command, const struct getopt_tables *tables,
                                        const char *word)
{
    precip_autofree char *name = precip_format("%.*s", (int)strcspn(word + 2, "="), word + 2);
    struct precip_suggestion suggestion = {.typed = name};
    for (const struct option *known = tables->words.items; known->name; known++)
        precip_suggestion_offer(&suggestion, known->name);
    if (suggestion.best)
        return precip_error_new(EINVAL, "%s has no option --%s; did you mean --%s?", command->name, name,
                                suggestion.best);
    return precip_error_new(EINVAL, "%s has no option --%s; 'precip %s --help' lists its options", command->name, name,
                            command->name);
}

static struct precip_error *refuse(const struct command *command, const struct getopt_tables *tables,
                                   const option_list *options, const char *word)
{
    const struct cli_option *option = option_of_code(options, optopt);
    if (option) {
        if (optopt >= LONG_OPTION && optopt < NEGATED_OPTION && is_other_option(word, option->name))
            return refuse_word(command, tables, word);
        precip_autofree char *spelling = spelling_of(option, optopt);
        if (option_takes_value(option))
            return precip_error_new(EINVAL, "%s needs a value: %s", spelling, option->value);
        return precip_error_new(EINVAL, "%s takes no value", spelling);
    }
    if (!optopt || optopt == HELP_OPTION)
        return refuse_word(command, tables, word);
    return precip_error_new(EINVAL, "%s has no option -%c; 'precip %s --help' lists its options", command->name, optopt,
                            command->name);
}

static bool parse_choice(const char *choices, const char *value, int *position)
{
    for (*position = 0; *choices; ++*position) {
        size_t length = strcspn(choices, "|");
        if (length == strlen(value) && !strncmp(choices, value, length))
            return true;
        choices += length + (choices[length] == '|');
    }
    return false;
}

/* Returns what the value should have been, or NULL. */
static const char *store(const struct cli_option *option, void *member, const char *value, bool negated)
{
    char *end;
    errno = 0;
    switch (option->kind) {
    case OPTION_FLAG:
        *(bool *)member = true;
        break;
    case OPTION_SWITCH:
        *(enum option_switch *)member = negated ? SWITCH_OFF : SWITCH_ON;
        break;
    case OPTION_REPEAT:
        ++*(unsigned *)member;
        break;
    case OPTION_TEXT:
    case OPTION_PATH:
        *(const char **)member = value;
        break;
    case OPTION_LIST:
        precip_vec_push((word_list *)member, value);
        break;
    case OPTION_COUNT:
        *(uint64_t *)member = strtoull(value, &end, strncmp(value, "0x", 2) ? 10 : 16);
        return isdigit((unsigned char)*value) && !*end && !errno ? NULL : "a whole number";
    case OPTION_NUMBER:
        *(double *)member = strtod(value, &end);
        return *value && *value != '-' && !*end && isfinite(*(double *)member) ? NULL : "a number such as 0.5";
    case OPTION_CHOICE:
        return parse_choice(option->value, value, member) ? NULL : option->value;
    }
    return NULL;
}

static const char *value_of(const struct command *command, const struct cli_option *option, char **argv)
{
    if (optarg)
        return optarg + (option->implied && *optarg == '=');
    /* Without operands to confuse it with, an optional value may stand apart, as in `report -g none`. */
    if (option->implied && !command->operands && argv[optind] && argv[optind][0] != '-')
        return argv[optind++];
    return option->implied ?: "";
}

struct precip_error *invocation_parse(struct invocation *invocation, const struct command *command, int argc,
                                      char **argv)
{
    *invocation = (struct invocation){command_options(command), precip_alloc(1, command->settings_size), NULL, false};
    if (command->defaults)
        memcpy(invocation->settings, command->defaults, command->settings_size);
    precip_scoped(getopt_tables_fini) struct getopt_tables tables = getopt_tables_of(command, &invocation->options);

    for (int code, found; (code = getopt_long(argc, argv, tables.letters.items, tables.words.items, &found)) != -1;) {
        invocation->wants_help = code == HELP_OPTION || (code == '?' && optopt == 'h');
        if (invocation->wants_help)
            return NULL;
        const struct cli_option *option = option_of_code(&invocation->options, code);
        if (!option)
            return refuse(command, &tables, &invocation->options, argv[optind - 1]);
        const char *word = argv[optind - 1 - (optarg == argv[optind - 1])];
        if (code >= LONG_OPTION && is_other_option(word, tables.words.items[found].name))
            return refuse_word(command, &tables, word);
        const char *value = value_of(command, option, argv);
        const char *wanted =
            store(option, (char *)invocation->settings + option->offset, value, code >= NEGATED_OPTION);
        if (wanted) {
            precip_autofree char *spelling = spelling_of(option, code);
            return precip_error_new(EINVAL, "%s takes %s, not '%s'", spelling, wanted, value);
        }
    }
    invocation->operands = argv + optind;
    if (!command->operands && argv[optind])
        return precip_error_new(EINVAL, "%s takes only options, not '%s'; 'precip %s --help' lists them", command->name,
                                argv[optind], command->name);
    return NULL;
}

void invocation_fini(struct invocation *invocation)
{
    precip_vec_each (option, &invocation->options)
        if (option->kind == OPTION_LIST)
            precip_vec_fini((char *)invocation->settings + option->offset);
    precip_vec_fini(&invocation->options);
    free(invocation->settings);
}
