// The memory that fitting an ensemble takes on a rank, for forecasts.
#pragma once

typedef struct {
    double work;    // which does not grow with the rows
    double spooled; // which goes to the scratch file when the job streams
} EnsembleBytes;

// To bin so many rows of cells of this width, and to learn from them.
EnsembleBytes ensemble_fit_bytes(double rows, int ranks, int width);
