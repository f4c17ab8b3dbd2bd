# The GPU plugins. One that was asked for and cannot be built is an error; otherwise it is only noted.
AC_DEFUN([NM_GPU], [
NM_CUDA
NM_HIP
])

# NM_GPU_OPTIONS(name, COMPILER VARIABLE, PROGRAM, USUAL FOLDER, EXAMPLE ARCHITECTURES) finds the compiler,
# and leaves it empty with a reason in nm_why if there is none.
AC_DEFUN([NM_GPU_OPTIONS], [
AC_ARG_WITH([$1], [AS_HELP_STRING([--with-$1@<:@=DIR@:>@], [build nodemark-$1.so, with DIR/bin/$3 (auto)])],
    [], [with_$1=auto])
AC_ARG_WITH([$1-arch], [AS_HELP_STRING([--with-$1-arch=LIST], [compile only for these, such as $5])])
AC_ARG_VAR([$2], [the $3 compiler])
AC_ARG_VAR([$2FLAGS], [more flags for $3])
nm_why="$3 was not found"
AS_CASE([$with_$1],
    [no], [$2= nm_why="--without-$1"],
    [yes|auto], [AC_PATH_PROG([$2], [$3], [], [$PATH$PATH_SEPARATOR]$4)],
    [AC_PATH_PROG([$2], [$3], [], [$with_$1/bin])])
nm_wanted=`echo "$with_$1_arch" | sed 's/,/ /g; s/sm_//g'`
echo '__global__ void kernel(int *out) { *out = 1; }' > conftest.cu
])

# NM_GPU_OUTCOME(name, CONDITIONAL, COMPILER VARIABLE, SUMMARY)
AC_DEFUN([NM_GPU_OUTCOME], [
rm -f conftest.cu conftest.o
AS_IF([test -n "$$3"], [NM_SUMMARY([$2], [$4])],
    [test "$with_$1" = auto || test "$with_$1" = no], [NM_SUMMARY([$2], [no ($nm_why)])],
    [AC_MSG_ERROR([--with-$1 was given, but $nm_why])])
AM_CONDITIONAL([HAVE_$2], [test -n "$$3"])
])

# Machine code runs on later GPUs of the same major number, and PTX is compiled by the driver for any later
# GPU. So the default is the oldest of each major number that nvcc knows, and the popular minor ones.
AC_DEFUN([NM_CUDA], [
NM_GPU_OPTIONS([cuda], [NVCC], [nvcc], [${CUDA_HOME:-/usr/local/cuda}/bin], [80,90])
nm_architectures=$nm_wanted
AS_IF([test -n "$NVCC" && test -z "$nm_wanted"], [
    nm_architectures=`"$NVCC" --list-gpu-code 2>&AS_MESSAGE_LOG_FD | sed -n 's/^sm_\(@<:@0-9@:>@*\)$/\1/p' | sort -n |
        awk '$[]1 >= 60 && (!seen@<:@int($[]1 / 10)@:>@++ || $[]1 == 75 || $[]1 == 86 || $[]1 == 89)' | xargs`])
CUDA_GENCODE= nm_names=
for nm_each in $nm_architectures; do
    CUDA_GENCODE="$CUDA_GENCODE -gencode=arch=compute_$nm_each,code=sm_$nm_each"
    nm_names="${nm_names:+$nm_names }sm_$nm_each"
done
AS_IF([test -n "$NVCC"], [
    nm_each=`printf '%s\n' $nm_architectures | sort -n | tail -n 1`
    CUDA_GENCODE="$CUDA_GENCODE -gencode=arch=compute_$nm_each,code=compute_$nm_each"
    AC_MSG_CHECKING([whether nvcc compiles for $nm_names])
    AS_IF(["$NVCC" -std=c++17 $CUDA_GENCODE $NVCCFLAGS -c conftest.cu -o conftest.o >&AS_MESSAGE_LOG_FD 2>&1],
        [AC_MSG_RESULT([yes])],
        [AC_MSG_RESULT([no])
         nm_why="$NVCC cannot compile C++17 for ${nm_names:-any GPU}; see config.log" NVCC=])])
CUDA_LIBDIR=
AS_IF([test -n "$NVCC"], [
    # The plugin is linked by the host's compiler, with the libraries that nvcc would take.
    for nm_each in `"$NVCC" --dryrun conftest.o 2>&1 | sed -n 's/^#. LIBRARIES=//p' | sed 's/"//g; s/-L//g'`; do
        test -f "$nm_each/libcudart_static.a" && CUDA_LIBDIR=`cd "$nm_each" && pwd`
    done])
AC_SUBST([CUDA_GENCODE])
AC_SUBST([CUDA_LIBS], ["${CUDA_LIBDIR:+-L$CUDA_LIBDIR} -lcudart_static -lrt"])
AC_DEFINE_UNQUOTED([NM_CUDA_ARCHITECTURES], ["$nm_names"], [What nodemark-cuda.so has machine code for.])
AC_DEFINE_UNQUOTED([NM_CUDA_LIBDIR], ["$CUDA_LIBDIR"], [The toolkit's libraries, where cuBLAS may be.])
NM_GPU_OUTCOME([cuda], [CUDA], [NVCC], [$NVCC for $nm_names and PTX])
])

# HIP has nothing like PTX, so the default is each data centre or workstation GPU that hipcc accepts.
AC_DEFUN([NM_HIP], [
NM_GPU_OPTIONS([hip], [HIPCC], [hipcc], [${ROCM_PATH:-/opt/rocm}/bin], [gfx90a,gfx942])
nm_candidates=${nm_wanted:-gfx906 gfx908 gfx90a gfx942 gfx950 gfx1030 gfx1100}
HIP_OFFLOAD= nm_names=
AS_IF([test -n "$HIPCC"], [
    AC_MSG_CHECKING([what hipcc compiles for])
    for nm_each in $nm_candidates; do
        AS_IF([HIP_PLATFORM=amd "$HIPCC" -x hip -std=c++17 --offload-arch=$nm_each --cuda-device-only -fsyntax-only \
                   -include hip/hip_runtime.h $HIPCCFLAGS conftest.cu >&AS_MESSAGE_LOG_FD 2>&1],
            [HIP_OFFLOAD="$HIP_OFFLOAD --offload-arch=$nm_each" nm_names="${nm_names:+$nm_names }$nm_each"],
            [test -n "$nm_wanted"], [nm_names= nm_candidates=$nm_each; break])
    done
    AC_MSG_RESULT([${nm_names:-nothing}])
    AS_IF([test -z "$nm_names"], [nm_why="$HIPCC cannot compile for $nm_candidates; see config.log" HIPCC=])])
HIP_LIBS=-lamdhip64
nm_each=`AS_DIRNAME(["$HIPCC"])`/../lib
AS_IF([test -n "$HIPCC" && test -f "$nm_each/libamdhip64.so"],
    [nm_each=`cd "$nm_each" && pwd`; HIP_LIBS="-L$nm_each -Wl,-rpath,$nm_each $HIP_LIBS"])
AC_SUBST([HIP_OFFLOAD])
AC_SUBST([HIP_LIBS])
AC_DEFINE_UNQUOTED([NM_HIP_ARCHITECTURES], ["${nm_names:-$nm_candidates}"], [What nodemark-hip.so has code for.])
NM_GPU_OUTCOME([hip], [HIP], [HIPCC], [$HIPCC for $nm_names])
])
