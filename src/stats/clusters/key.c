// Discrete columns make independent rows agree too. But then rows of different tables agree about
// as often as rows of one, and rows that are one step apart in a number are as common as equal
// ones. The rows of a cluster do neither.
#include "stats/clusters/key.h"

#include "base/top_items.h"
#include "comm/matrix.h"
#include "stats/sample.h"

#include <stdlib.h>

enum {
    // If every row has one twin, a sample of √(2 k n) of n rows holds k such pairs.
    SAMPLED_TWINS = 64,
    USUAL_CELLS = 1 << 17, // a small table gives more rows, up to the next
    USUAL_ROWS = 4096,
    MAX_ROWS = 1 << 20,
    MAX_CELLS = 1 << 22, // beyond this, columns are left out
    MIN_COLUMNS = 8,

    MIN_VALUES = 24, // in a column of many values
    MIN_PAIRS = 6,
    MAX_COMPARED = 16, // such columns, of which...
    MAX_ANCHORS = 4,   // ...the finest bring rows together
    MAX_PATTERNS = 3,
};

// Other rows of its table that the average row must agree with.
static const double MIN_PARTNERS = 0.2;

// The most of those that chance may account for.
static const double BY_CHANCE = 0.2;

// Tables whose margins overlap less would hardly share rows in any case.
static const double MIN_OVERLAP = 0.05;

// Of a cluster's pairs, those that agree in each of its columns.
static const double NEARLY_ALL = 0.85;

typedef struct {
    CellSample sample;
    const Encoder *encoder;
    int *sources; // of the sample's columns
    double rows[2];
    Collisions *of_column;
    int *previous;    // [sampled rows]
    int *agreements;  // [columns]
    ClusterKey tried; // with room for every column, as has the next
    ClusterKey best;
    double best_pairs; // beyond chance
    int *part;         // [columns]
} Search;

static int sampled_rows(int64_t rows, int columns) {
    const double needed = fmin(sqrt(2.0 * SAMPLED_TWINS * (double)rows), MAX_ROWS);
    return (int)fmin((double)rows, fmax(needed, fmin((double)USUAL_CELLS / columns, USUAL_ROWS)));
}

static int sampled_columns(const int counts[2], int columns) {
    return (int)min_i64(columns, max_i64(MAX_CELLS / max_i64(counts[0], counts[1]), MIN_COLUMNS));
}

double cluster_key_bytes(int64_t train_rows, int64_t test_rows, int columns) {
    const int counts[] = {sampled_rows(train_rows, columns), sampled_rows(test_rows, columns)};
    // Gathering takes a copy.
    return cell_sample_bytes(counts[0] + counts[1], 2 * sampled_columns(counts, columns) + 1);
}

static void map_columns(const void *search, const void *in, int64_t count, void *out) {
    const Search *s = search;
    const float *row = in;
    float *cells = out;
    for (int64_t i = 0; i < count; i++, row += s->encoder->source_count)
        for (int c = 0; c < s->sample.width; c++)
            *cells++ = row[s->sources[c]];
}

static Status draw_sample(Comm comm, const Frame *const frames[2], RandomKey key, Arena *arena,
                          Search *s) {
    const int columns = frames[0]->cells.width;
    const int counts[] = {sampled_rows(frames[0]->cells.rows.total, columns),
                          sampled_rows(frames[1]->cells.rows.total, columns)};
    const int width = sampled_columns(counts, columns);
    *s = (Search){.sample = cell_sample_alloc(arena, counts, width),
                  .encoder = frames[0]->encoder,
                  .sources = ARENA_ARRAY(arena, int, width),
                  .of_column = ARENA_ARRAY(arena, Collisions, width),
                  .previous = ARENA_ARRAY(arena, int, (counts[0] + counts[1])),
                  .agreements = ARENA_ARRAY(arena, int, width),
                  .part = ARENA_ARRAY(arena, int, width),
                  .tried.columns = ARENA_ARRAY(arena, int, width),
                  .best.columns = ARENA_ARRAY(arena, int, width)};
    RowMatrix tables[] = {frames[0]->cells, frames[1]->cells};
    for (int t = 0; t < 2 && width < columns; t++)
        tables[t] = matrix_view(&frames[t]->cells, width, map_columns, s, arena);
    TRY(comm_agree(comm, arena_status(arena)));
    for (int c = 0; c < width; c++)
        s->sources[c] = (int)((int64_t)c * columns / width);
    for (int t = 0; t < 2; t++) {
        s->rows[t] = (double)tables[t].rows.total;
        TRY(uniform_sample(comm, row_source_of(&tables[t]), random_subkey(key, t), counts[t],
                           s->sample.cells + (int64_t)t * counts[0] * width));
    }
    return STATUS_OK;
}

