// Columns that look like row ids, which alone can tell two tables apart.
#pragma once

#include "encode/profile.h"

bool numbers_look_like_ids(Moments moments, const char *name);
bool levels_look_like_ids(int levels, int64_t cells);
