// How much a model's predictions rest on single columns.
#pragma once

#include "model/model.h"

// Collective. For each listed column, shares[column] becomes the mean squared change in a
// prediction when the column takes another row's cell, over that when all columns do.
Status reliance_measure(const Job *job, const Model *model, const RowMatrix *rows, RandomKey key,
                        const int *columns, int count, double *shares);

// Local. What that needs on one of so many ranks.
double reliance_bytes(int width, int count, int ranks);
