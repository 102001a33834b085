#include "estimate/response.h"

#include "estimate/block_sum.h"

// Predictions may pass the outcome's range by this share of it, but not 0 if no value does.
static const double REACH = 0.5;

// Moments are first taken on a scale this much finer than the range.
static const double FINE = 64;

// Of the rows that have weight: minus the least value, the largest, and whether any is missing.
static void find_ranges(Comm comm, const Study *study, const Response *response,
                        double ranges[MAX_ARMS][3]) {
    for (int a = 0; a < study->arm_count; a++) {
        const Arm *arm = &study->arms[a];
        double low = INFINITY, high = -INFINITY;
        bool has_missing = false;
        for (int64_t i = 0; arm->cells && i < arm->rows->rows.count; i++) {
            if (row_weight(arm->rows, i) == 0)
                continue;
            const double value = response_of(response, outcome_cells(study, a, i));
            low = value < low ? value : low, high = value > high ? value : high;
            has_missing |= isnan(value) != 0;
        }
        ranges[a][0] = -low, ranges[a][1] = high, ranges[a][2] = has_missing;
    }
    comm_reduce_all(comm, ranges, 3L * study->arm_count, MPI_DOUBLE, MPI_MAX);
}

static void standardise(Comm comm, const Study *study, double low, double high,
                        Response *response) {
    response->centre = low, response->scale = high > low ? (high - low) / FINE : 1;
    const Isa isa = isa_chosen();
    ExactSum sums[3] = {0};
    for (int a = 0; a < study->arm_count; a++) {
        const RowMatrix *rows = study->arms[a].rows;
        for (int64_t first = 0; study->arms[a].cells && first < rows->rows.count;
             first += BLOCK_ROWS) {
            double terms[3][BLOCK_ROWS];
            const int count = block_size(first, rows->rows.count);
            for (int i = 0; i < count; i++) {
                const double value = response_of(response, outcome_cells(study, a, first + i));
                terms[0][i] = !isnan(value) && row_weight(rows, first + i) > 0;
                terms[1][i] = terms[0][i] > 0 ? value : 0;
                terms[2][i] = square(terms[1][i]);
            }
            for (int k = 0; k < 3; k++)
                add_block(isa, &sums[k], terms[k], count);
        }
    }
    double moments[3];
    finish_sums(comm, sums, 3, moments);
    const double mean = moments[1] / moments[0], variance = moments[2] / moments[0] - square(mean);
    response->centre += response->scale * mean;
    response->scale *= variance > 0 ? sqrt(variance) : 1;
}

void response_measure(Comm comm, const Study *study, Response *response) {
    response->centre = 0, response->scale = 1;
    double ranges[MAX_ARMS][3], low = INFINITY, high = -INFINITY;
    find_ranges(comm, study, response, ranges);
    for (int a = 0; a < study->arm_count; a++)
        low = fmin(low, -ranges[a][0]), high = fmax(high, ranges[a][1]);
    const bool is_share = response->kind != RESPONSE_VALUE || response->outcome->is_share;
    if (!is_share && low <= high)
        standardise(comm, study, low, high, response);
    const double margin = is_share ? 0 : REACH * (high - low);
    const double ends[] = {low >= 0 ? fmax(low - margin, 0) : low - margin,
                           high <= 0 ? fmin(high + margin, 0) : high + margin};
    for (int a = 0; a < study->arm_count; a++) {
        const bool is_constant = -ranges[a][0] == ranges[a][1];
        response->has_missing[a] = ranges[a][2] > 0;
        for (int k = 0; k < 2 && low <= high; k++) {
            response->range[a][k] = is_constant ? ranges[a][1] : ends[k];
            response->reach[a][k] =
                (float)((response->range[a][k] - response->centre) / response->scale);
            const bool is_bound = is_share || is_constant || ends[k] == 0;
            response->bounds[a][k] = is_bound ? response->reach[a][k] : k ? INFINITY : -INFINITY;
        }
    }
}
