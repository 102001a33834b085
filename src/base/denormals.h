// Arithmetic on denormal numbers is up to a hundred times slower on x86. Within
// SCOPED_FLUSH_DENORMALS they count as 0; the caller's mode returns when the scope ends.
#pragma once

#include "base/error.h"

#if defined(__x86_64__)
#include <xmmintrin.h>

static inline unsigned denormals_flush(void) {
    enum { FLUSH_TO_ZERO = 0x8000, DENORMALS_ARE_ZERO = 0x40 };
    const unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | FLUSH_TO_ZERO | DENORMALS_ARE_ZERO);
    return mode;
}

static inline void denormals_restore(const unsigned *mode) {
    _mm_setcsr(*mode);
}

#define SCOPED_FLUSH_DENORMALS                                                                     \
    SCOPED(denormals_restore) __attribute__((unused)) const unsigned float_mode = denormals_flush()
#else
#define SCOPED_FLUSH_DENORMALS (void)0
#endif
