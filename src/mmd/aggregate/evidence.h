// How strongly one term's counts speak for a shift.
#pragma once

#include "mmd/aggregate/counts.h"

// Local. Sets factors[0..observed_lane] to the term's Bayes factor under each labelling: about 1 on
// average with no shift, and large with one. `counts` is [term->cell_count][lanes].
void term_evidence(const BinnedTables *tables, const Relabelling *round, const TestedColumns *term,
                   const double *counts, double *factors);
