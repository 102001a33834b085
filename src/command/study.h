// The JSON of what outcomes, margins and a treatment add to the result of kmm.
#pragma once

#include "run/kmm.h"

void study_add_to_json(const KmmResult *result, json_t *facts);
