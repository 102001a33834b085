#pragma once
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#define TUNE(name, value) (getenv(#name) ? atof(getenv(#name)) : (double)(value))
#define TRACE(...)                                                                                 \
    (getenv("TRACE") ? (void)(fprintf(stderr, "%.3f ", (double)clock() / CLOCKS_PER_SEC),          \
                              fprintf(stderr, __VA_ARGS__))                                        \
                     : (void)0)
