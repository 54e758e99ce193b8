#include "view/trial.h"

#include <inttypes.h>

#include "view/json.h"

enum { NAME_WIDTH = 36 };

struct summary {
    size_t loops, raw_on_top, corrected_on_top;
    double raw_percent, corrected_percent; /* means over the loops that have samples */
};

static struct summary summarise(const struct trial *trial)
{
    struct summary summary = {0};
    precip_vec_each (row, &trial->rows) {
        summary.loops += row->samples > 0;
        summary.raw_on_top += row->raw_on_top;
        summary.corrected_on_top += row->corrected_on_top;
        summary.raw_percent += row->raw_percent;
        summary.corrected_percent += row->corrected_percent;
    }
    summary.raw_percent /= (double)MAX(summary.loops, 1);
    summary.corrected_percent /= (double)MAX(summary.loops, 1);
    return summary;
}

static void print_share(const struct screen *screen, double percent, bool on_top)
{
    screen_style(screen, on_top ? STYLE_GOOD : STYLE_PLAIN);
    fprintf(screen->out, " %9.1f%%%c", percent, on_top ? '*' : ' ');
    screen_style(screen, STYLE_PLAIN);
}

void trial_print(const struct screen *screen, const struct trial *trial)
{
    FILE *out = screen->out;
    fputs("Share of each loop's samples on its slow instruction, with ", out);
    text_put(out, trial->event, 0);
    fputs("\n\n", out);
    screen_style(screen, STYLE_HEADING);
    fprintf(out, "%-*s %8s %10s  %10s\n", NAME_WIDTH, "Loop", "Samples", "Raw", "Corrected");
    screen_style(screen, STYLE_PLAIN);
    precip_vec_each (row, &trial->rows) {
        fprintf(out, "%-*s %8" PRIu64, NAME_WIDTH, row->name, row->samples);
        if (row->samples) {
            print_share(screen, row->raw_percent, row->raw_on_top);
            print_share(screen, row->corrected_percent, row->corrected_on_top);
        }
        fputc('\n', out);
    }
    struct summary summary = summarise(trial);
    if (!summary.loops) {
        fputs("\nThe event gave no samples in these loops; choose one that counts time or cycles.\n", out);
        return;
    }
    fprintf(out, "%-*s %8s %9.1f%%  %9.1f%%\n\n", NAME_WIDTH, "mean", "", summary.raw_percent,
            summary.corrected_percent);
    fprintf(out, "* It is the top instruction: in %zu of %zu loops as recorded, in %zu once corrected.\n",
            summary.raw_on_top, summary.loops, summary.corrected_on_top);
    fputs("A mispredicted branch costs only a part of its loop, so it cannot reach 100%.\n", out);
}

void trial_print_json(FILE *out, const struct trial *trial)
{
    struct summary summary = summarise(trial);
    struct json_object *root = json_object_new_object();
    json_set_text(root, "event", trial->event);
    json_set_text(root, "cpu_id", trial->cpu);
    json_set_number(root, "raw_percent", summary.raw_percent);
    json_set_number(root, "corrected_percent", summary.corrected_percent);
    struct json_object *loops = json_set_array(root, "loops");
    precip_vec_each (row, &trial->rows) {
        struct json_object *loop = json_push_object(loops);
        json_set_text(loop, "name", row->name);
        json_set_count(loop, "samples", row->samples);
        json_set_number(loop, "raw_percent", row->raw_percent);
        json_set_number(loop, "corrected_percent", row->corrected_percent);
        json_set_bool(loop, "raw_on_top", row->raw_on_top);
        json_set_bool(loop, "corrected_on_top", row->corrected_on_top);
    }
    json_print(out, root);
}
