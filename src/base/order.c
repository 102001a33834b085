#include "base/order.h"

#include <stdlib.h>

static int ascending(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void sort_values(double *values, int64_t count) {
    qsort(values, count, sizeof *values, ascending);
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
