/* What a vendor's management interface tells about a GPU, without a context on it. Each plugin links one
 * implementation: nvml.c, amdgpu.c or the emulator's. A GPU is named by its PCI address, because runtimes and
 * management libraries number them differently. What cannot be read is left out. */
#ifndef NM_KERNELS_GPU_MONITOR_H
#define NM_KERNELS_GPU_MONITOR_H

#include "core/json.h"

/* driver, and link_width and link_speed (GT/s) at the most that GPU and slot allow. */
void gpu_monitor_describe(const char *pci_address, json_t *device);

/* sm_clock_hz, memory_clock_hz, temperature_celsius, power_watts, power_limit_watts, throttle (a list of
 * reasons), ecc_corrected, ecc_uncorrected, and the present link_width and link_speed. */
void gpu_monitor_read(const char *pci_address, json_t *readings);

/* Appends the ids of the other processes that compute on it. */
int gpu_monitor_users(const char *pci_address, json_t *pids, struct nm_error *err);

/* Fails with the reason if the GPU is set up in a way that cannot be measured. */
int gpu_monitor_check(const char *pci_address, struct nm_error *err);

#endif
