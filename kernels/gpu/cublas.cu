/* Matrix products through cuBLAS. It is hundreds of megabytes and optional, so it is loaded at run time, and
 * the build does not need its header. */
#include "kernels/gpu/platform.cuh"

#include <dlfcn.h>
#include <library_types.h>
#include <stdio.h>

enum { OP_N = 0, OP_T = 1, ALGORITHM_DEFAULT = -1 };
enum { COMPUTE_32F = 68, COMPUTE_64F = 70, COMPUTE_32F_FAST_TF32 = 77 };

/* Each gives 0 for success. */
static struct {
    int (*create)(void **handle);
    int (*destroy)(void *handle);
    int (*set_stream)(void *handle, cudaStream_t stream);
    int (*gemm)(void *handle, int op_a, int op_b, int m, int n, int k, const void *alpha, const void *a,
                cudaDataType a_type, int lda, const void *b, cudaDataType b_type, int ldb, const void *beta,
                void *c, cudaDataType c_type, int ldc, int compute, int algorithm);
} cublas;

template <class Function> static bool resolve(void *library, const char *name, Function *function)
{
    *function = (Function)dlsym(library, name);
    return *function != nullptr;
}

/* The toolkit's own release first. Older ones run on the same driver; cublasGemmEx has been stable since 11.
 */
static bool load()
{
    static const char *const folders[] = {"", NM_CUDA_LIBDIR "/", "/usr/local/cuda/lib64/"};
    for (int release = CUDART_VERSION / 1000; release >= 11; release--)
        for (const char *folder : folders) {
            char path[4200];
            snprintf(path, sizeof path, "%slibcublas.so.%d", folder, release);
            if (void *library = dlopen(path, RTLD_NOW))
                return resolve(library, "cublasCreate_v2", &cublas.create) &&
                       resolve(library, "cublasDestroy_v2", &cublas.destroy) &&
                       resolve(library, "cublasSetStream_v2", &cublas.set_stream) &&
                       resolve(library, "cublasGemmEx", &cublas.gemm);
        }
    return false;
}

static bool start(struct nm_queue *queue)
{
    static const bool loaded = load();
    void *handle = nullptr;
    if (queue->own.matrix_library)
        return true;
    if (!loaded || gpu_select(queue, NULL) || cublas.create(&handle))
        return false;
    if (cublas.set_stream(handle, queue->stream)) {
        cublas.destroy(handle);
        return false;
    }
    queue->own.matrix_library = handle;
    return true;
}

bool gpu_platform_has_tensor(struct nm_queue *queue, enum nm_tensor tensor)
{
    const int capability = queue->properties.major * 10 + queue->properties.minor;
    const bool has_units = tensor == NM_TENSOR_F64 ? capability == 80 || capability == 90 || capability == 100
                                                   : capability >= (tensor == NM_TENSOR_F16 ? 70 : 80);
    return has_units && start(queue);
}

int gpu_platform_gemm(struct nm_queue *queue, const struct nm_gemm_call *call, struct nm_error *err)
{
    static const double f64[] = {1, 0};
    static const float f32[] = {1, 0};
    static const struct {
        cudaDataType input, output;
        int compute;
        const void *one, *zero;
    } ways[] = {
        {CUDA_R_64F, CUDA_R_64F, COMPUTE_64F, f64, f64 + 1},
        {CUDA_R_32F, CUDA_R_32F, COMPUTE_32F_FAST_TF32, f32, f32 + 1},
        {CUDA_R_16F, CUDA_R_32F, COMPUTE_32F, f32, f32 + 1},
        {CUDA_R_16BF, CUDA_R_32F, COMPUTE_32F, f32, f32 + 1},
    };
    const auto &way = ways[call->tensor];
    const int n = (int)call->n;
    if (gpu_select(queue, err))
        return -1;
    if (call->n > INT32_MAX || !start(queue))
        return nm_fail(err, NM_EUNAVAILABLE, "cuBLAS cannot multiply these matrices");
    gpu_event event(queue, NM_EVENT_FOR, "gemm");
    const int status =
        cublas.gemm(queue->own.matrix_library, OP_T, OP_N, n, n, n, way.one, call->a, way.input, n, call->b,
                    way.input, n, way.zero, call->c, way.output, n, way.compute, ALGORITHM_DEFAULT);
    return status ? nm_fail(err, NM_EINTERNAL, "cublasGemmEx failed with status %d", status) : 0;
}

void gpu_platform_close(struct nm_queue *queue)
{
    if (queue->own.matrix_library)
        cublas.destroy(queue->own.matrix_library);
}
