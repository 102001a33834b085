// Rows of totals. One is left out only if its cells are the sums or the means of other rows, more
// closely than an ordinary row's would be by chance. A label lowers the bar, and never suffices.
#include "table/rows/sums.h"

// The chance that is allowed under a label such as Mean; under Total or a blank; and under any
// other.
static const double SUMMARY_CHANCE = 1e-2, TOTAL_CHANCE = 2e-3, UNLABELLED_CHANCE = 2e-6;
// That of a cell which matches a figure beyond its column's range.
static const double BEYOND_RANGE_CHANCE = 1e-3;

enum { MAX_BLOCK_ROWS = 12, NESTED_SUBTOTALS = 64 };

// How many of the outermost rows have a label that is no level of the rows beside them.
static int count_labelled(const Edge *edge) {
    int count = 0;
    for (; count < MAX_BLOCK_ROWS && count + 1 < edge->count; count++) {
        const EdgeRow *row = &edge->rows[count];
        bool is_level = false;
        for (int j = 0; j < edge->count && row->label != LABEL_TOTAL; j++)
            is_level |= j != count && edge->rows[j].label_hash == row->label_hash;
        if (row->label == LABEL_NONE || is_level)
            break;
    }
    return count;
}

// A total's numbers dwarf those beside it. Its text is blank, or pandas has joined all of it.
static bool stands_out(const Edge *edge, int i) {
    const EdgeRow *row = &edge->rows[i];
    double largest[EDGE_NUMBERS] = {0};
    int shortest = INT_MAX, longest = 0;
    for (const EdgeRow *other = row + 1; other < edge->rows + edge->count; other++) {
        for (int k = 0; k < EDGE_NUMBERS; k++)
            largest[k] = fmax(largest[k], fabs(other->numbers[k]));
        shortest = (int)min_i64(shortest, other->text_bytes);
        longest = (int)max_i64(longest, other->text_bytes);
    }
    bool is_unlike = row->text_bytes == 0 ? shortest > 0 : row->text_bytes > 4 * (int64_t)longest;
    for (int k = 0; k < EDGE_NUMBERS; k++)
        is_unlike |= largest[k] > 0 && fabs(row->numbers[k]) > 3 * largest[k];
    return is_unlike && i + 2 < edge->count;
}

// The last place of its digits, which is at most a hundredth of a whole number.
static double rounding_unit(double value) {
    double unit = 1;
    value = fabs(value);
    while (1000 * unit <= value && fmod(value, 10 * unit) == 0)
        unit *= 10;
    while (fabs(value - rint(value / unit) * unit) > 1e-7 * value)
        unit /= 10;
    return unit;
}

typedef struct {
    int filled, matched;
    bool has_match_beyond_range;
    double chance, error, rows; // the error is that of the matched cells
} Fit;

static void fit_cell(const Sums *sums, const Candidate *row, int c, Tally others, Fit *fit) {
    const double value = row->values[c], unit = rounding_unit(value);
    const double min = sums->min[c], max = sums->max[c];
    const bool has_label = row->label != LABEL_NONE;
    double best = INFINITY;
    for (int is_mean = 0; is_mean <= has_label; is_mean++) {
        const double expected = is_mean ? others.sum / others.count : others.sum;
        // It may have been summed in float32, or before the cells were rounded.
        const double slack = 1e-6 * fabs(expected) +
                             (has_label && !is_mean ? fmin(unit, 1) * sqrt(others.count) : 0);
        const double noise = 1e-6 * fmax(max - min, 0) * (is_mean ? 1 : sqrt(others.count));
        const double error = fmax(fabs(value - expected), unit / 2);
        if (error > unit / 2 + slack + noise)
            continue;
        const bool is_beyond = min <= max && (expected - error > max || expected + error < min);
        fit->error += fabs(value - expected);
        fit->has_match_beyond_range |= is_beyond;
        best = fmin(best, is_beyond   ? BEYOND_RANGE_CHANCE
                          : max > min ? fmin(1, 8 * error / (max - min))
                                      : 1);
    }
    fit->filled++;
    fit->matched += best <= 1;
    fit->chance *= fmin(best, 1);
    fit->rows = fmax(fit->rows, others.count);
}

