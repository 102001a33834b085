#include "judge/compare/interactions.h"

#include "base/top_items.h"

enum { SAMPLE_ROWS = 4096, MAX_TRIPLED_COLUMNS = 18, RAKING_ROUNDS = 8 };
enum { CELLS = COARSE_BINS * COARSE_BINS, PLAIN = 0, FITTED = 2 };

// A column that nearly always falls in one bin has next to no rows to show an interaction with.
static const double MIN_VARIETY = 0.03;

static int rows_of(const PairSearch *search) {
    return search->sample.train.count + search->sample.test.count;
}

Status pair_search_begin(Comm comm, const PairSample *wide, Arena *arena, PairSearch *search) {
    *search = (PairSearch){0};
    TRY(pair_narrow(comm, wide, SAMPLE_ROWS, arena, &search->sample));
    const int rows = rows_of(search);
    for (int c = 0; c < MAX_PAIRED_COLUMNS; c++) {
        search->columns[c].bins = ARENA_ARRAY(arena, uint8_t, rows);
        search->columns[c].halves = ARENA_ARRAY(arena, uint8_t, rows);
    }
    search->joined = ARENA_ARRAY(arena, uint8_t, rows);
    search->weights = arena_alloc(arena, rows, sizeof *search->weights);
    TRY(comm_agree(comm, arena_status(arena)));
    const RowSample *train = &search->sample.train, *test = &search->sample.test;
    for (int i = 0; i < rows; i++) {
        const RowSample *side = i < train->count ? train : test;
        const int k = i < train->count ? i : i - train->count;
        const float own = side->plain[k], fitted = side->weighted[k];
        memcpy(search->weights[i], (float[]){own, own * own, fitted, fitted * fitted},
               sizeof *search->weights);
    }
    return STATUS_OK;
}

static uint8_t bin_of(const PairSearch *search, const SampledColumn *column, int row) {
    const RowSample *train = &search->sample.train;
    return row < train->count ? column->bins[train->places[row]]
                              : column->bins[column->sample->train.count +
                                             search->sample.test.places[row - train->count]];
}

void pair_search_offer(PairSearch *search, const SampledColumn *column, double distance) {
    const int rows = rows_of(search);
    int counts[COARSE_BINS] = {0}, commonest = 0, lower = 0;
    for (int i = 0; i < rows; i++)
        counts[bin_of(search, column, i)]++;
    for (int bin = 0; bin < COARSE_BINS; bin++) {
        commonest = counts[bin] > commonest ? counts[bin] : commonest;
        lower += bin < UPPER_BINS ? counts[bin] : 0;
    }
    const double variety = 1 - commonest / (double)rows, interest = distance + variety / 4;
    int slot = search->count;
    for (int c = 0; c < search->count && search->count == MAX_PAIRED_COLUMNS; c++)
        slot = c == 0 || search->columns[c].interest < search->columns[slot].interest ? c : slot;
    if (variety < MIN_VARIETY || interest <= search->columns[slot].interest)
        return;
    search->count += slot == search->count;
    search->columns[slot].source = column->reader.source;
    search->columns[slot].interest = interest;
    search->columns[slot].evenness = (double)min_i64(lower, rows - lower) / rows;
    for (int i = 0; i < rows; i++) {
        search->columns[slot].bins[i] = bin_of(search, column, i);
        search->columns[slot].halves[i] = search->columns[slot].bins[i] >= UPPER_BINS;
    }
}

typedef float Sums __attribute__((vector_size(4 * sizeof(float))));

typedef struct {
    Sums train[CELLS], test[CELLS];
    int height, width; // the bins in use are fewer than these
} CrossTable;

static void add_rows(const PairSearch *search, const uint8_t *down, const uint8_t *across,
                     int first, int end, Sums *cells) {
    const Sums *weights = (const Sums *)search->weights;
    for (int i = first; i < end; i++)
        cells[down[i] * COARSE_BINS + across[i]] += weights[i];
}

