// A radix selection: each pass over the rows settles some more bits of every quantile.
#include "estimate/quantiles.h"

#include "stats/fixed_sum.h"

#include <string.h>

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

static const uint64_t SIGN = (uint64_t)1 << 63;

// Sums of rounded weights that miss a level by no more than this share reach it.
static const double SLACK = 1e-10;

static uint64_t key_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits & SIGN ? ~bits : bits | SIGN;
}

static double value_of(uint64_t key) {
    const uint64_t bits = key & SIGN ? key ^ SIGN : ~key;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double weight_of(WeightedColumn column, int64_t row) {
    const Arm *arm = &column.study->arms[column.arm];
    return (column.weights == UNDER_OWN_WEIGHTS ? row_weight(arm->rows, row)
                                                : arm_weight(arm, row)) *
           (column.lifts ? column.lifts[row] : 1);
}

void find_quantiles(Comm comm, WeightedColumn column, int count, const double *levels,
                    double *quantiles) {
    const RowRange rows = column.study->arms[column.arm].rows->rows;
    double largest = 0x1p-100;
    for (int64_t i = 0; i < rows.count; i++)
        largest = fmax(largest, weight_of(column, i));
    const double scale = fixed_scale(comm_max(comm, largest), (double)rows.total);
    uint64_t keys[MAX_LEVELS_AT_ONCE] = {0}, settled = 0;
    int64_t wanted[MAX_LEVELS_AT_ONCE] = {0}, total = 0;
    for (int shift = 64 - DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
        int64_t sums[MAX_LEVELS_AT_ONCE][DIGITS] = {0};
        for (int64_t i = 0; i < rows.count; i++) {
            const double value =
                outcome_value(column.outcome, outcome_cells(column.study, column.arm, i));
            const uint64_t key = key_of(value + 0.0);
            for (int k = 0; k < count && !isnan(value); k++)
                if ((key & settled) == keys[k])
                    sums[k][key >> shift & (DIGITS - 1)] +=
                        fixed_steps(weight_of(column, i), scale);
        }
        comm_reduce_all(comm, sums, (int64_t)count * DIGITS, MPI_INT64_T, MPI_SUM);
        for (int digit = 0; digit < DIGITS && !settled; digit++)
            total += sums[0][digit];
        for (int k = 0; k < count; k++) {
            if (!settled)
                wanted[k] =
                    max_i64((int64_t)(clip(levels[k], 0, 1) * (1 - SLACK) * (double)total), 1);
            uint64_t digit = 0;
            for (; digit < DIGITS - 1 && sums[k][digit] < wanted[k]; digit++)
                wanted[k] -= sums[k][digit];
            keys[k] |= digit << shift;
        }
        settled |= (uint64_t)(DIGITS - 1) << shift;
    }
    for (int k = 0; k < count; k++)
        quantiles[k] = total > 0 && !isnan(levels[k]) ? value_of(keys[k]) : NAN;
}
