// The parts of a summary that several commands have. Only the program reaches those that print.
#pragma once

#include "judge/diagnostics.h"
#include "kernel/kernel.h"
#include "model/metrics.h"
#include "store/json.h"

#include <stdio.h>

static inline void set_number(json_t *object, const char *key, double value) {
    json_object_set_new(object, key, json_number(value));
}

// A summary's "columns", "interactions" and "support".
void add_shifts_to_json(const Diagnosis *diagnosis, json_t *summary);

// Continues a line that has reached `column`, and ends it. The text keeps right of `indent`.
void print_wrapped(int column, int indent, int width, const char *text);

// Nothing if no row had a label.
void print_metrics(const char *title, const Metrics *metrics);

void print_sigma(const Bandwidths *bandwidths);

// The most shifted columns, the one that the weights leave least balanced, and shifted pairs.
void print_shifts(const ColumnShifts *columns);

// With nothing that could steer a terminal. Returns the number of characters shown.
int print_name(const char *name, int max_characters);

// A table's first cell, cut or padded to its width.
void print_label(const char *name, const char *joint, const char *level);
