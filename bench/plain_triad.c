/* The triad that anyone would write, for comparison. Usage: plain_triad ARRAY_BYTES PASSES. Prints B/s. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static void triad(double *restrict c, const double *restrict a, const double *restrict b, size_t count)
{
#pragma omp parallel for schedule(static)
    for (size_t i = 0; i < count; i++)
        c[i] = a[i] + 3 * b[i];
}

int main(int argc, char **argv)
{
    size_t count = argc == 3 ? strtoull(argv[1], NULL, 10) / sizeof(double) : 0;
    long passes = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    double *a = count && passes > 0 ? calloc(count, 3 * sizeof *a) : NULL;
    if (!a) {
        fprintf(stderr, "usage: %s ARRAY_BYTES PASSES, with three such arrays fitting in memory\n", argv[0]);
        return 2;
    }
    double *b = a + count, *c = b + count;
#pragma omp parallel for schedule(static)
    for (size_t i = 0; i < count; i++) {
        a[i] = 1;
        b[i] = 2;
    }
    triad(c, a, b, count);
    double start = omp_get_wtime();
    for (long pass = 0; pass < passes; pass++)
        triad(c, a, b, count);
    printf("%.6g\n", 3.0 * (double)(count * sizeof *a) * (double)passes / (omp_get_wtime() - start));
    int status = c[count - 1] == 7 ? 0 : 1;
    free(a);
    return status;
}
