// --report on train and mask; see report.h.
#pragma once

#include "cli/command.h"
#include "model/model.h"
#include "run/training.h"
#include "train/previews.h"

// `model` is NULL for mask.
void report_training(Session *session, const Training *training, const Specimens *specimens,
                     const Model *model);
