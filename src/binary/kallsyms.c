#include "binary/kallsyms.h"

#include "binary/scan.h"

static void parse_line(char *line, struct kallsyms *kallsyms)
{
    char *rest = line;
    uint64_t addr = 0;
    for (int digit; (digit = hex_value(*rest)) >= 0; rest++)
        addr = addr << 4 | digit;
    if (!addr || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
        return;
    char type = rest[1], *name = rest + 3, *module = name + strcspn(name, "\t ");
    if (*module)
        *module++ = '\0';
    if (*name == '_' && !strcmp(name, "_text"))
        kallsyms->anchors.text = addr;
    else if (*name == '_' && !strcmp(name, "_stext"))
        kallsyms->anchors.stext = addr;
    if (strchr("tTwW", type) && *name && *name != '$')
        precip_vec_push(&kallsyms->functions, (struct kallsyms_line){addr, name, module + strspn(module, "\t ")});
}

struct kallsyms kallsyms_parse(char *text)
{
    struct kallsyms kallsyms = {.text = text};
    for (char *line; (line = strsep(&text, "\r\n"));)
        parse_line(line, &kallsyms);
    return kallsyms;
}

void kallsyms_fini(struct kallsyms *kallsyms)
{
    precip_vec_fini(&kallsyms->functions);
    free(kallsyms->text);
}
