#include "base/order.h"

#include <stdbool.h>
#include <stdlib.h>

static int ascending(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

// Moves the values below the limit to the front, and counts them. It has no branch to mispredict.
static int64_t partition(double *values, int64_t count, double limit, bool with_equal) {
    int64_t below = 0;
    for (int64_t i = 0; i < count; i++) {
        const double value = values[i];
        values[i] = values[below];
        values[below] = value;
        below += with_equal ? value <= limit : value < limit;
    }
    return below;
}

// Quicksort, which is several times as fast as qsort. That takes over if the pivots are poor.
// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded.
static void sort_within_depth(double *values, int64_t count, int depth) {
    for (; count > 8 && depth > 0; depth--) {
        const double a = values[count / 4], b = values[count / 2], c = values[count - count / 4];
        const double pivot = (a < b) == (b < c) ? b : (a < b) == (a < c) ? c : a;
        int64_t done = partition(values, count, pivot, false);
        if (done > 0)
            sort_within_depth(values, done, depth - 1);
        else
            done = partition(values, count, pivot, true);
        values += done;
        count -= done;
    }
    if (count > 8)
        qsort(values, count, sizeof *values, ascending);
    for (int64_t i = 1; i < count && count <= 8; i++) {
        const double value = values[i];
        int64_t at = i;
        for (; at > 0 && values[at - 1] > value; at--)
            values[at] = values[at - 1];
        values[at] = value;
    }
}

void sort_values(double *values, int64_t count) {
    sort_within_depth(values, count, 64);
}

int64_t sort_distinct(double *values, int64_t count) {
    sort_values(values, count);
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++)
        if (kept == 0 || values[i] != values[kept - 1])
            values[kept++] = values[i];
    return kept;
}

// Hoare's selection.
double select_value(double *values, int count, int position) {
    for (int low = 0, high = count - 1; low < high;) {
        const double pivot = values[position];
        int i = low, j = high;
        while (i <= j) {
            while (values[i] < pivot)
                i++;
            while (values[j] > pivot)
                j--;
            if (i <= j) {
                const double swapped = values[i];
                values[i++] = values[j];
                values[j--] = swapped;
            }
        }
        low = j < position ? i : low;
        high = position < i ? j : high;
    }
    return values[position];
}
