#include "skid/search.h"

struct edge *search_add(struct search *search, struct step *from, bool guessed)
{
    for (size_t i = 0; i < search_count(search); i++)
        if (search_edge(search, i)->from == from)
            return search_edge(search, i);
    precip_vec_push(&search->census->edges, (struct edge){from, ANY_TRAIL, .guessed = guessed});
    return precip_vec_last(&search->census->edges);
}

void search_add_all(struct search *search, struct steps steps, bool guessed)
{
    for (size_t i = 0; i < steps.len; i++)
        search_add(search, steps.items[i], guessed);
}
