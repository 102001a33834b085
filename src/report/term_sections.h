// What the learned kernel found: its terms, and the weight against each of their leading columns.
#pragma once

#include "judge/figures/distributions.h"
#include "judge/figures/grid_maps.h"

#include <stdio.h>

void section_terms(FILE *out, const LearnedTerms *terms, const Encoder *encoder,
                   const Distributions *distributions);

// grid_section.c
void section_grids(FILE *out, const GridMaps *maps);
