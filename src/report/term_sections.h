// What the learned kernel found: its terms, and the weight against each of their leading columns.
#pragma once

#include "kmm/learned/terms.h"
#include "report/distributions.h"

#include <stdio.h>

// The columns of the strongest terms, each once.
ShownColumns leading_columns(const LearnedTerms *terms);

// `distributions` are those of the leading columns.
void section_terms(FILE *out, const LearnedTerms *terms, const Encoder *encoder,
                   const Distributions *distributions);
