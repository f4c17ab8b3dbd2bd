/* The inner loops of stream, saxpy and ert: one thread's part, in one instruction set. They need no library,
 * so a test can build them for another CPU. Arrays are aligned to 64 bytes. */
#ifndef NM_KERNELS_CPU_LOOPS_H
#define NM_KERNELS_CPU_LOOPS_H

#include "kernels/cpu/isa.h"

enum nm_loop {
    NM_LOOP_COPY,  /* out = x */
    NM_LOOP_SCALE, /* out = scalar × x */
    NM_LOOP_ADD,   /* out = x + y */
    NM_LOOP_TRIAD, /* out = x + scalar × y */
    NM_LOOP_DOT,   /* gives the sum of x × y */
    NM_LOOP_SHIFT, /* out = x + scalar */
    NM_LOOP_WORDS, /* gives the sum of the 32-bit words of x, modulo 2^32 */
};

#define NM_MAX_WAYS 8

/* How a loop walks its arrays. Each element is still touched once a trial. */
struct nm_walk {
    unsigned ways;     /* it advances through this many parts side by side, for the hardware's prefetchers */
    unsigned prefetch; /* bytes ahead at which it asks for lines itself; 0 for none */
    bool streaming;    /* stores bypass the caches, where the instruction set has such stores */
};

/* `out` may be x. Sums run over all trials. */
struct nm_pass {
    enum nm_loop loop;
    void *out;
    const void *x, *y;
    double scalar;
    uint64_t count, trials;
    struct nm_walk walk;
};

/* NM_ERT_UPDATE of kernels/ops/ert.h. */
struct nm_chain {
    void *x;
    uint64_t count, trials;
    uint32_t flops;
    double factor, addend;
};

struct nm_typed_loops {
    double (*pass)(const struct nm_pass *pass);
    void (*chain)(const struct nm_chain *chain);
};

struct nm_loops {
    struct nm_typed_loops f64, f32;
    bool has_streaming;
    unsigned f64_flops_per_cycle; /* the most that any core does with these instructions; 0 if unknown */
};

NM_ISA_DECLARE(struct nm_loops, nm_loops);

#endif
