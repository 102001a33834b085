// Ranks that disagree would wait for each other in different collectives, or mix their sums.
#include "api/call.h"

#include "table/cells/levels.h"

#include <string.h>

static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    return mix_bits(hash + 1 + span_hash((Span){bytes, (int)size}));
}

static uint64_t hash_text(uint64_t hash, const char *text) {
    return text ? hash_bytes(hash, text, strlen(text) + 1) : hash;
}

static uint64_t hash_value(const BoundOption *bound) {
    const NumberList *numbers = bound->target;
    const Names *names = bound->target;
    uint64_t hash = 0;
    switch (bound->option->type) {
    case OPTION_FLAG:
        return *(const bool *)bound->target;
    case OPTION_CHOICE:
        return hash_bytes(0, bound->target, sizeof(int));
    case OPTION_INTEGER:
    case OPTION_REAL:
        return hash_bytes(0, bound->target, sizeof(int64_t));
    case OPTION_REALS:
    case OPTION_INTEGERS:
        return hash_bytes(numbers->count, numbers->values,
                          max_i64(numbers->count, 0) * sizeof(double));
    case OPTION_NAMES:
        for (int i = 0; i < names->count; i++)
            hash = hash_text(hash, names->names[i]);
        return hash;
    default:
        return hash_text(0, *(const char *const *)bound->target);
    }
}

// The first place at which any two ranks differ, or `count`.
static int first_difference(Comm comm, const uint64_t *own, int count) {
    uint64_t of_rank_0[MAX_OPTIONS];
    memcpy(of_rank_0, own, count * sizeof *own);
    comm_broadcast(comm, of_rank_0, count * (int64_t)sizeof *own, 0);
    int place = 0;
    while (place < count && own[place] == of_rank_0[place])
        place++;
    return (int)comm_min(comm, place);
}

Status ranks_agree_on_call(Comm comm, const char *function, const char *command) {
    const uint64_t hash = hash_text(hash_text(hash_text(0, MMD_DIST_VERSION), function), command);
    return first_difference(comm, &hash, 1) == 1
               ? STATUS_OK
               : REFUSE("the ranks differ in the function that they called, its command, or the "
                        "library's version; all must make the same call");
}

Status ranks_agree_on_options(Comm comm, const OptionSet *set, const Setting *settings) {
    uint64_t hashes[MAX_OPTIONS] = {0};
    for (int i = 0; i < set->count; i++)
        hashes[i] = hash_value(&set->options[i]) +
                    (settings[i].table ? 1 + settings[i].table->is_arrow : 0) +
                    (settings[i].model ? settings[i].model->fingerprint : 0);
    const int place = first_difference(comm, hashes, set->count);
    return place == set->count ? STATUS_OK
                               : REFUSE("the ranks differ in the option '%s'; give every rank the "
                                        "same value, or the same kind of table",
                                        set->options[place].option->name);
}
