// Which vector instructions the hot loops use.
#pragma once

#include "base/error.h"

typedef enum { ISA_PORTABLE, ISA_AVX2, ISA_AVX512, ISA_COUNT } Isa;

// The best that this CPU runs, or a lower one named by MMD_DIST_ISA.
Isa isa_chosen(void);

// Refuses an MMD_DIST_ISA that names nothing.
Status isa_check_environment(void);

const char *isa_name(Isa isa);

// ISA_VARIANTS compiles a function that is declared `ISA_BODY void name(parameters)` once for each
// instruction set.
#define ISA_BODY static inline __attribute__((always_inline))
#define ISA_COPY(target, copy, name, parameters, arguments)                                        \
    target static void copy parameters {                                                           \
        name arguments;                                                                            \
    }

#if defined(__x86_64__)
#define TARGET_AVX2 __attribute__((target("avx2,fma")))
#define TARGET_AVX512 __attribute__((target("avx512f,avx512dq,avx512vl,avx512bw,fma")))
#define ISA_VARIANTS(name, parameters, arguments)                                                  \
    ISA_COPY(, name##_portable, name, parameters, arguments)                                       \
    ISA_COPY(TARGET_AVX2, name##_avx2, name, parameters, arguments)                                \
    ISA_COPY(TARGET_AVX512, name##_avx512, name, parameters, arguments)
// The address of name_portable, name_avx2 or name_avx512.
#define ISA_VARIANT(isa, name)                                                                     \
    ((isa) == ISA_AVX512 ? &name##_avx512 : (isa) == ISA_AVX2 ? &name##_avx2 : &name##_portable)
#else
#define ISA_VARIANTS(name, parameters, arguments)                                                  \
    ISA_COPY(, name##_portable, name, parameters, arguments)
#define ISA_VARIANT(isa, name) ((void)(isa), &name##_portable)
#endif
