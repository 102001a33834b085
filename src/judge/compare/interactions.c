#include "judge/compare/interactions.h"

#include "base/top_items.h"
#include "stats/cross_table.h"

enum { CELLS = COARSE_BINS * COARSE_BINS, RAKING_ROUNDS = 8 };

// Where a weight and its square are among a row's.
enum { PLAIN = 0, FITTED = 2, TEST_SUMS = 2, TRAIN_SUMS = 4 };

Status pair_search_begin(Comm comm, const PairSample *wide, Arena *arena, PairSearch *search) {
    *search = (PairSearch){0};
    TRY(pair_narrow(comm, wide, PAIRED_ROWS, arena, &search->sample));
    const int rows = pair_rows(&search->sample);
    for (int c = 0; c < MAX_PAIRED_COLUMNS; c++) {
        search->columns[c].bins = ARENA_ARRAY(arena, uint8_t, rows);
        search->columns[c].halves = ARENA_ARRAY(arena, uint8_t, rows);
    }
    search->spare = ARENA_ARRAY(arena, uint8_t, rows);
    double *next = search->weights = ARENA_ARRAY(arena, double, (TRAIN_SUMS * rows));
    TRY(comm_agree(comm, arena_status(arena)));
    const PrioritySample *train = &search->sample.train, *test = &search->sample.test;
    for (int i = 0; i < train->count; i++, next += TRAIN_SUMS) {
        next[PLAIN + 1] = train->design_effect * square(next[PLAIN] = train->plain[i]);
        next[FITTED + 1] = train->design_effect * square(next[FITTED] = train->weighted[i]);
    }
    for (int i = 0; i < test->count; i++, next += TEST_SUMS)
        next[PLAIN + 1] = test->design_effect * square(next[PLAIN] = test->plain[i]);
    return STATUS_OK;
}

void pair_search_offer(PairSearch *search, const SampledColumn *column, const CoarseBins *bins,
                       double distance) {
    const int rows = pair_rows(&search->sample);
    int counts[COARSE_BINS] = {0}, commonest = 0, lower = 0;
    for (int i = 0; i < rows; i++) {
        const float cell = column->cells[wide_place(column->sample, &search->sample, i)];
        counts[search->spare[i] = (uint8_t)bin_of(&bins->mapper, cell)]++;
    }
    for (int bin = 0; bin < COARSE_BINS; bin++) {
        commonest = counts[bin] > commonest ? counts[bin] : commonest;
        lower += bins->is_lower[bin] ? counts[bin] : 0;
    }
    const double variety = 1 - commonest / (double)rows, interest = distance + variety / 4;
    int slot = search->count;
    for (int c = 0; c < search->count && search->count == MAX_PAIRED_COLUMNS; c++)
        slot = c == 0 || search->columns[c].interest < search->columns[slot].interest ? c : slot;
    PairedColumn *kept = &search->columns[slot];
    if (variety < MIN_VARIETY || interest <= kept->interest)
        return;
    search->count += slot == search->count;
    kept->source = column->source;
    kept->interest = interest;
    kept->evenness = (double)min_i64(lower, rows - lower) / rows;
    for (int i = 0; i < rows; i++)
        kept->halves[i] = !bins->is_lower[kept->bins[i] = search->spare[i]];
}

typedef struct {
    double train[CELLS][TRAIN_SUMS], test[CELLS][TEST_SUMS];
    int height, width; // the bins in use are fewer than these
} CrossTable;

static void fill_table(const PairSearch *search, const uint8_t *down, const uint8_t *across,
                       CrossTable *table) {
    const int n = search->sample.train.count, m = search->sample.test.count;
    *table = (CrossTable){0};
    cross_tabulate((CrossedRows){down, across, n, search->weights}, COARSE_BINS, TRAIN_SUMS,
                   (double *)table->train);
    cross_tabulate((CrossedRows){down + n, across + n, m, search->weights + TRAIN_SUMS * n},
                   COARSE_BINS, TEST_SUMS, (double *)table->test);
    for (int cell = 0; cell < CELLS; cell++) {
        if (table->train[cell][PLAIN] + table->test[cell][PLAIN] > 0) {
            table->height = cell / COARSE_BINS + 1;
            table->width = (int)max_i64(table->width, cell % COARSE_BINS + 1);
        }
    }
}

