#pragma once
#include <stdlib.h>
static inline double knob(const char *n, double d) {
    const char *t = getenv(n);
    return t ? atof(t) : d;
}