static void cross_tabulate(const PairSearch *search, const uint8_t *down, const uint8_t *across,
                           CrossTable *table) {
    *table = (CrossTable){0};
    add_rows(search, down, across, 0, search->sample.train.count, table->train);
    add_rows(search, down, across, search->sample.train.count, rows_of(search), table->test);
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

// Pearson's χ² says how far the distance is beyond chance. `side` is PLAIN or FITTED.
static Gap distance_of(const PairSearch *search, const CrossTable *table, int side,
                       double surprise) {
    const RowSample *train = &search->sample.train;
    const double usual_weight =
        1 / (side == PLAIN ? train->effective_plain : train->effective_weighted);
    const double test_weight = 1 / search->sample.test.effective_plain;
    double p[CELLS], q[CELLS], factors[2][COARSE_BINS] = {{0}};
    for (int cell = 0; cell < CELLS; cell++) {
        p[cell] = table->train[cell][side];
        q[cell] = table->test[cell][PLAIN];
    }
    leave_out_unsupported(p, q);
    rake(table, p, q, factors);
    double gaps = 0, chi2 = 0, freedom = 1;
    for (int bin = 0; bin < COARSE_BINS; bin++)
        freedom -= (factors[0][bin] > 0) + (bin < table->width && factors[1][bin] > 0);
    for (int cell = 0; cell < CELLS; cell++) {
        const double factor = factors[0][cell / COARSE_BINS] * factors[1][cell % COARSE_BINS];
        const double raked = factor * p[cell];
        if (raked + q[cell] == 0)
            continue;
        // A share that is made of rows of weight a has the variance share × a.
        const double a =
            factor * (p[cell] > 0 ? table->train[cell][side + 1] / p[cell] : usual_weight);
        const double b = q[cell] > 0 ? table->test[cell][PLAIN + 1] / q[cell] : test_weight;
        gaps += fabs(raked - q[cell]);
        chi2 += square(raked - q[cell]) / (raked * b + q[cell] * a + 1e-300);
        freedom++;
    }
    // The bound of Laurent and Massart on the upper tail of χ².
    freedom = fmax(freedom, 1);
    const double critical = freedom + 2 * sqrt(freedom * surprise) + 2 * surprise;
    return chi2 > 1e-9 ? (Gap){gaps / 2, gaps / 2 * sqrt(critical / chi2)} : (Gap){0, 1};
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
                    double surprise) {
    CrossTable table;
    cross_tabulate(search, down, across, &table);
    return (Gaps){distance_of(search, &table, PLAIN, surprise),
                  distance_of(search, &table, FITTED, surprise)};
}

// The one that is furthest beyond chance, and the one that the weights leave furthest.
typedef struct {
    Interaction first, left;
} Worst;

static void note_worst(Worst *worst, Interaction found) {
    if (worst->first.count == 0 || excess_of(&found) > excess_of(&worst->first))
        worst->first = found;
    if (worst->left.count == 0 || excess_left(&found) > excess_left(&worst->left))
        worst->left = found;
}

// The halves of two columns, against those of a third.
static Worst search_triples(const PairSearch *search, double surprise) {
    TopItems even = {.max = MAX_TRIPLED_COLUMNS};
    for (int c = 0; c < search->count; c++)
        top_items_offer(&even, c, search->columns[c].evenness);
    Worst worst = {0};
    for (int i = 0; i < even.count; i++) {
        for (int j = i + 1; j + 1 < even.count; j++) {
            const int a = even.items[i], b = even.items[j];
            const uint8_t *restrict first = search->columns[a].halves, *restrict second =
                                                                           search->columns[b]
                                                                               .halves;
            uint8_t *restrict joined = search->joined;
            for (int row = 0, rows = rows_of(search); row < rows; row++)
                joined[row] = (uint8_t)(2 * first[row] + second[row]);
            for (const int *c = even.items + j + 1; c < even.items + even.count; c++)
                note_worst(
                    &worst,
                    (Interaction){3,
                                  {search->columns[a].source, search->columns[b].source,
                                   search->columns[*c].source},
                                  compare(search, joined, search->columns[*c].halves, surprise)});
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
    const double surprise =
        log(1 + square(search->count) / 2 + tripled * square(tripled) / 6) + log(10);
    Interactions kept = {.columns_compared = search->count};
    Worst pairs = {0};
    for (int a = 0; a < search->count; a++) {
        for (int b = a + 1; b < search->count; b++) {
            const Interaction found = {
                2,
                {search->columns[a].source, search->columns[b].source},
                compare(search, search->columns[a].bins, search->columns[b].bins, surprise)};
            keep(&kept, found);
            note_worst(&pairs, found);
        }
    }
    const Worst triples = search_triples(search, surprise);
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