// The probability that two rows of a table agree, and that two of different tables do.
static double rate_within(const Search *s, Pairs pairs, int t) {
    return 2 * pairs.within[t] / fmax(s->sample.counts[t] * (s->sample.counts[t] - 1.0), 1);
}

static double rate_across(const Search *s, Pairs pairs) {
    return pairs.across / ((double)s->sample.counts[0] * s->sample.counts[1]);
}

// The pairs within the tables, less those that chance gives, to judge by the pairs across them.
static double excess_pairs(const Search *s, Pairs pairs) {
    double excess = 0;
    for (int t = 0; t < 2; t++)
        if (rate_within(s, pairs, t) > rate_across(s, pairs))
            excess += pairs.within[t] * (1 - rate_across(s, pairs) / rate_within(s, pairs, t));
    return excess;
}

static bool repeats_often(const Search *s, Pairs pairs, int t) {
    return pairs.within[t] >= MIN_PAIRS && rate_within(s, pairs, t) * s->rows[t] >= MIN_PARTNERS;
}

static bool stays_in_table(const Search *s, Pairs pairs, int t) {
    return repeats_often(s, pairs, t) &&
           rate_across(s, pairs) <= BY_CHANCE * rate_within(s, pairs, t);
}

static bool is_number(const Search *s, int column) {
    return s->encoder->sources[s->sources[column]].type != COLUMN_TEXT;
}

// Whether rows agree in several columns more often than the columns' own repeats explain, and the
// tables share fewer rows than the shift in those columns explains.
static bool is_beyond_margins(const Search *s, ClusterKey key, Pairs pairs, int t) {
    const double together = rate_within(s, pairs, t);
    double independent = 1, overlap = 1;
    for (int k = 0; k < key.count; k++) {
        const Pairs own = s->of_column[key.columns[k]].all;
        const double otherwise = rate_within(s, own, t) - together, across = rate_across(s, own);
        // A column that determines the others has only renamed them.
        if (otherwise < across / 2)
            return false;
        independent *= rate_within(s, own, t);
        overlap *= otherwise > across ? across / otherwise : 1;
    }
    return independent <= BY_CHANCE * together && overlap >= MIN_OVERLAP &&
           rate_across(s, pairs) <= BY_CHANCE * overlap * together;
}

static void put_finest_number_first(const Search *s, ClusterKey key) {
    for (int k = 1; k < key.count; k++) {
        const int first = key.columns[0], other = key.columns[k];
        if (is_number(s, other) &&
            (!is_number(s, first) || s->of_column[other].values > s->of_column[first].values))
            key.columns[0] = other, key.columns[k] = first;
    }
}

// Whether rows of different tables often agree in all but one column, as the lines of a timetable
// do from one season to the next. Independent columns may account for that.
static bool nearly_recurs(Search *s, ClusterKey key, double together) {
    for (int k = 0, tried = 0; k < key.count && key.count > 2 && tried < MAX_COMPARED; k++) {
        if (s->of_column[key.columns[k]].values < MIN_VALUES)
            continue;
        ClusterKey part = {0, s->part};
        double independent = 1;
        for (int other = 0; other < key.count; other++) {
            if (other != k) {
                part.columns[part.count++] = key.columns[other];
                independent *= rate_across(s, s->of_column[key.columns[other]].all);
            }
        }
        const double across = rate_across(s, count_collisions(&s->sample, part).rare);
        if (across > BY_CHANCE * together + independent / BY_CHANCE)
            return true;
        tried++;
    }
    return false;
}

