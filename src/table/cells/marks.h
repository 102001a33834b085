// What programs and people write where a value is missing, besides the usual words. The spans are
// trimmed and not empty.
#pragma once

#include "text/span.h"

// #DIV/0!, #WERT! or Err:502.
bool is_error_value(Span cell);

// ., --, None or (blank): missing among numbers and dates, but a level like any other elsewhere.
bool is_missing_mark(Span cell);
