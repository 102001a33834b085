// Files that lie among the parts and are none: backups, copies, links and the remains of failed
// jobs. One is skipped only where that is certain, and otherwise refused. Everything here is local.
#pragma once

#include "table/parts/listing.h"

// Ends a refusal that the user may overrule.
#define STRAY_ADVICE                                                                               \
    "move what is not a part, name the parts with a quoted glob, or give --all-files if all are "  \
    "parts"

// Sets the `role` of those that are skipped.
Status strays_find_certain(Listing *listing);

// Refuses one of the others.
Status strays_refuse_doubtful(const Listing *listing);
