#pragma once

#include "base/error.h"
#include "table/parquet/module.h"

// Local. Loads the module on first use, for good. Without it, refuses `path` and says what to
// install.
Status parquet_load(const char *path, const ParquetModule **module);
