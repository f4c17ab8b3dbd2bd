/* Arrays that hold a pattern. Every kernel of stream, saxpy and ert turns patterns into another, so one fill
 * and one check, both on the device, serve them all. */
#ifndef NM_KERNELS_OPS_ARRAY_H
#define NM_KERNELS_OPS_ARRAY_H

#include "kernels/backend.h"

enum nm_scalar { NM_SCALAR_F64, NM_SCALAR_F32, NM_SCALAR_F16, NM_SCALAR_BF16 };

static inline uint64_t nm_scalar_bytes(enum nm_scalar type)
{
    return type == NM_SCALAR_F64 ? 8 : type == NM_SCALAR_F32 ? 4 : 2;
}

/* `data` is aligned to 256 bytes; `count` is any number from 1. */
struct nm_array {
    void *data;
    uint64_t count;
    enum nm_scalar type;
};

/* Element i is base + step × (i mod NM_PATTERN_PERIOD), reckoned in f64 and rounded to the array's type. The
 * period divides no vector or block size, so a misplaced element shows. */
#define NM_PATTERN_PERIOD 7

struct nm_pattern {
    double base, step;
};

struct nm_mismatch {
    uint64_t count;
    uint64_t first; /* the lowest wrong index, if there is one */
};

struct nm_array_ops {
    int (*fill)(struct nm_queue *queue, const struct nm_array *array, struct nm_pattern pattern,
                struct nm_error *err);
    /* Counts the elements further than `tolerance` from the pattern, NaN included, and waits for that. */
    int (*check)(struct nm_queue *queue, const struct nm_array *array, struct nm_pattern pattern,
                 double tolerance, struct nm_mismatch *mismatch, struct nm_error *err);
};

#endif
