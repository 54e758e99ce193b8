#include "base/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST_NAME = 256, SHORTEST_FRAGMENT = 4 };

/* Edits between the names, ignoring case; swapping two neighbours is one edit. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST_NAME + 1] = {0};
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (!i || !j) {
                row[j] = i + j;
                continue;
            }
            size_t replace = above[j - 1] + (tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]));
            row[j] = MIN(replace, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

static bool starts_a_word(const char *name, const char *fragment)
{
    for (const char *at = name; (at = strcasestr(at, fragment)); at++)
        if (at == name || !isalpha((unsigned char)at[-1]) || isupper((unsigned char)*at))
            return true;
    return false;
}

void precip_suggestion_offer(struct precip_suggestion *suggestion, const char *known)
{
    size_t typed_length = strlen(suggestion->typed), known_length = strlen(known);
    size_t allowed = MAX(typed_length / 3, 1), gap = MAX(typed_length, known_length) - MIN(typed_length, known_length);
    size_t distance = gap;
    if (typed_length < SHORTEST_FRAGMENT || !starts_a_word(known, suggestion->typed)) {
        if (gap > allowed || MAX(typed_length, known_length) > LONGEST_NAME)
            return;
        distance = edit_distance(suggestion->typed, typed_length, known, known_length);
        if (distance > allowed)
            return;
    }
    if (!suggestion->best || distance < suggestion->distance) {
        suggestion->best = known;
        suggestion->distance = distance;
    }
}
