// SOAP (Vyas and others): Adam for a matrix of weights, in the eigenbases of its gradients' rows
// and columns. It learns from a few large batches what Adam needs many small ones for, and every
// step costs the ranks an exchange. Local.
#pragma once

#include "boost/perceptron.h"

typedef float Square[UNITS * UNITS];

typedef struct {
    Square scatter, basis, inverse; // the eigenvectors are the basis's columns
} SoapSide;

// Zeroed, it is ready for step 1. It has only floats, so that a checkpoint can keep it.
typedef struct {
    SoapSide sides[2];        // the rows, and the columns
    Square momentum, squares; // in their bases
} Soap;

// Replaces gradient[rows][UNITS] by the move for step t, whose entries are at most about 1.
// Gradients below `epsilon` count as noise.
void soap_step(Isa isa, Soap *soap, int64_t t, float epsilon, int rows, float *gradient);