// Compares a row with the rows that are in the tallies `to` and not in `from`, which may be NULL.
static Fit fit_row(const Sums *sums, const Candidate *row, const Tally *from, const Tally *to) {
    Fit fit = {.chance = 1};
    for (int c = 0; c < sums->width; c++) {
        const Tally others =
            from ? (Tally){to[c].sum - from[c].sum, to[c].count - from[c].count} : to[c];
        if (isfinite(row->values[c]) && others.count > 0 && isfinite(others.sum))
            fit_cell(sums, row, c, others, &fit);
    }
    return fit;
}

// Beside its sums, a total may hold rates and weighted means.
static bool adds_up(Fit fit) {
    return fit.matched > 0 && (2 * fit.matched >= fit.filled || fit.has_match_beyond_range);
}

static void tally_row(const Sums *sums, const Candidate *row, int sign, Tally *tallies) {
    for (int c = 0; c < sums->width; c++)
        if (isfinite(row->values[c]))
            tallies[c].sum += sign * row->values[c], tallies[c].count += sign;
}

static bool is_unlabelled_total(const Sums *sums, const Candidate *row) {
    Tally others[SUMMED_COLUMNS];
    memcpy(others, sums->whole, sizeof others);
    tally_row(sums, row, -1, others);
    const Fit fit = fit_row(sums, row, NULL, others);
    if (row->label != LABEL_NONE || 2 * fit.matched <= fit.filled)
        return false;
    return row->text_cells < sums->text_columns
               ? fit.rows >= 3 && fit.chance <= TOTAL_CHANCE
               : fit.rows >= 5 && fit.matched > 1 && fit.chance <= UNLABELLED_CHANCE;
}

static bool proves_total(const Candidate *row, Fit fit) {
    // A company called Total may well be near the mean.
    const double allowed = row->label == LABEL_SUMMARY ? SUMMARY_CHANCE : TOTAL_CHANCE;
    return adds_up(fit) && fit.rows > 1 && fit.chance <= allowed;
}

static bool is_closer(Fit a, Fit b) {
    return a.matched != b.matched ? a.matched > b.matched : a.error < b.error;
}

// The labelled rows at one end: `count` candidates, from the outermost in steps of `inward`.
typedef struct {
    int64_t outermost;
    int count, inward;
} Block;

static int64_t block_member(Block block, int k) {
    return block.outermost + (int64_t)k * block.inward;
}

// The other labelled rows may be subtotals or real ones, and so may the block's inner rows. Beside
// a sum or a mean, rows such as Median are taken on trust.
static void judge_block(const Sums *sums, Block block, bool *is_total) {
    Tally others[SUMMED_COLUMNS], with_inner[SUMMED_COLUMNS];
    memcpy(others, sums->whole, sizeof others);
    for (int64_t i = 0; i < sums->count; i++)
        if (sums->candidates[i].label != LABEL_NONE && !is_total[i] &&
            (i - block.outermost) * block.inward >= block.count)
            tally_row(sums, &sums->candidates[i], 1, others);
    memcpy(with_inner, others, sizeof others);
    int proven = 0;
    for (int k = block.count - 1; k >= 0 && proven == 0; k--) {
        const Candidate *row = &sums->candidates[block_member(block, k)];
        const Fit plain = fit_row(sums, row, NULL, sums->whole);
        const Fit wider = fit_row(sums, row, NULL, others);
        const Fit widest = fit_row(sums, row, NULL, with_inner);
        const Fit outer = is_closer(wider, plain) ? wider : plain;
        if (is_closer(widest, outer))
            proven = proves_total(row, widest) ? k + 1 : 0;
        else if (proves_total(row, outer))
            proven = block.count;
        tally_row(sums, row, 1, with_inner);
    }
    for (int k = 0; k < proven; k++)
        is_total[block_member(block, k)] = true;
}

// A subtotal follows its rows, back to an earlier one, or heads those up to the next.
static Fit fit_subtotal(const Sums *sums, int64_t i) {
    const Candidate *row = &sums->candidates[i], *next = row + 1;
    Fit fit = fit_row(sums, row, NULL, row->above);
    for (int64_t j = i - 1; j >= max_i64(i - NESTED_SUBTOTALS, 0) && !adds_up(fit); j--)
        fit = fit_row(sums, row, sums->candidates[j].above, row->above);
    const bool has_next = i + 1 < sums->count && next->label != LABEL_NONE;
    return adds_up(fit) ? fit
                        : fit_row(sums, row, row->above, has_next ? next->above : sums->whole);
}

