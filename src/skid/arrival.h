/* Lists the instructions that can have run just before a sampled one, with the clues that tell them apart. */
#pragma once

#include "skid/calls.h"
#include "skid/model.h"

/** Reads the functions of the sites from `first` on, which is faster than one by one. */
void arrival_read_sampled_code(struct skid *skid, size_t first);
/** Reads a site's code once, and gives it a junction unless it is straight. */
void arrival_examine(struct skid *skid, struct skid_site *site);
/** That of a site with code, made on first need. */
struct junction *arrival_junction(struct skid *skid, struct skid_site *site);
/** One with a call or a branch record, made on first need. */
struct arrival *arrival_of(struct skid *skid, const struct arrival_key *key);

/** NULL where the code cannot be read. */
struct step *arrival_step_at(struct skid *skid, struct code code);
/** The site of an event at an address, if it has samples there. */
struct skid_site *arrival_site_at(struct skid *skid, struct code code, uint32_t event);
/** The call that a return address follows, or NULL. */
struct step *arrival_call_before(struct skid *skid, struct code return_address);

/** The function that a chain of frame pointers says the caller of an entry is. May be NULL. */
struct routine *arrival_calling_routine(const struct arrival *arrival);
