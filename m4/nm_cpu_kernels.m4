# The instruction sets that the CPU kernels are compiled for. The worker chooses among them at run time.
AC_DEFUN([NM_CPU_KERNELS], [
AS_CASE([$host_cpu],
    [x86_64], [nm_isas="portable sse2 avx2 avx512"],
    [aarch64], [nm_isas="portable neon"],
    [nm_isas=portable])
AM_CONDITIONAL([ISA_X86], [test "$host_cpu" = x86_64])
AM_CONDITIONAL([ISA_NEON], [test "$host_cpu" = aarch64])
NM_SUMMARY([CPU kernels], [$nm_isas])
AC_CHECK_LIB([dl], [dlopen], [DL_LIBS=-ldl])
AC_SUBST([DL_LIBS])
])
