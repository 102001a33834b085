#include "commands/kmm/keys.h"

#include "commands/shared/cluster_column.h"
#include "encode/column_roles.h"
#include "stats/clusters/tally.h"
#include "stats/distributions.h"
#include "store/json.h"

enum { MAX_KEYS = 6, MAX_TRIED_OUTCOMES = 8 };

// With so many values, and so many for their sizes, an interval loses little by taking them as its
// draws.
static const double MANY_VALUES = 50, MANY_EVEN_VALUES = 20;

static const double MIN_SIZE = 1.25, MIN_EVIDENCE = 4;

// Of the rows, those in clusters that hold both sides.
static const double SOME_MIXED = 0.1;

typedef struct {
    const Outcomes *outcomes;
    const Treatment *treatment;
    const Outcome *outcome;
    double mean;
} Rows;

typedef struct {
    double mixed;      // as above
    double dispersion; // of the sides' shares between clusters, over what chance gives
    double evidence;   // of that
    double design_effect, outcome_evidence; // of the outcome whose rows are most alike
} KeyFacts;

// The sides are the controls and the other arms, or the two tables.
static void count_sides(const void *context, int table, int64_t row, double *terms) {
    const Treatment *treatment = ((const Rows *)context)->treatment;
    terms[treatment->column ? treatment->codes[row] != CONTROL : table] = 1;
}

static Status measure_sides(const ClusterTally *tally, const Rows *rows, KeyFacts *facts) {
    SCOPED_ARENA(scratch);
    double *sums, all[2] = {0}, mixed = 0, gaps = 0, sizes = 0;
    TRY(tally_sum(tally, count_sides, rows, 2, &scratch, &sums));
    const double *end = sums + 2 * (1 + (int64_t)tally->count);
    for (const double *n = sums + 2; n < end; n += 2)
        all[0] += n[0], all[1] += n[1];
    if (all[0] == 0 || all[1] == 0)
        return STATUS_OK;
    const double total = all[0] + all[1], share = all[1] / total;
    for (const double *n = sums + 2; n < end; n += 2) {
        mixed += n[0] > 0 && n[1] > 0 ? n[0] / all[0] + n[1] / all[1] : 0;
        gaps += square(n[1] - share * (n[0] + n[1]));
        sizes += square(n[0] + n[1]);
    }
    const double dof = square(total) / sizes;
    facts->mixed = mixed / 2;
    facts->dispersion = gaps / (total * share * (1 - share));
    facts->evidence = chi_square_evidence(dof * facts->dispersion, dof);
    return STATUS_OK;
}

enum { KNOWN, SUM, SQUARE, MOMENTS };

static void find_moments(const void *context, int table, int64_t row, double *terms) {
    const Rows *rows = context;
    const Outcomes *outcomes = rows->outcomes;
    const double value =
        table == 0 ? outcome_value(rows->outcome, outcomes->cells + row * outcomes->column_count)
                   : NAN;
    if (!isnan(value))
        terms[KNOWN] = 1, terms[SUM] = value - rows->mean, terms[SQUARE] = square(terms[SUM]);
}

// The first pass finds the mean.
static Status measure_outcome(const ClusterTally *tally, Rows rows, KeyFacts *facts) {
    SCOPED_ARENA(scratch);
    double all[MOMENTS], between = 0, sizes = 0;
    for (int pass = 0; pass < 2; pass++) {
        double *sums;
        TRY(tally_sum(tally, find_moments, &rows, MOMENTS, &scratch, &sums));
        all[KNOWN] = all[SUM] = all[SQUARE] = between = sizes = 0;
        for (int64_t c = 1; c <= tally->count; c++) {
            const double *own = sums + c * MOMENTS;
            for (int k = 0; k < MOMENTS; k++)
                all[k] += own[k];
            between += square(own[SUM]), sizes += square(own[KNOWN]);
        }
        rows.mean += all[SUM] / fmax(all[KNOWN], 1);
    }
    if (!(all[SQUARE] > 0 && between > facts->design_effect * all[SQUARE]))
        return STATUS_OK;
    const double dof = square(all[KNOWN]) / sizes;
    facts->design_effect = between / all[SQUARE];
    facts->outcome_evidence = chi_square_evidence(dof * facts->design_effect, dof);
    return STATUS_OK;
}

// An id with many values needs no evidence, since the features may hide how alike its rows' errors
// are. A few values that the sides share are strata, and what both tables hold evenly makes no
// chance difference between them.
static bool are_draws(KeyCandidate candidate, StudyKey key, double rows, KeyFacts facts) {
    const bool is_evident = facts.outcome_evidence > MIN_EVIDENCE;
    if (key.hashes[1] && facts.dispersion < MIN_SIZE)
        return false;
    if (key.count < MANY_VALUES || rows / key.size < MANY_EVEN_VALUES)
        return candidate.is_id && facts.mixed < SOME_MIXED && is_evident;
    return candidate.is_id || is_evident;
}

typedef struct {
    const Job *job;
    uint64_t seed;
    Rows rows;
    Inputs *inputs;
    StudyKeys *keys;
    double best_effect, best_evidence;
} Search;

static Status keep(const Search *search, const RowMatrix read[2], StudyKey key, StudyKey *kept) {
    *kept = key;
    for (int side = 0; side < 2 && key.hashes[side]; side++) {
        const int64_t count = read[side].rows.count;
        uint32_t *copy = ARENA_ARRAY(&search->inputs->arena, uint32_t, count);
        TRY(comm_agree(search->job->comm, arena_status(&search->inputs->arena)));
        kept->hashes[side] = memcpy(copy, key.hashes[side], count * sizeof *copy);
    }
    return STATUS_OK;
}