// Small groups prove little alone, so subtotals stand or fall together.
static void judge_subtotals(const Sums *sums, bool *is_total, bool *fits) {
    int64_t labelled = 0, fitting = 0;
    double chance = 1;
    for (int64_t i = 0; i < sums->count; i++) {
        if (sums->candidates[i].label < LABEL_PHRASE || is_total[i])
            continue;
        const Fit fit = fit_subtotal(sums, i);
        fits[i] = adds_up(fit);
        labelled++, fitting += fits[i];
        chance *= fits[i] ? fit.chance : 1;
    }
    for (int64_t i = 0; i < sums->count; i++)
        is_total[i] |= fits[i] && 10 * fitting >= 9 * labelled && chance <= TOTAL_CHANCE;
}

// Its label is that of no other row, and it is unlike data, as when rows were removed after
// summing.
static bool is_doubtful(const Table *table, const Sums *sums, int64_t i, const bool *is_total) {
    const Candidate *row = &sums->candidates[i];
    for (int64_t j = 0; j < sums->count; j++)
        if (j != i && !is_total[j] && sums->candidates[j].label == row->label)
            return false;
    int filled = 0, far = 0;
    for (int c = 0; c < sums->width; c++) {
        filled += !isnan(row->values[c]) && sums->min[c] <= sums->max[c];
        far += fabs(row->values[c]) > 1.5 * fmax(fabs(sums->min[c]), fabs(sums->max[c]));
    }
    return !is_total[i] && ((row->label >= LABEL_PHRASE && far > 0 && 3 * far >= filled) ||
                            table->columns[row->label_column].problem);
}

static Status settle_doubts(const Table *table, const Sums *sums, Block block, bool *is_total) {
    for (int k = 0; k < block.count; k++) {
        const int64_t i = block_member(block, k);
        is_total[i] |= table->rules->options.total_rows == ROWS_SKIP;
        if (is_doubtful(table, sums, i, is_total))
            return REFUSE("%s: row %s is labelled as a total in the column '%s', but its numbers "
                          "are not the sums or the means of the other rows; give --total-rows skip "
                          "to leave it out, or --total-rows keep if it is data",
                          table->path, table_name_row(table, sums->candidates[i].row).text,
                          table->columns[sums->candidates[i].label_column].name);
    }
    return STATUS_OK;
}

// The rows at an edge that may be totals: the labelled ones, or those up to one that stands out,
// whose label may be in a column that was not probed.
static int count_suspects(const Edge *edge) {
    const int labelled = count_labelled(edge);
    for (int i = labelled; i < 3 && labelled == 0; i++)
        if (stands_out(edge, i) && (i == 0 || edge->rows[0].text_bytes == 0))
            return i + 1;
    return labelled;
}

static Block find_block(const Table *table, const Sums *sums, int suspects, int inward) {
    Block block = {.outermost = inward > 0 ? 0 : sums->count - 1, .inward = inward};
    const int64_t outermost_row = inward > 0 ? 0 : table->rows.total - 1;
    for (; block.count < min_i64(suspects, sums->count); block.count++) {
        const Candidate *row = &sums->candidates[block_member(block, block.count)];
        if (row->label == LABEL_NONE || row->row != outermost_row + (int64_t)block.count * inward)
            break;
    }
    return block;
}

Status find_totals(const Table *table, const Edge *start, const Edge *end, RunList *found) {
    const int suspects[] = {count_suspects(start), count_suspects(end)};
    if (suspects[0] + suspects[1] == 0)
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    Sums sums;
    TRY(sums_gather(table, suspects[0], suspects[1], &scratch, &sums));
    bool *is_total = ARENA_ARRAY(&scratch, bool, 2 * sums.count);
    TRY(comm_agree(table->comm, arena_status(&scratch)));
    const Block blocks[] = {find_block(table, &sums, suspects[0], 1),
                            find_block(table, &sums, suspects[1], -1)};
    for (int side = 0; side < 2; side++) {
        const int64_t outermost = blocks[side].outermost;
        is_total[outermost] |=
            suspects[side] > 0 && is_unlabelled_total(&sums, &sums.candidates[outermost]);
        judge_block(&sums, blocks[side], is_total);
    }
    judge_subtotals(&sums, is_total, is_total + sums.count);
    for (int side = 0; side < 2; side++)
        TRY(settle_doubts(table, &sums, blocks[side], is_total));
    for (int64_t i = 0; i < sums.count && table->comm.rank == 0; i++)
        if (is_total[i])
            run_list_add(found, left_out_place(&table->left_out, sums.candidates[i].row),
                         ROW_TOTAL);
    return STATUS_OK;
}
