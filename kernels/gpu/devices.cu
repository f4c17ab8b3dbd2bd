#include "kernels/gpu/devices.cuh"

#include "kernels/gpu/platform.cuh"

#include <stdio.h>

static int count_devices(int *count, struct nm_error *err)
{
    *count = 0;
    const GPU(Error_t) status = GPU(GetDeviceCount)(count);
    if (status == GPU(Success) && *count > 0)
        return 0;
    return nm_fail(err, NM_EUNAVAILABLE, "%s",
                   gpu_platform_absence(status == GPU(Success) ? GPU(ErrorNoDevice) : status));
}

/* Opens no context. The address is written as Linux and hwloc write it, whatever the runtime's habit. */
static int identify(int ordinal, struct nm_queue *found, struct nm_error *err)
{
    char text[64] = "";
    unsigned domain, bus, slot, function;
    if (gpu_check(GPU(GetDeviceProperties)(&found->properties, ordinal), "read a GPU's properties", err) ||
        gpu_check(GPU(DeviceGetPCIBusId)(text, sizeof text, ordinal), "read a GPU's PCI address", err))
        return -1;
    if (sscanf(text, "%x:%x:%x.%x", &domain, &bus, &slot, &function) != 4)
        return nm_fail(err, NM_EINTERNAL, "the runtime gives \"%s\" for a PCI address", text);
    snprintf(found->pci_address, sizeof found->pci_address, "%04x:%02x:%02x.%x", domain, bus, slot, function);
    found->ordinal = ordinal;
    found->sms = (unsigned)found->properties.multiProcessorCount;
    found->resident_blocks =
        found->sms * (unsigned)NM_MAX(found->properties.maxThreadsPerMultiProcessor / GPU_BLOCK, 1);
    return 0;
}

static void add_identity(const struct nm_queue *gpu, json_t *device)
{
    const struct nm_short uuid = gpu_platform_uuid(gpu->ordinal, &gpu->properties);
    json_object_set_new(device, "uuid", nm_json_text(*uuid.text ? uuid.text : NULL));
    if (*gpu->properties.name || !nm_json_has(device, "name"))
        json_object_set_new(device, "name",
                            nm_json_text(*gpu->properties.name ? gpu->properties.name : "GPU"));
}

static bool is_listed(const json_t *devices, const char *pci_address)
{
    for (size_t i = 0; i < json_array_size(devices); i++)
        if (nm_json_is(json_array_get(devices, i), "pci_address", pci_address))
            return true;
    return false;
}

/* One GPU that cannot be identified does not hide the others, and partitions of one are listed once. */
int gpu_list(json_t *devices, struct nm_error *err)
{
    int count, identified = 0;
    if (count_devices(&count, err))
        return -1;
    for (int ordinal = 0; ordinal < count; ordinal++) {
        struct nm_queue gpu = {};
        if (identify(ordinal, &gpu, err))
            continue;
        identified++;
        if (is_listed(devices, gpu.pci_address))
            continue;
        json_t *device =
            json_pack("{s:s+, s:s}", "id", "gpu-", gpu.pci_address, "pci_address", gpu.pci_address);
        add_identity(&gpu, device);
        if (json_array_append_new(devices, device))
            return nm_fail_memory(err);
    }
    return identified ? 0 : -1;
}

int gpu_find(const json_t *device, struct nm_queue *queue, struct nm_error *err)
{
    const char *wanted = nm_json_str_or(device, "pci_address", "");
    int count;
    if (gpu_platform_monitor()->check(wanted, err) || count_devices(&count, err))
        return -1;
    for (int ordinal = 0; ordinal < count; ordinal++)
        if (identify(ordinal, queue, NULL) == 0 && nm_streq(queue->pci_address, wanted))
            return 0;
    return nm_fail(err, NM_EUNAVAILABLE,
                   "the %s runtime has no GPU at %s: it may be hidden by a *_VISIBLE_DEVICES variable or a "
                   "cgroup, or bound to another driver",
                   GPU_BACKEND, wanted);
}

int gpu_describe(struct nm_queue *queue, json_t *device, struct nm_error *err)
{
    size_t free_bytes = 0, total_bytes = 0;
    if (gpu_select(queue, err) ||
        gpu_check(GPU(MemGetInfo)(&free_bytes, &total_bytes), "read the GPU's free memory", err))
        return -1;
    const struct gpu_chip chip = gpu_platform_chip(queue);
    add_identity(queue, device);
    json_object_set_new(device, "memory_bytes", json_integer((json_int_t)total_bytes));
    json_object_set_new(device, "free_bytes", json_integer((json_int_t)free_bytes));
    json_object_set_new(device, "warp_size", json_integer(queue->properties.warpSize));
    json_object_set_new(device, "threads",
                        json_integer((json_int_t)queue->sms * queue->properties.maxThreadsPerMultiProcessor));
    gpu_chip_describe(&chip, device);
    gpu_platform_describe(device);
    gpu_platform_monitor()->describe(queue->pci_address, device);
    return 0;
}

int gpu_users(const json_t *device, json_t *pids, struct nm_error *err)
{
    return gpu_platform_monitor()->users(nm_json_str_or(device, "pci_address", ""), pids, err);
}

void gpu_telemetry(struct nm_queue *queue, json_t *readings)
{
    gpu_platform_monitor()->read(queue->pci_address, readings);
}
