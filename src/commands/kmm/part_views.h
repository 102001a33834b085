// Arms and groups in the JSON, the summary and the page. All functions are local, and those that
// print or draw do nothing where there is nothing to show. The caller owns a JSON result.
#pragma once

#include "commands/kmm/kmm.h"
#include "report/plots/plots.h"

json_t *treatment_to_json(const KmmResult *result);
void print_treatment(const KmmResult *result);
void print_arm_means(const KmmResult *result);
void section_arm_estimates(FILE *out, const KmmResult *result);
void section_arms(FILE *out, const KmmResult *result);

json_t *groups_to_json(const KmmResult *result);
void print_groups(const KmmResult *result);
void section_group_estimates(FILE *out, const KmmResult *result);
void section_groups(FILE *out, const KmmResult *result);

// What the two share. A NULL brief is of a part that has no weights.
void brief_add_to_json(const Brief *brief, const Encoder *encoder, json_t *object);

// The table's cells for the effective rows, the largest shift left, the grade and its first reason.
#define BRIEF_HEADINGS                                                                             \
    "<th>Effective rows</th><th class=\"extra\">Largest shift left</th>"                           \
    "<th class=\"words\">Verdict</th><td class=\"extra\"></td>"
void brief_put_cells(FILE *out, const Brief *brief);

// A small Love plot of its columns, on an axis that ends at `longest`.
void brief_plot_balance(FILE *out, const char *name, const Brief *brief, const Encoder *encoder,
                        double longest);
double brief_largest_shift(const Brief *brief);

// "bmi", or "bmi@0.5: drug against placebo"; not yet escaped.
typedef struct {
    char text[320];
} EstimateTitle;

EstimateTitle estimate_title(const Estimate *estimate, const char *control);

ForestRow forest_row(const char *name, const Estimate *estimate, bool is_effect,
                     const Brief *brief);
void put_forest(FILE *out, const char *title, const Estimate *kind, ForestPlot plot);
