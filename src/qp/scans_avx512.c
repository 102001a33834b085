#include "base/isa.h"
#include "qp/scans.h"

#if defined(__x86_64__)
#include <immintrin.h>

enum { VECTOR_LANES = 16 };
#define TARGET TARGET_AVX512
#define SCANS_NAME scans_avx512
#define maximum _mm512_max_ps

#include "qp/scans_body.h"
#endif
