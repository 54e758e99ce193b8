#include "cli/help.h"

/* Writes text as one roff line, so that no character of it is read as a request. */
static void put_line(FILE *out, const char *text)
{
    fputs("\\&", out);
    for (; *text; text++) {
        const char *escape = *text == '\\' ? "\\e" : *text == '-' ? "\\-" : *text == '\'' ? "\\(aq" : NULL;
        if (escape)
            fputs(escape, out);
        else
            fputc(*text, out);
    }
    fputc('\n', out);
}

static void put_lines(FILE *out, const char *text, const char *before_each)
{
    precip_autofree char *lines = precip_strdup(text);
    for (char *state, *line = strtok_r(lines, "\n", &state); line; line = strtok_r(NULL, "\n", &state)) {
        fputs(before_each, out);
        put_line(out, line);
    }
}

static void put_entry(FILE *out, const char *term, const char *meaning)
{
    fputs(".TP\n.B\n", out);
    put_line(out, term);
    put_line(out, meaning);
}

static void put_options(FILE *out, const struct command *command)
{
    precip_scoped(precip_vec_fini) option_list options = command_options(command);
    if (options.len)
        fputs(".SH OPTIONS\n", out);
    precip_vec_each (option, &options) {
        precip_autofree char *synopsis = option_synopsis(option);
        put_entry(out, synopsis, option->help);
    }
}

void man_page_print(FILE *out, const struct command *command)
{
    const char *name = command->name ?: "", *dash = command->name ? "\\-" : "";
    fprintf(out, ".TH precip%s%s 1 \"\" \"precip " PRECIP_VERSION "\" \"precip manual\"\n", dash, name);
    fprintf(out, ".SH NAME\nprecip%s%s \\- ", dash, name);
    put_line(out, command->summary);
    fprintf(out, ".SH SYNOPSIS\n.B precip %s\n%s", name, command->name ? "[OPTIONS]\n" : "");
    put_lines(out, command->operands ?: "", "");
    fputs(".SH DESCRIPTION\n", out);
    put_lines(out, command->description, ".PP\n");
    if (!command->name) {
        fputs(".SH COMMANDS\n", out);
        for (const struct command *const *each = commands; *each; each++)
            put_entry(out, (*each)->name, (*each)->summary);
    }
    put_options(out, command);
    fputs(".SH EXAMPLES\n.EX\n", out);
    put_lines(out, command->examples, "");
    fprintf(out, ".EE\n.SH SEE ALSO\n.BR %s (1)\n", command->name ? "precip" : "precip\\-run");
}
