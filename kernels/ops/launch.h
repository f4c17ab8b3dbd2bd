/* The cost of starting work. */
#ifndef NM_KERNELS_OPS_LAUNCH_H
#define NM_KERNELS_OPS_LAUNCH_H

#include "kernels/backend.h"

struct nm_launch_ops {
    /* Enqueues a kernel that does nothing; on a CPU, an empty parallel region. It adds no fence. */
    int (*empty)(struct nm_queue *queue, struct nm_error *err);
};

#endif
