#pragma once
#include <stdlib.h>
#define TUNE(name, value) ({ static double v = -1e300; if (v == -1e300) v = getenv("T_" name) ? atof(getenv("T_" name)) : (value); v; })
