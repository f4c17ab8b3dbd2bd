#include "kernels/cpu/model_loops.h"

/* A sum of this many small whole numbers is exact in f32. */
#define EXACT_TERMS 65536

#define PRAGMA(text) _Pragma(#text)

/* The arrays are not `restrict`, or the copy would become a call of memcpy, which may bypass the caches. */
#define FOR_EACH_I(assignment) PRAGMA(omp simd) for (uint64_t i = begin; i < end; i++)(assignment)

#define DEFINE_MIX(name, scalar)                                                       \
    static uint64_t name(const struct nm_mix_call *call, uint64_t begin, uint64_t end) \
    {                                                                                  \
        typedef scalar element;                                                        \
        element *out = call->out;                                                      \
        const element *x = call->x, *y = call->y;                                      \
        uint64_t total = 0;                                                            \
        switch (call->mix) {                                                           \
        case NM_MIX_COPY:                                                              \
            FOR_EACH_I(out[i] = x[i]);                                                 \
            break;                                                                     \
        case NM_MIX_ADD:                                                               \
            FOR_EACH_I(out[i] = x[i] + y[i]);                                          \
            break;                                                                     \
        case NM_MIX_UPDATE:                                                            \
            FOR_EACH_I(out[i] += x[i]);                                                \
            break;                                                                     \
        case NM_MIX_FILL:                                                              \
            FOR_EACH_I(out[i] = NM_MIX_FILL_VALUE);                                    \
            break;                                                                     \
        case NM_MIX_READ:                                                              \
            for (; begin < end; begin += EXACT_TERMS) {                                \
                uint64_t stop = NM_MIN(end, begin + EXACT_TERMS);                      \
                element sum = 0;                                                       \
                PRAGMA(omp simd reduction(+ : sum))                                    \
                for (uint64_t i = begin; i < stop; i++)                                \
                    sum += x[i] + y[i];                                                \
                total += (uint64_t)sum;                                                \
            }                                                                          \
            break;                                                                     \
        }                                                                              \
        return total;                                                                  \
    }

DEFINE_MIX(mix_f64, double)
DEFINE_MIX(mix_f32, float)

const struct nm_model_loops NM_ISA_NAME(nm_model_loops) = {.mix_f64 = mix_f64, .mix_f32 = mix_f32};
