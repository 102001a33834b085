// What the learned kernel found, for people to read.
#pragma once

enum { MAX_DESCRIBED_TERMS = 32, MAX_TERM_COLUMNS = 4 };

#define EFFECT_NAMES                                                                               \
    "linear|curve|step|levels|missing|interaction|direction|distance|all "                         \
    "columns|grid|trees|network"
typedef enum {
    EFFECT_LINEAR,
    EFFECT_CURVE,
    EFFECT_STEP,
    EFFECT_LEVELS,
    EFFECT_MISSING,
    EFFECT_INTERACTION,
    EFFECT_DIRECTION, // along a weighted sum of many columns; the leading ones are listed
    EFFECT_DISTANCE,  // from the centre of all the columns
    EFFECT_ALL_COLUMNS,
    EFFECT_GRID,  // a value for each cell of two columns
    EFFECT_TREES, // these two list their leading columns
    EFFECT_NETWORK,
} EffectKind;

// The terms of one kind on one set of columns.
typedef struct {
    EffectKind kind;
    int column_count;
    int columns[MAX_TERM_COLUMNS]; // the encoder's sources
    double strength;               // the standard deviation of their part in the log weights
} LearnedTerm;

// Strongest first.
typedef struct {
    int count;
    LearnedTerm terms[MAX_DESCRIBED_TERMS];
    const struct Ensemble *ensemble; // that has the grids, or NULL
    float ensemble_factor;
} LearnedTerms;
