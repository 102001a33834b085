// The pages of kmm and mmd. Both functions are collective, and `out` is NULL except on rank 0.
#pragma once

#include "run/kmm.h"
#include "run/mmd.h"

#include <stdio.h>

Status page_of_kmm(FILE *out, const Run *run, const KmmResult *result);
Status page_of_mmd(FILE *out, const Run *run, const MmdResult *result);
