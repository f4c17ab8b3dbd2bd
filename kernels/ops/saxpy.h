/* y = a × x + y, in f64 or f32. Elements of several scalars lie packed, so the kernel sees `count` scalars.
 */
#ifndef NM_KERNELS_OPS_SAXPY_H
#define NM_KERNELS_OPS_SAXPY_H

#include "kernels/ops/stream.h"

struct nm_saxpy_call {
    enum nm_scalar type;
    uint64_t count;
    double a;
    const void *x;
    void *y;
    size_t tuning;
};

struct nm_saxpy_ops {
    /* NULL past the last; there is one at least. */
    const struct nm_tuning *(*tuning)(struct nm_queue *queue, size_t index);
    /* Enqueues one pass. */
    int (*run)(struct nm_queue *queue, const struct nm_saxpy_call *call, struct nm_error *err);
};

#endif
