/* Built without any ISA flag, so that it runs on every CPU. */
#include "storage/base/numbers.h"
#include "storage/kernels/kernels.h"

#include <string.h>

extern const struct kernels kernels_scalar, kernels_avx2, kernels_avx512, kernels_neon;

const struct kernels *kernels = &kernels_scalar;

const struct kernels *kernels_supported(unsigned index) {
    if (index == 0) return &kernels_scalar;
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi") ||
        !__builtin_cpu_supports("bmi2"))
        return NULL;
    if (index == 1) return &kernels_avx2;
    if (index == 2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2"))
        return &kernels_avx512;
#elif defined(__aarch64__)
    if (index == 1) return &kernels_neon;
#endif
    return NULL;
}

bool kernels_choose(const char *cap, struct error *err) {
#ifdef __aarch64__
    static const char *const names[] = {"scalar", "neon"};
#else
    static const char *const names[] = {"scalar", "avx2", "avx512"};
#endif
    unsigned index = COUNT_OF(names) - 1;
    while (cap && *cap && strcmp(cap, names[index]) != 0)
        if (index-- == 0)
            return error_set(err, ERR_INVALID,
                             "\"%s\" is not scalar, avx2 or avx512; or, on arm64, neon", cap);
    while (!kernels_supported(index)) index--;
    kernels = kernels_supported(index);
    return true;
}
