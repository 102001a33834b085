#include "base/isa.h"
#include "qp/scans.h"

#if defined(__x86_64__)
#include <immintrin.h>

enum { VECTOR_LANES = 8 };
#define TARGET TARGET_AVX2
#define SCANS_NAME scans_avx2
#define maximum _mm256_max_ps

#include "qp/scans_body.h"
#endif
