/*
 * stepped_fields RECORDING: for a recording of single steps with registers, prints each distinct access: how often it
 * ran, its instruction, the address that it touched, and the type and field that precip names.
 *
 * The address comes from the registers before the instruction. precip sees only those after it, as with a timer.
 */
#include <err.h>
#include <inttypes.h>

#include "profile/accesses.h"

struct stepping {
    struct profile *profile;
    place_id place;
    uint64_t ip, address; /* of the step before; the address is 0 if it touched no data */
    PRECIP_MAP(struct {
        struct answer {
            uint64_t code;
            uint64_t address;
            uint64_t outcome;
            const struct field *field;
        } key;
        uint64_t count;
    }) answers;
};

static uint64_t address_touched(struct code code, const struct sample *sample)
{
    const struct arch *arch = code.binary ? binary_arch(code.binary) : NULL;
    struct insn insn;
    struct regs regs;
    uint64_t address;
    if (!arch || !arch->decode(binary_bytes(code.binary, code.addr), sample->ip, &insn))
        return 0;
    arch->load_regs(&sample->user_regs, &regs);
    bool touches = (insn.memory.reads || insn.memory.writes) && !insn.memory.implicit && !insn.interruptible;
    return touches && memory_address(&insn.memory, &regs, &address) ? address : 0;
}

static struct precip_error *add_step(void *context, const struct replayed *sample)
{
    struct stepping *stepping = context;
    struct names *names = stepping->profile->names;
    if (stepping->address) {
        struct replayed blamed = *sample;
        blamed.hit.place = stepping->place;
        blamed.ip = blamed.prev = stepping->ip;
        struct access access = profile_access_of(stepping->profile, stepping->place, &blamed);
        struct answer answer = {names_code(names, stepping->place).addr, stepping->address, access.outcome,
                                access.field};
        precip_map_put(&stepping->answers, answer, NULL)->count++;
    }
    stepping->place = sample->hit.raw;
    stepping->ip = sample->record->sample.ip;
    stepping->address = address_touched(names_code(names, sample->hit.raw), &sample->record->sample);
    return NULL;
}

int main(int argc, char **argv)
{
    precip_auto(profile) *profile = NULL;
    struct stepping stepping = {0};
    struct precip_error *error =
        profile_load((const char *const *)argv + 1, argc - 1, &(struct profile_options){.keep_skid = true}, &profile);
    stepping.profile = profile;
    if (error || (error = profile_replay(profile, &(struct replay_visitor){.sample = add_step, .context = &stepping})))
        errx(1, "%s", precip_error_message(error));
    precip_vec_each (entry, &stepping.answers) {
        const struct field *field = entry->key.field;
        printf("%" PRIu64 "\t%" PRIx64 "\t%" PRIu64 "\t%s\t%s\t%s\n", entry->count, entry->key.code, entry->key.address,
               access_outcome_name(entry->key.outcome), field ? type_bare_name(field->type) : "",
               field ? field->path : "");
    }
    precip_map_fini(&stepping.answers);
    return 0;
}
