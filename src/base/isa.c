#include "base/isa.h"

#include <stdlib.h>
#include <string.h>

const char *isa_name(Isa isa) {
    static const char *const names[ISA_COUNT] = {"portable", "avx2", "avx512"};
    return names[isa];
}

static Isa best_supported(void) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
        return ISA_AVX512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return ISA_AVX2;
#endif
    return ISA_PORTABLE;
}

// ISA_COUNT when the variable holds an unknown name.
static Isa highest_allowed(void) {
    const char *name = getenv("MMD_DIST_ISA");
    if (!name || !*name)
        return ISA_AVX512;
    Isa isa = ISA_PORTABLE;
    while (isa < ISA_COUNT && strcmp(name, isa_name(isa)) != 0)
        isa++;
    return isa;
}

Isa isa_chosen(void) {
    const Isa best = best_supported(), allowed = highest_allowed();
    return allowed < best ? allowed : best;
}

Status isa_check_environment(void) {
    if (highest_allowed() == ISA_COUNT)
        return REFUSE("MMD_DIST_ISA must be avx512, avx2 or portable");
    return STATUS_OK;
}
