// Within SCOPED_C_LOCALE this thread reads and writes numbers with a decimal point, whatever locale
// the calling program has set.
#pragma once

#include "base/error.h"

#include <locale.h>

static inline void locale_restore(const locale_t *before) {
    freelocale(uselocale(*before));
}

// The C locale is built in, so making it cannot fail.
#define SCOPED_C_LOCALE                                                                            \
    SCOPED(locale_restore)                                                                         \
    __attribute__((unused)) const locale_t locale_before =                                         \
        uselocale(newlocale(LC_ALL_MASK, "C", NULL))