// Of the keys that pass, the one that joins the most rows is kept.
static void try_key(Search *s, bool is_whole_row) {
    const ClusterKey key = s->tried;
    put_finest_number_first(s, key);
    const Pairs pairs = count_collisions(&s->sample, key).rare;
    for (int t = 0; t < 2 && excess_pairs(s, pairs) > s->best_pairs; t++) {
        if (!stays_in_table(s, pairs, t) || (key.count > 1 && !is_beyond_margins(s, key, pairs, t)))
            continue;
        // By chance there are two near misses for each pair, one on either side.
        if (is_number(s, key.columns[0]) &&
            count_near_misses(&s->sample, key, t) > 2 * BY_CHANCE * pairs.within[t])
            continue;
        if (!is_whole_row && nearly_recurs(s, key, rate_within(s, pairs, t)))
            return;
        s->best_pairs = excess_pairs(s, pairs);
        s->best.count = key.count;
        memcpy(s->best.columns, key.columns, key.count * sizeof *key.columns);
    }
}

// Sets `previous` to the last earlier row of the same table that agrees in the key, or to -1.
static Pairs link_rows(Search *s, ClusterKey key) {
    CellSample *sample = &s->sample;
    const Pairs pairs = count_collisions(sample, key).rare;
    int *last = sample->slots;
    for (int i = 0; i < sample->counts[0] + sample->counts[1]; i++) {
        const int group = sample->groups[i], before = group == i ? -1 : last[group];
        const bool is_same_table = (before < sample->counts[0]) == (i < sample->counts[0]);
        s->previous[i] = is_same_table && !is_common_value(sample, group) ? before : -1;
        last[group] = i;
    }
    return pairs;
}

static bool agrees_with_previous(const Search *s, int row, int column) {
    return cell_bits(sampled_row(&s->sample, row)[column]) ==
           cell_bits(sampled_row(&s->sample, s->previous[row])[column]);
}

// Adds the columns in which the key's pairs agree as well.
static void complete_key(Search *s, ClusterKey *key) {
    const Pairs all = link_rows(s, *key);
    const double real = fmax(excess_pairs(s, all) / (all.within[0] + all.within[1] + 1), 0.5);
    memset(s->agreements, 0, s->sample.width * sizeof *s->agreements);
    int pairs = 0;
    for (int i = 0; i < s->sample.counts[0] + s->sample.counts[1]; i++) {
        pairs += s->previous[i] >= 0;
        for (int c = 0; c < s->sample.width && s->previous[i] >= 0; c++)
            s->agreements[c] += agrees_with_previous(s, i, c);
    }
    key->count = 0;
    for (int c = 0; c < s->sample.width; c++) {
        const Pairs own = s->of_column[c].all;
        const double by_chance = fmax(rate_within(s, own, 0), rate_within(s, own, 1));
        const double allowed = (1 - NEARLY_ALL * real) * (1 - by_chance) * pairs;
        if (pairs - s->agreements[c] <= allowed && s->of_column[c].values > 1)
            key->columns[key->count++] = c;
    }
}

// A set of the finest columns, a bit for each. Those that chance would often give are 0.
static int pattern_of_pair(const Search *s, const TopItems *finest, int row) {
    const int t = row >= s->sample.counts[0];
    double partners = s->rows[t];
    int pattern = 0;
    for (int k = 0; k < finest->count; k++) {
        if (agrees_with_previous(s, row, finest->items[k])) {
            pattern |= 1 << k;
            partners *= rate_within(s, s->of_column[finest->items[k]].rare, t);
        }
    }
    return partners <= 2 && (pattern & (pattern - 1)) != 0 ? pattern : 0;
}

// Among rows that agree in one fine column, the commonest patterns of agreement in the others.
static Status try_patterns(Search *s, const TopItems *finest) {
    SCOPED_ARENA(scratch);
    int *counts = ARENA_ARRAY(&scratch, int, (1 << finest->count));
    TRY(arena_status(&scratch));
    for (int k = 0; k < finest->count && k < MAX_ANCHORS; k++) {
        int anchor = finest->items[k];
        link_rows(s, (ClusterKey){1, &anchor});
        for (int i = 0; i < s->sample.counts[0] + s->sample.counts[1]; i++)
            counts[s->previous[i] < 0 ? 0 : pattern_of_pair(s, finest, i)]++;
    }
    TopItems patterns = {.max = MAX_PATTERNS};
    for (int pattern = 1; pattern < 1 << finest->count; pattern++)
        if (counts[pattern] >= MIN_PAIRS)
            top_items_offer(&patterns, pattern, counts[pattern]);
    for (int p = 0; p < patterns.count; p++) {
        s->tried.count = 0;
        for (int k = 0; k < finest->count; k++)
            if (patterns.items[p] >> k & 1)
                s->tried.columns[s->tried.count++] = finest->items[k];
        complete_key(s, &s->tried);
        try_key(s, false);
    }
    return STATUS_OK;
}

