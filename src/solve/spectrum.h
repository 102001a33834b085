// A symmetric matrix's eigenvalues, and one vector in the basis of its eigenvectors. Those are
// never formed, which makes it several times as quick as a whole decomposition. Local.
#pragma once

#include <stdbool.h>

enum { SPECTRUM_WORK_PER_ROW = 34 };

// Takes matrix[order][order], which it loses, and work[SPECTRUM_WORK_PER_ROW × order]. Gives the
// eigenvalues in no order, and turns `vector` into its component along each. False if it failed.
bool spectrum_of(int order, double *matrix, double *values, double *vector, double *work);
