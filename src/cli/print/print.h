// The parts of a text summary that several commands print.
#pragma once

#include "judge/column_shifts.h"
#include "kernel/kernel.h"
#include "run/run.h"

#include <stdio.h>

// The lines that begin a summary, and those that end it.
void print_inputs(const Inputs *inputs);
void print_time(const Run *run);

// What a dry run shows between them: the settings, the time and the memory.
void print_forecast(const Run *run);

void print_verdict(const Verdict *verdict);

void print_sigma(const Bandwidths *bandwidths);

// The most shifted columns, the one that the weights leave least balanced, and shifted pairs.
void print_shifts(const ColumnShifts *columns);

// With nothing that could steer a terminal. Returns the number of characters shown.
int print_name(const char *name, int max_characters);

// A table's first cell, cut or padded to its width.
void print_label(const char *name, const char *joint, const char *level);