// Finds factors for the lines and the columns of `p` that give it the margins of `q`.
static void rake(const CrossTable *table, const double *p, const double *q,
                 double factors[2][COARSE_BINS]) {
    const int sizes[] = {table->height, table->width}, strides[] = {COARSE_BINS, 1};
    for (int bin = 0; bin < COARSE_BINS; bin++)
        factors[1][bin] = 1;
    for (int pass = 0; pass < 2 * RAKING_ROUNDS; pass++) {
        const int axis = pass % 2, other = 1 - axis;
        for (int i = 0; i < sizes[axis]; i++) {
            double has = 0, wants = 0;
            for (int j = 0; j < sizes[other]; j++) {
                const int cell = i * strides[axis] + j * strides[other];
                has += p[cell] * factors[other][j];
                wants += q[cell];
            }
            factors[axis][i] = has > 0 ? wants / has : 0;
        }
    }
}

// Test rows in a bin that the training rows lack altogether are a matter of that one column.
static void leave_out_unsupported(const double *p, double *q) {
    double lines[COARSE_BINS] = {0}, columns[COARSE_BINS] = {0};
    for (int cell = 0; cell < CELLS; cell++) {
        lines[cell / COARSE_BINS] += p[cell];
        columns[cell % COARSE_BINS] += p[cell];
    }
    for (int cell = 0; cell < CELLS; cell++)
        q[cell] = lines[cell / COARSE_BINS] > 0 && columns[cell % COARSE_BINS] > 0 ? q[cell] : 0;
}

// Pearson's χ² says how far the distance is beyond chance. `weighting` is PLAIN or FITTED.
static Gap distance_of(const PairSearch *search, const CrossTable *table, int weighting,
                       double alpha) {
    const PrioritySample *train = &search->sample.train;
    const double usual_weight =
        1 / (weighting == PLAIN ? train->effective_plain : train->effective_weighted);
    const double test_weight = 1 / search->sample.test.effective_plain;
    double p[CELLS], q[CELLS], factors[2][COARSE_BINS] = {{0}};
    for (int cell = 0; cell < CELLS; cell++) {
        p[cell] = table->train[cell][weighting];
        q[cell] = table->test[cell][PLAIN];
    }
    leave_out_unsupported(p, q);
    rake(table, p, q, factors);
    double gaps = 0, chi2 = 0, dof = 1, roots = 0;
    for (int bin = 0; bin < COARSE_BINS; bin++)
        dof -= (factors[0][bin] > 0) + (bin < table->width && factors[1][bin] > 0);
    for (int cell = 0; cell < CELLS; cell++) {
        const double factor = factors[0][cell / COARSE_BINS] * factors[1][cell % COARSE_BINS];
        const double raked = factor * p[cell];
        if (raked + q[cell] == 0)
            continue;
        // A share that is made of rows of weight a has the variance share × a. Raking a sparse
        // table can take a factor to 0, which makes no cell more certain.
        const double a = fmax(factor, 1) *
                         (p[cell] > 0 ? table->train[cell][weighting + 1] / p[cell] : usual_weight);
        const double b = q[cell] > 0 ? table->test[cell][PLAIN + 1] / q[cell] : test_weight;
        gaps += fabs(raked - q[cell]);
        chi2 += square(raked - q[cell]) / (raked * b + q[cell] * a + 1e-300);
        roots += sqrt((raked + q[cell]) / 2);
        dof++;
    }
    // The bound of Laurent and Massart on the upper tail of χ².
    dof = fmax(dof, 1);
    const double critical = dof + 2 * sqrt(-dof * log(alpha)) - 2 * log(alpha);
    if (chi2 <= 1e-9)
        return (Gap){0, 1};
    // With a row or two to a cell χ² misleads, so chance is at least what two samples differ by.
    const double of_samples = 0.4 * roots * sqrt(usual_weight + test_weight);
    return (Gap){gaps / 2, fmax(gaps / 2 * sqrt(critical / chi2), of_samples)};
}

static double excess_of(const Interaction *interaction) {
    const Gaps gaps = interaction->distance;
    return fmax(gaps.before.size - gaps.before.chance, gaps.after.size - gaps.after.chance);
}

