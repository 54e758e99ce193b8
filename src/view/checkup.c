#include "view/checkup.h"

#include "view/json.h"

enum { TITLE_WIDTH = 19, STATE_WIDTH = 9 };

static const struct {
    const char *name, *word;
    enum style style;
} states[] = {
    [FINDING_OK] = {"ok", "yes", STYLE_GOOD},
    [FINDING_LIMITED] = {"limited", "limited", STYLE_WARM},
    [FINDING_UNAVAILABLE] = {"unavailable", "no", STYLE_HOT},
};

void checkup_print(const struct screen *screen, const struct checkup *checkup)
{
    FILE *out = screen->out;
    precip_vec_each (finding, &checkup->findings) {
        text_put(out, finding->title, TITLE_WIDTH);
        screen_style(screen, states[finding->state].style);
        text_put(out, states[finding->state].word, STATE_WIDTH);
        screen_style(screen, STYLE_PLAIN);
        text_put(out, finding->detail, 0);
        fputc('\n', out);
        if (finding->remedy)
            fprintf(out, "%*sremedy: %s\n", TITLE_WIDTH + STATE_WIDTH, "", finding->remedy);
    }
    fprintf(out, "\n%s\n", checkup->accuracy);
    if (strcmp(checkup->sampler, "none") != 0)
        fputs("'precip doctor --skid' measures how often the right instruction is blamed here.\n", out);
}

void checkup_print_json(FILE *out, const struct checkup *checkup)
{
    struct json_object *object = json_object_new_object();
    json_set_text(object, "sampler", checkup->sampler);
    json_set_text(object, "accuracy", checkup->accuracy);
    struct json_object *checks = json_set_array(object, "checks");
    precip_vec_each (finding, &checkup->findings) {
        struct json_object *check = json_push_object(checks);
        json_set_text(check, "name", finding->name);
        json_set_text(check, "status", states[finding->state].name);
        json_set_text(check, "detail", finding->detail);
        json_set_text(check, "remedy", finding->remedy);
    }
    json_print(out, object);
}
