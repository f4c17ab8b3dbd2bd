/* The inner loops of model, once for each instruction set. */
#ifndef NM_KERNELS_CPU_MODEL_LOOPS_H
#define NM_KERNELS_CPU_MODEL_LOOPS_H

#include "kernels/cpu/isa.h"
#include "kernels/ops/model.h"

struct nm_model_loops {
    /* Each works on elements `begin` to `end`, and gives their sum if the mix is a read. */
    uint64_t (*mix_f64)(const struct nm_mix_call *call, uint64_t begin, uint64_t end);
    uint64_t (*mix_f32)(const struct nm_mix_call *call, uint64_t begin, uint64_t end);
};

NM_ISA_DECLARE(struct nm_model_loops, nm_model_loops);

#endif
