#include "core/device.h"
#include "core/plan.h"

#define LEAST_ARRAY_BYTES (32 * NM_MIB)
#define UNKNOWN_CACHE_BYTES (128 * NM_MIB)

/* The two arrays together are four times the last-level caches, as far as memory allows. */
static uint64_t default_count(struct nm_plan *plan, uint64_t element_bytes)
{
    uint64_t cache = nm_device_cache_bytes(plan->device, nm_device_last_cache_level(plan->device));
    uint64_t bytes = NM_MAX(2 * (cache ? cache : UNKNOWN_CACHE_BYTES), LEAST_ARRAY_BYTES);
    plan->shrunk = !nm_json_has(plan->params, "n") && bytes > plan->memory_budget / 2;
    return NM_MAX(NM_MIN(bytes, plan->memory_budget / 2) / element_bytes, 1);
}

static int plan_primitives(struct nm_plan *plan, struct nm_error *err)
{
    (void)err;
    uint64_t element_bytes = nm_json_is(plan->params, "dtype", "f32") ? 4 : 8;
    uint64_t count = nm_plan_default(plan, "n", default_count(plan, element_bytes));
    plan->memory_bytes = nm_plan_product(count, 2 * element_bytes);
    plan->seconds = (plan->effort == NM_EFFORT_THOROUGH ? 8 : 2) + (double)plan->memory_bytes / 2e8;
    return 0;
}

const struct nm_benchmark nm_benchmark_primitives = {
    .name = "primitives",
    .summary = "Run time and launch time of a parallel for, reduce, scan and deep copy",
    .method = 1,
    .params =
        (const struct nm_param[]){
            {.name = "n",
             .type = NM_PARAM_SIZE,
             .min = 1,
             .max = 0x1p40,
             .help = "Elements in each of two arrays; by default an array is twice the last-level caches"},
            {.name = "dtype",
             .type = NM_PARAM_CHOICE,
             .choices = (const char *const[]){"f64", "f32", NULL},
             .fallback = "f64",
             .help = "The type of the elements"},
            {0}},
    .metrics =
        (const struct nm_metric[]){
            {"for", "s", NM_LOWER, "Run time of out[i] = 2 in[i] + 1"},
            {"for_launch", "s", NM_LOWER, "The host's time to launch the parallel for"},
            {"reduce", "s", NM_LOWER, "Run time of a sum"},
            {"reduce_launch", "s", NM_LOWER, "The host's time to launch the reduce"},
            {"scan", "s", NM_LOWER, "Run time of an inclusive prefix sum"},
            {"scan_launch", "s", NM_LOWER, "The host's time to launch the scan"},
            {"deep_copy", "s", NM_LOWER, "Run time of a copy within the device"},
            {"deep_copy_launch", "s", NM_LOWER, "The host's time to launch the copy"},
            {0}},
    .plan = plan_primitives,
};