static double excess_left(const Interaction *interaction) {
    return interaction->distance.after.size - interaction->distance.after.chance;
}

static void keep(Interactions *kept, Interaction found) {
    int place = kept->count;
    kept->count += kept->count < MAX_INTERACTIONS;
    for (; place > 0 && excess_of(&kept->of[place - 1]) < excess_of(&found); place--)
        if (place < MAX_INTERACTIONS)
            kept->of[place] = kept->of[place - 1];
    if (place < MAX_INTERACTIONS)
        kept->of[place] = found;
}

static Gaps compare(const PairSearch *search, const uint8_t *down, const uint8_t *across,
                    double alpha) {
    CrossTable table;
    fill_table(search, down, across, &table);
    return (Gaps){distance_of(search, &table, PLAIN, alpha),
                  distance_of(search, &table, FITTED, alpha)};
}

// The one that is furthest beyond chance, and the one that the weights leave furthest.
typedef struct {
    Interaction first, left;
} WorstInteractions;

static void note_worst(WorstInteractions *worst, Interaction found) {
    if (worst->first.count == 0 || excess_of(&found) > excess_of(&worst->first))
        worst->first = found;
    if (worst->left.count == 0 || excess_left(&found) > excess_left(&worst->left))
        worst->left = found;
}

// The halves of two columns, against those of a third.
static WorstInteractions search_triples(const PairSearch *search, double alpha) {
    TopItems even = {.max = MAX_TRIPLED_COLUMNS};
    for (int c = 0; c < search->count; c++)
        top_items_offer(&even, c, search->columns[c].evenness);
    WorstInteractions worst = {0};
    for (int i = 0; i < even.count; i++) {
        for (int j = i + 1; j + 1 < even.count; j++) {
            const PairedColumn *a = &search->columns[even.items[i]],
                               *b = &search->columns[even.items[j]];
            const uint8_t *restrict first = a->halves, *restrict second = b->halves;
            uint8_t *restrict joined = search->spare;
            for (int row = 0, rows = pair_rows(&search->sample); row < rows; row++)
                joined[row] = (uint8_t)(2 * first[row] + second[row]);
            for (int k = j + 1; k < even.count; k++) {
                const PairedColumn *c = &search->columns[even.items[k]];
                const Gaps gaps = compare(search, joined, c->halves, alpha);
                note_worst(&worst, (Interaction){3, {a->source, b->source, c->source}, gaps});
            }
        }
    }
    return worst;
}

// Every triple that holds a shifted pair looks shifted too, so it must add something of its own.
static bool adds_to(double of_triple, double of_pair) {
    return of_triple > 2 * fmax(of_pair, 0);
}

Interactions pair_search_finish(PairSearch *search) {
    const double tripled = fmin(search->count, MAX_TRIPLED_COLUMNS);
    const double alpha =
        INTERACTIONS_ALPHA / (1 + square(search->count) / 2 + tripled * square(tripled) / 6);
    Interactions kept = {.columns_compared = search->count};
    WorstInteractions pairs = {0};
    for (int a = 0; a < search->count; a++) {
        for (int b = a + 1; b < search->count; b++) {
            const Interaction found = {
                2,
                {search->columns[a].source, search->columns[b].source},
                compare(search, search->columns[a].bins, search->columns[b].bins, alpha)};
            keep(&kept, found);
            note_worst(&pairs, found);
        }
    }
    const WorstInteractions triples = search_triples(search, alpha);
    if (triples.first.count > 0 && adds_to(excess_of(&triples.first), excess_of(&pairs.first)))
        keep(&kept, triples.first);
    // What the weights leave must be on the list, however small it is beside what they corrected.
    const Interaction *left =
        adds_to(excess_left(&triples.left), excess_left(&pairs.left)) ? &triples.left : &pairs.left;
    bool is_listed = excess_left(left) <= 0;
    for (int i = 0; i < kept.count; i++)
        is_listed |= excess_left(&kept.of[i]) >= excess_left(left);
    if (!is_listed) {
        kept.count -= kept.count == MAX_INTERACTIONS;
        keep(&kept, *left);
    }
    return kept;
}
