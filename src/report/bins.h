// A source column's cells, read back from encoded rows in the column's own units, and put in bins.
#pragma once

#include "mmd/encoded_pair.h"
#include "report/plots/axis.h"

enum { MAX_BINS = 32, MAX_SHOWN_LEVELS = 12 };
enum { BIN_OTHER = MAX_BINS, BIN_MISSING, BIN_SLOTS };

// Equal intervals, or one bin each for a few levels or values. It borrows the pair's encoder and
// centre.
typedef struct {
    const SourceColumn *source;
    const Feature *features;
    const float *centre;
    bool is_discrete;
    int count;
    double low, step;
    double values[MAX_SHOWN_LEVELS]; // a category's value is the number of its level
} Bins;

// Collective, and the same on any number of ranks. Chooses at most `max` intervals from a sample
// of both tables, leaving far-out values to BIN_OTHER.
Status bins_choose(Comm comm, const EncodedPair *pair, int source, int max, Bins *bins);

// The bin of an encoded row, or BIN_OTHER or BIN_MISSING.
int bins_find(const Bins *bins, const float *row);

Axis bins_axis(const Bins *bins);

// Not escaped. `room` holds the text of a number.
const char *bins_name(const Bins *bins, int bin, ShortText *room);
