// The parts of a text summary that several commands print, each from the JSON one.
#pragma once

#include "store/json.h"

#include <stdio.h>

// The lines that begin a summary, and those that end it.
void print_inputs(const json_t *summary);
void print_time(const json_t *summary);

void print_phases(const json_t *phases);
void print_sigma(const json_t *summary);

// One line from what metrics_add wrote; nothing when no row had a label.
void print_metrics(const char *title, const json_t *metrics);

// The most shifted columns, and the one that the weights leave least balanced.
void print_shifts(const json_t *summary);

void print_missing_rates(const json_t *summary);

// A table's first cell: cut or padded by characters, not bytes, and with nothing that could steer a
// terminal.
void print_label(const char *name, const char *joint, const char *level);