static Status try_key(Search *search, KeyCandidate candidate) {
    const Comm comm = search->job->comm;
    const Outcomes *outcomes = search->rows.outcomes;
    SCOPED_ARENA(scratch);
    RowMatrix read[2] = {0};
    TRY(cluster_column_read_repeating(comm, search->seed, search->inputs, candidate, &scratch,
                                      read));
    if (!read[0].clusters)
        return STATUS_OK;
    Census census;
    TRY(census_take(comm, &read[0], read[0].clusters, search->seed, &census));
    if (census.size < MIN_SIZE || census.count < 2)
        return STATUS_OK;
    const StudyKey key = {
        candidate.name, {read[0].clusters, read[1].clusters}, census.count, census.size};
    const TalliedTable tables[] = {{read[0].rows, key.hashes[0]}, {read[1].rows, key.hashes[1]}};
    ClusterTally tally;
    KeyFacts facts = {0};
    TRY(tally_create(comm, tables, key.hashes[1] ? 2 : 1, search->seed, &scratch, &tally));
    TRY(measure_sides(&tally, &search->rows, &facts));
    if (facts.mixed >= SOME_MIXED && facts.evidence > search->best_evidence) {
        search->best_evidence = facts.evidence;
        TRY(keep(search, read, key, &search->keys->shared));
    }
    Rows rows = search->rows;
    for (int k = 0; k < outcomes->count && k < MAX_TRIED_OUTCOMES; k++) {
        rows.outcome =
            &outcomes->of[k * outcomes->count / min_i64(outcomes->count, MAX_TRIED_OUTCOMES)];
        TRY(measure_outcome(&tally, rows, &facts));
    }
    if (facts.design_effect <= search->best_effect ||
        !are_draws(candidate, key, (double)read[0].rows.total, facts))
        return STATUS_OK;
    search->best_effect = facts.design_effect;
    return keep(search, read, key, &search->keys->of_draws);
}

// As a number, such a column tells the weights nothing of which rows belong together.
static bool is_numbered_unit(const SourceColumn *source) {
    return source->type == COLUMN_NUMBER && !source->is_kept && source->min == rint(source->min) &&
           source->max == rint(source->max) && source->max - source->min > 1 &&
           (is_named_like_id(source->name) || is_named_like_unit(source->name));
}

Status keys_find(const Job *job, const InputArguments *arguments, uint64_t seed,
                 const Outcomes *outcomes, const Treatment *treatment, Inputs *inputs,
                 StudyKeys *keys) {
    const uint32_t *named[] = {inputs->frames[0].cells.clusters, inputs->frames[1].cells.clusters};
    if (arguments->cluster) {
        if (named[0] && (named[1] || treatment->column))
            keys->shared = (StudyKey){.name = inputs->cluster_name, .hashes = {named[0], named[1]}};
        return STATUS_OK;
    }
    Search search = {job, seed, {.outcomes = outcomes, .treatment = treatment}, inputs, keys,
                     0,   -1};
    KeyCandidate candidates[MAX_KEYS];
    int count = cluster_column_list_ids(inputs, MAX_KEYS, candidates);
    const Encoder *encoder = &inputs->encoder;
    for (int s = 0; s < encoder->source_count && count < MAX_KEYS; s++)
        if (is_numbered_unit(&encoder->sources[s]))
            candidates[count++] = (KeyCandidate){encoder->sources[s].name, .is_feature = true};
    for (int k = 0; k < count; k++)
        TRY(try_key(&search, candidates[k]));
    return STATUS_OK;
}

void keys_settle(const Job *job, const Inputs *inputs, StudyKeys *keys) {
    StudyKey *key = &keys->of_draws;
    if (!key->name)
        return;
    bool is_served = true;
    for (int side = 0; side < 1 + inputs->has_arms; side++) {
        const TableClusters *table = &inputs->clusters.of[side];
        is_served &=
            table->census.size >= key->size ||
            (table->origin == CLUSTERS_KEY_COLUMN && strcmp(inputs->cluster_name, key->name) == 0);
    }
    if (is_served)
        *key = (StudyKey){0};
    else
        job_note(job,
                 "the %s rows have %s values of '%s', so the intervals count each value as one "
                 "draw; --cluster COLUMN names the clusters, and --cluster none counts every row",
                 text_count(inputs->train.rows.total).text, text_count(llrint(key->count)).text,
                 key->name);
}

static Status take_key(const Part *part, StudyKey whole, int side, Arena *arena, StudyKey *key) {
    key->name = whole.name;
    return part_take(part, sizeof(uint32_t), whole.hashes[side], arena, &key->hashes[side]);
}

Status keys_take(const Part *part, const StudyKeys *whole, int side, Arena *arena,
                 StudyKeys *keys) {
    TRY(take_key(part, whole->of_draws, side, arena, &keys->of_draws));
    return take_key(part, whole->shared, side, arena, &keys->shared);
}

void keys_fingerprint(Comm comm, const Inputs *inputs, const StudyKeys *keys,
                      json_t *fingerprints) {
    uint64_t hash = 0;
    for (int k = 0; k < 4; k++) {
        const RowSource rows = {k % 2 ? inputs->test.rows : inputs->train.rows, sizeof(uint32_t),
                                (k < 2 ? keys->of_draws : keys->shared).hashes[k % 2], NULL};
        if (rows.data)
            hash = mix_bits(hash + k + rows_fingerprint(comm, rows));
    }
    if (hash != 0)
        json_object_set_new(fingerprints, "keys", json_hex(hash));
}
