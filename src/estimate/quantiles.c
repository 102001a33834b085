// A radix selection: each pass over the rows settles some more bits of the quantile.
#include "estimate/quantiles.h"

#include "stats/fixed_sum.h"

#include <string.h>

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

static const uint64_t SIGN = (uint64_t)1 << 63;

// Sums of rounded weights that miss a level by no more than this share reach it.
static const double SLACK = 1e-10;

uint64_t key_of_value(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits & SIGN ? ~bits : bits | SIGN;
}

double value_of_key(uint64_t key) {
    const uint64_t bits = key & SIGN ? key ^ SIGN : ~key;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double weight_of(WeightedColumn column, int64_t row) {
    const Arm *arm = &column.study->arms[column.arm];
    return column.weights == UNDER_OWN_WEIGHTS ? row_weight(arm->rows, row) : arm_weight(arm, row);
}

double find_quantile(Comm comm, WeightedColumn column, double level) {
    const RowRange rows = column.study->arms[column.arm].rows->rows;
    double largest = 0x1p-100;
    for (int64_t i = 0; i < rows.count; i++)
        largest = fmax(largest, weight_of(column, i));
    const double scale = fixed_scale(comm_max(comm, largest), (double)rows.total);
    uint64_t found = 0, settled = 0;
    int64_t wanted = 0, total = 0;
    for (int shift = 64 - DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
        int64_t sums[DIGITS] = {0};
        for (int64_t i = 0; i < rows.count; i++) {
            const double value =
                outcome_value(column.outcome, outcome_cells(column.study, column.arm, i));
            const uint64_t key = key_of_value(value + 0.0);
            if (!isnan(value) && (key & settled) == found)
                sums[key >> shift & (DIGITS - 1)] += fixed_steps(weight_of(column, i), scale);
        }
        comm_reduce_all(comm, sums, DIGITS, MPI_INT64_T, MPI_SUM);
        for (int digit = 0; digit < DIGITS && !settled; digit++)
            total += sums[digit];
        if (!settled)
            wanted = max_i64((int64_t)(level * (1 - SLACK) * (double)total), 1);
        uint64_t digit = 0;
        for (; digit < DIGITS - 1 && sums[digit] < wanted; digit++)
            wanted -= sums[digit];
        found |= digit << shift, settled |= (uint64_t)(DIGITS - 1) << shift;
    }
    return total > 0 ? value_of_key(found) : NAN;
}