static void take_whole_row(const Search *s, ClusterKey *key) {
    for (key->count = 0; key->count < s->sample.width; key->count++)
        key->columns[key->count] = key->count;
}

// A number that by itself keeps rows together, and within their table.
static bool is_telling(const Search *s, int column) {
    const Collisions own = s->of_column[column];
    return is_number(s, column) && own.values >= MIN_VALUES &&
           (stays_in_table(s, own.rare, 0) || stays_in_table(s, own.rare, 1));
}

// Whether the telling columns of the best key only follow from the others, which the tables share.
// A model's score of discrete columns does.
static bool is_derived(Search *s) {
    ClusterKey others = {0, s->part};
    for (int k = 0; k < s->best.count; k++)
        if (!is_telling(s, s->best.columns[k]))
            others.columns[others.count++] = s->best.columns[k];
    if (others.count == 0 || others.count == s->best.count)
        return false;
    const Pairs pairs = count_collisions(&s->sample, others).rare;
    const double within = pairs.within[0] + pairs.within[1];
    return within < 1.4 * s->best_pairs && excess_pairs(s, pairs) < (1 - 2 * BY_CHANCE) * within;
}

static Status search_keys(Search *s) {
    TopItems finest = {.max = MAX_COMPARED}, alone = {.max = MAX_ANCHORS};
    bool all_repeat = true;
    for (int c = 0; c < s->sample.width; c++) {
        const Collisions own = s->of_column[c];
        all_repeat &= repeats_often(s, own.all, 0) || repeats_often(s, own.all, 1);
        if (own.values < MIN_VALUES)
            continue;
        if (repeats_often(s, own.rare, 0) || repeats_often(s, own.rare, 1))
            top_items_offer(&finest, c, own.values);
        if (is_telling(s, c))
            top_items_offer(&alone, c, own.values);
    }
    for (int k = 0; k < alone.count; k++) {
        s->tried.count = 1, s->tried.columns[0] = alone.items[k];
        try_key(s, false);
    }
    if (finest.count > 1)
        TRY(try_patterns(s, &finest));
    take_whole_row(s, &s->tried);
    if (all_repeat && s->tried.count > 1)
        try_key(s, true);
    return STATUS_OK;
}

Status cluster_key_find(Comm comm, const Frame *const frames[2], uint64_t seed, Arena *arena,
                        FoundKey *found) {
    *found = (FoundKey){0};
    SCOPED_ARENA(scratch);
    Search s;
    TRY(draw_sample(comm, frames, random_key(seed, "cluster key"), &scratch, &s));
    const int width = s.sample.width;
    for (int c = comm.rank; c < width; c += comm.size)
        s.of_column[c] = count_collisions(&s.sample, (ClusterKey){1, &c});
    comm_reduce_all(comm, s.of_column, width * (int64_t)(sizeof(Collisions) / sizeof(double)),
                    MPI_DOUBLE, MPI_SUM);
    TRY(comm_agree(comm, search_keys(&s)));
    if (s.best.count == 0)
        return STATUS_OK;
    take_whole_row(&s, &s.tried);
    const Pairs identical = count_collisions(&s.sample, s.tried).rare;
    found->is_whole_row = excess_pairs(&s, identical) >= NEARLY_ALL * s.best_pairs;
    complete_key(&s, &s.best);
    if (is_derived(&s))
        return STATUS_OK;
    const double values = count_collisions(&s.sample, s.best).values;
    for (int k = 0; k < s.best.count; k++)
        found->fine_columns += s.of_column[s.best.columns[k]].values >= NEARLY_ALL * values;
    found->key.count = found->is_whole_row ? s.encoder->source_count : s.best.count;
    found->key.columns = ARENA_ARRAY(arena, int, found->key.count);
    TRY(comm_agree(comm, arena_status(arena)));
    for (int k = 0; k < found->key.count; k++)
        found->key.columns[k] = found->is_whole_row ? k : s.sources[s.best.columns[k]];
    return STATUS_OK;
}
