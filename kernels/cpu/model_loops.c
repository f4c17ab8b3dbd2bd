#include "kernels/cpu/model_loops.h"

/* A sum of this many small whole numbers is exact in f32. */
#define EXACT_TERMS 65536

/* Without it the copy would become a call of memcpy, which is no user's loop and may bypass the caches. */
#if defined(__clang__)
#define PLAIN_LOOPS __attribute__((no_builtin))
#else
#pragma GCC optimize("no-tree-loop-distribute-patterns")
#define PLAIN_LOOPS
#endif

#define PRAGMA(text) _Pragma(#text)

#define DEFINE_MIX(name, scalar)                                                                   \
    PLAIN_LOOPS static uint64_t name(const struct nm_mix_call *call, uint64_t begin, uint64_t end) \
    {                                                                                              \
        typedef scalar element;                                                                    \
        element *restrict out = call->out;                                                         \
        const element *restrict x = call->x, *restrict y = call->y;                                \
        uint64_t total = 0;                                                                        \
        switch (call->mix) {                                                                       \
        case NM_MIX_COPY:                                                                          \
            for (uint64_t i = begin; i < end; i++)                                                 \
                out[i] = x[i];                                                                     \
            break;                                                                                 \
        case NM_MIX_ADD:                                                                           \
            for (uint64_t i = begin; i < end; i++)                                                 \
                out[i] = x[i] + y[i];                                                              \
            break;                                                                                 \
        case NM_MIX_UPDATE:                                                                        \
            for (uint64_t i = begin; i < end; i++)                                                 \
                out[i] += x[i];                                                                    \
            break;                                                                                 \
        case NM_MIX_FILL:                                                                          \
            for (uint64_t i = begin; i < end; i++)                                                 \
                out[i] = NM_MIX_FILL_VALUE;                                                        \
            break;                                                                                 \
        case NM_MIX_READ:                                                                          \
            for (; begin < end; begin += EXACT_TERMS) {                                            \
                uint64_t stop = NM_MIN(end, begin + EXACT_TERMS);                                  \
                element sum = 0;                                                                   \
                PRAGMA(omp simd reduction(+ : sum))                                                \
                for (uint64_t i = begin; i < stop; i++)                                            \
                    sum += x[i] + y[i];                                                            \
                total += (uint64_t)sum;                                                            \
            }                                                                                      \
            break;                                                                                 \
        }                                                                                          \
        return total;                                                                              \
    }

DEFINE_MIX(mix_f64, double)
DEFINE_MIX(mix_f32, float)

const struct nm_model_loops NM_ISA_NAME(nm_model_loops) = {.mix_f64 = mix_f64, .mix_f32 = mix_f32};
