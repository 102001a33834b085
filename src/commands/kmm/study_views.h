// Estimates in the JSON, the summary and the page. All functions are local.
#pragma once

#include "estimate/estimates.h"

#include <stdio.h>

enum { MAX_SHOWN_ESTIMATES = 40 };

// The caller owns the results.
json_t *estimates_to_json(const Estimates *estimates);
json_t *arm_means_to_json(const Estimates *estimates);

// `rows` are those that effects are averaged over, such as "the treated".
void print_estimates(const Estimates *estimates, const char *rows);
void section_estimates(FILE *out, const Estimates *estimates, const char *rows);

// Says that a page shows only some of a list.
void put_left_out(FILE *out, int shown, int count);
