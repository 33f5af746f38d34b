// Plain loops, which the compiler turns into calls of glibc's vector functions. xlogy has no special cases here.
#include <math.h>
#include <stddef.h>

#define LOOPS(NAME, T, EXP, LOG)                                                            \
    void exp_##NAME(const T *restrict x, T *restrict out, size_t n) {                       \
        for (size_t i = 0; i < n; i++) out[i] = EXP(x[i]);                                  \
    }                                                                                       \
    void xlogy_##NAME(const T *restrict x, const T *restrict y, T *restrict out, size_t n) { \
        for (size_t i = 0; i < n; i++) out[i] = x[i] * LOG(y[i]);                           \
    }

LOOPS(f32, float, expf, logf)
LOOPS(f64, double, exp, log)
