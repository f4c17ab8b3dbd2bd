/* McCalpin's four kernels and a dot product, in f64 or f32. */
#ifndef NM_KERNELS_OPS_STREAM_H
#define NM_KERNELS_OPS_STREAM_H

#include "kernels/ops/array.h"

enum nm_stream_kernel {
    NM_STREAM_COPY,  /* out = x */
    NM_STREAM_SCALE, /* out = scalar × x */
    NM_STREAM_ADD,   /* out = x + y */
    NM_STREAM_TRIAD, /* out = x + scalar × y */
    NM_STREAM_DOT,   /* the sum of x × y */
};

/* A dot product adds at most this many terms in the arrays' type and the rest in f64, so that it is exact
 * for the benchmark's small whole numbers at any length. */
#define NM_DOT_TERMS 65536

/* One way to run a kernel. The benchmark tries those that the backend offers and keeps the fastest. */
struct nm_tuning {
    const char *name; /* for the result's details */
    bool streaming;   /* its stores bypass the caches */
};

struct nm_stream_call {
    enum nm_stream_kernel kernel;
    enum nm_scalar type;
    uint64_t count;
    void *out;
    const void *x, *y;
    double scalar;
    size_t tuning;
};

struct nm_stream_ops {
    /* NULL past the last; there is one at least. */
    const struct nm_tuning *(*tuning)(struct nm_queue *queue, enum nm_stream_kernel kernel, size_t index);
    /* Enqueues one pass. */
    int (*run)(struct nm_queue *queue, const struct nm_stream_call *call, struct nm_error *err);
    /* Waits for the queue and gives the last dot product. */
    int (*dot_result)(struct nm_queue *queue, double *sum, struct nm_error *err);
};

#endif
