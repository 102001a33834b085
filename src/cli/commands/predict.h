// predict serves each kind of model file with one function.
#pragma once

#include "cli/command.h"
#include "run/inputs.h"

typedef struct {
    InputArguments inputs;
    const char *model, *out;
} PredictArguments;

// Collective. Each adds "rows" to the summary, and what it can say about the results.
Status predict_with_landmarks(Session *session, const PredictArguments *arguments);
Status predict_with_network(Session *session, const PredictArguments *arguments);
