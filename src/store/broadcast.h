#pragma once

#include "base/arena.h"
#include "comm/comm.h"

// Collective. Shares bytes of which only `root` knows the size. The other ranks get that size, and
// a copy in the arena that is followed by a zero.
Status broadcast_bytes(Comm comm, int root, Arena *arena, char **data, int64_t *size);
