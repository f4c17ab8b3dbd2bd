/* Runs one kernel on the host: blocks in a loop, threads as fibers. */
#ifndef NM_TESTS_EMULATOR_GRID_H
#define NM_TESTS_EMULATOR_GRID_H

#include <cstdint>
#include <functional>

struct emu_grid {
    unsigned blocks, threads;
    unsigned warp_size;
    unsigned sms;        /* block b runs on SM b mod sms */
    uint64_t faulty_sms; /* a bit for each SM that computes wrongly */
};

/* False if threads waited for others that never came. */
bool emu_run_grid(const emu_grid &grid, const std::function<void()> &thread);

/* What the running thread sees. */

struct emu_index {
    unsigned x;
};

extern emu_index threadIdx, blockIdx, blockDim, gridDim;
extern unsigned emu_warp_size, emu_sm;
extern bool emu_sm_is_faulty;

void emu_barrier();
uint32_t emu_shuffle_xor(uint32_t word, unsigned lane_mask);

#endif
