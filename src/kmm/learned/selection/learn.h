// Learning a kernel from a sample of both tables.
#pragma once

#include "encode/encoder.h"
#include "kmm/learned/features/kernel.h"

enum { MAX_SELECTED_FEATURES = 1600 };

// A shift that needs more is rich, and is left to the step that learns from all the rows.
enum { MAX_SIMPLE_TERMS = 10 };

// The logistic model that chose the kernel. Its terms are the kernel's first.
typedef struct {
    double term_count;
    double effective_share;              // of the training rows, when they are weighted by its odds
    double theta[MAX_SELECTED_FEATURES]; // with a constant at which those odds have a mean of 1
} LogisticFit;

typedef struct {
    LearnedRows rows; // the training rows come first
    int train_count;
    double design_effects[2]; // of its training and its test rows; 0 means 1
    double counted_draws[2];  // in place of those, the evidence in a table of counts; or 0
    bool has_all_training_rows;
    bool is_small_part;     // each table has several times its rows in the sample
    const Encoder *encoder; // NULL if every feature is a number
} KernelSample;

// Local. The kernel has its landmarks, and nothing else. Progress goes to the job.
Status learn_kernel(const Job *job, const KernelSample *sample, LearnedKernel *kernel,
                    LogisticFit *fit);

double learning_bytes(double rows, int width);
