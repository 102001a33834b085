// A solution under the learned kernel: a row's weight is exp of its raw features times these.
#pragma once

#include "kmm/learned/features/kernel.h"
#include "kmm/weight_model.h"

typedef struct {
    LearnedKernel kernel;
    int count;
    float *coefficients; // the constant, then each term's raw features
} LearnedModel;

extern const WeightModelType learned_model_type;

Status learned_basis(const void *model, Arena *arena, Basis *basis); // basis.c
