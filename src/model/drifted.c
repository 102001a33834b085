#include "model/drifted.h"

#include "store/json.h"

// The rows with the training table's readings must be this share, and so many standard errors.
static const double notable_share = 0.1, min_evidence = 4;

// Readings that differ by less, in deviations, give nearly the same predictions.
static const double min_distance = 0.1;

int reading_bin(const DriftedColumn *column, float cell) {
    const double along = (cell - column->low) / (column->high - column->low);
    return (int)clip(1 + along * (READING_BINS - 2), 0, READING_BINS - 1);
}

static double total(const double *counts) {
    double rows = 0;
    for (int bin = 0; bin < READING_BINS; bin++)
        rows += counts[bin];
    return rows;
}

// Takes the rows for a mixture of the two tables' readings, and gives the training table's part of
// it, or 0 if chance could explain that. A bin's score says which table has more of its rows there.
static double undrifted_share(const DriftedColumn *column, const double *counts) {
    const double n = total(column->train), m = total(column->test), rows = total(counts);
    double of_train = 0, of_test = 0, of_rows = 0, squares = 0;
    for (int bin = 0; bin < READING_BINS && rows > 0; bin++) {
        const double p = column->train[bin] / n, q = column->test[bin] / m;
        const double score = p + q > 0 ? (p - q) / (p + q) : 0;
        of_train += p * score;
        of_test += q * score;
        squares += q * square(score);
        of_rows += counts[bin] / rows * score;
    }
    // The samples chose the scores, so by chance alone their mean scores lie this far apart.
    const double chance = READING_BINS * (1 / n + 1 / m) / 2;
    if (of_train - of_test <= square(min_distance) / 2 + 3 * chance)
        return 0;
    const double excess = of_rows - of_test - chance / 2;
    const double variance = fmax(squares - square(of_test), 0) * (1 / rows + 1 / m);
    return excess > min_evidence * sqrt(variance) ? fmin(excess / (of_train - of_test - chance), 1)
                                                  : 0;
}

Status drifted_check(const Job *job, const InputLayout *layout, DriftedColumns drifted,
                     const char *table, const RowMatrix *cells) {
    if (drifted.count == 0)
        return STATUS_OK;
    const int64_t size = (int64_t)drifted.count * READING_BINS;
    SCOPED_ARENA(scratch);
    double *counts = ARENA_ARRAY(&scratch, double, size);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    for (int64_t i = 0; i < cells->rows.count; i++) {
        const float *row = matrix_rows(cells, i, 1);
        for (int64_t d = 0; d < drifted.count; d++) {
            const float cell = row[drifted.of[d].column];
            if (!isnan(cell))
                counts[d * READING_BINS + reading_bin(&drifted.of[d], cell)]++;
        }
    }
    comm_reduce_all(job->comm, counts, size, MPI_DOUBLE, MPI_SUM);
    double largest = 0;
    int worst = 0;
    for (int64_t d = 0; d < drifted.count; d++) {
        const double share = undrifted_share(&drifted.of[d], counts + d * READING_BINS);
        worst = share > largest ? drifted.of[d].column : worst;
        largest = fmax(largest, share);
    }
    if (largest > notable_share)
        job_warn(job,
                 "%s: column '%s' reads as it did in the training table in about %.0f%% of the "
                 "rows, but the model expects the test table's drifted readings; for such rows, "
                 "train without --drifted",
                 table, layout->columns[worst].name, 10 * round(10 * largest));
    return STATUS_OK;
}

json_t *drifted_to_json(DriftedColumns drifted) {
    json_t *list = json_array();
    for (int d = 0; d < drifted.count && list; d++) {
        const DriftedColumn *column = &drifted.of[d];
        json_t *entry =
            json_pack("{s:i, s:f, s:f, s:o, s:o}", "column", column->column, "low", column->low,
                      "high", column->high, "train", json_numbers(column->train, READING_BINS),
                      "test", json_numbers(column->test, READING_BINS));
        if (json_array_append_new(list, entry) != 0)
            json_release(&list);
    }
    return list;
}

static bool counts_from_json(const json_t *json, double *counts) {
    for (int bin = 0; bin < READING_BINS; bin++) {
        const json_t *count = json_array_get(json, bin);
        counts[bin] = json_number_value(count);
        if (!json_is_number(count) || counts[bin] < 0)
            return false;
    }
    return json_array_size(json) == READING_BINS && total(counts) >= 1 && isfinite(total(counts));
}

bool drifted_from_json(const json_t *json, const InputLayout *layout, Arena *arena,
                       DriftedColumns *drifted) {
    if (!json)
        return true;
    if (!json_is_array(json) || json_array_size(json) > (size_t)layout->column_count)
        return false;
    const int count = (int)json_array_size(json);
    *drifted = (DriftedColumns){count, ARENA_ARRAY(arena, DriftedColumn, count)};
    for (int d = 0; d < count && drifted->of; d++) {
        DriftedColumn *column = &drifted->of[d];
        json_t *train, *test;
        if (json_unpack(json_array_get(json, d), "{s:i, s:F, s:F, s:o, s:o}", "column",
                        &column->column, "low", &column->low, "high", &column->high, "train",
                        &train, "test", &test) != 0 ||
            column->column < 0 || column->column >= layout->column_count ||
            !(column->low < column->high) || !isfinite(column->high - column->low) ||
            !counts_from_json(train, column->train) || !counts_from_json(test, column->test))
            return false;
    }
    return true;
}
