#include "skid/search.h"

void search_add(struct search *search, struct step *from, bool guessed)
{
    for (size_t i = 0; i < search_count(search); i++)
        if (search_edge(search, i)->from == from)
            return;
    precip_vec_push(&search->census->edges, (struct edge){from, ANY_TRAIL, .guessed = guessed});
}

void search_add_all(struct search *search, struct steps steps, bool guessed)
{
    for (size_t i = 0; i < steps.len; i++)
        search_add(search, steps.items[i], guessed);
}
