#include "solve/spectrum.h"

#include <float.h>
#include <lapacke.h>
#include <math.h>

enum { MAX_SWEEPS = 60 };

// A step of implicit QL with Wilkinson's shift, on rows `first` to `last` of a tridiagonal matrix.
// Its rotations are applied to the vector.
static void chase(int first, int last, double *diagonal, double *beside, double *vector) {
    const double half_gap = (diagonal[first + 1] - diagonal[first]) / (2 * beside[first]);
    double pivot = diagonal[last] - diagonal[first] +
                   beside[first] / (half_gap + copysign(hypot(half_gap, 1), half_gap));
    double sine = 1, cosine = 1, change = 0;
    for (int i = last - 1; i >= first; i--) {
        const double bulge = sine * beside[i], kept = cosine * beside[i];
        const double length = beside[i + 1] = sqrt(bulge * bulge + pivot * pivot);
        if (length == 0) {
            diagonal[i + 1] -= change;
            beside[last] = 0;
            return;
        }
        sine = bulge / length;
        cosine = pivot / length;
        const double lower = diagonal[i + 1] - change,
                     mixed = (diagonal[i] - lower) * sine + 2 * cosine * kept;
        change = sine * mixed;
        diagonal[i + 1] = lower + change;
        pivot = cosine * mixed - kept;
        const double next = vector[i + 1];
        vector[i + 1] = sine * vector[i] + cosine * next;
        vector[i] = cosine * vector[i] - sine * next;
    }
    diagonal[first] -= change;
    beside[first] = pivot;
    beside[last] = 0;
}

bool spectrum_of(int order, double *matrix, double *values, double *vector, double *work) {
    values[0] = matrix[0];
    if (order == 1)
        return true;
    double *beside = work, *reflections = work + order, *rest = reflections + order;
    if (LAPACKE_dsytrd_work(LAPACK_COL_MAJOR, 'L', order, matrix, order, values, beside,
                            reflections, rest, (SPECTRUM_WORK_PER_ROW - 2) * order) != 0 ||
        LAPACKE_dormtr_work(LAPACK_COL_MAJOR, 'L', 'L', 'T', order, 1, matrix, order, reflections,
                            vector, order, rest, 1) != 0)
        return false;
    beside[order - 1] = 0;
    double norm = 0;
    for (int k = 0; k < order; k++)
        norm = fmax(norm, fabs(values[k]) + fabs(beside[k]));
    for (int first = 0, sweeps = 0; first < order;) {
        int last = first;
        while (last < order - 1 && fabs(beside[last]) > DBL_EPSILON * norm)
            last++;
        sweeps = last == first ? 0 : sweeps + 1;
        if (sweeps > MAX_SWEEPS)
            return false;
        if (last == first)
            first++;
        else
            chase(first, last, values, beside, vector);
    }
    return true;
}
