# The Kokkos tool needs no Kokkos to build. Only its test and its benchmark do; they use Debian's Trilinos
# unless KOKKOS_CPPFLAGS and KOKKOS_LIBS name another.
AC_DEFUN([NM_KOKKOS], [
AC_ARG_VAR([KOKKOS_CPPFLAGS], [preprocessor flags for Kokkos, which only tests use])
AC_ARG_VAR([KOKKOS_LIBS], [linker flags for Kokkos, which only tests use])
: "${KOKKOS_CPPFLAGS=-isystem /usr/include/trilinos}" "${KOKKOS_LIBS=-ltrilinos_kokkoscore}"
AC_LANG_PUSH([C++])
AC_CACHE_CHECK([for Kokkos], [nm_cv_kokkos], [
    nm_saved_CPPFLAGS=$CPPFLAGS nm_saved_LIBS=$LIBS
    CPPFLAGS="$CPPFLAGS $KOKKOS_CPPFLAGS" LIBS="$KOKKOS_LIBS $LIBS"
    dnl Kokkos_Core.hpp would take seconds to compile.
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <impl/Kokkos_Profiling_C_Interface.h>
                                      namespace Kokkos { void finalize(); }]], [[Kokkos::finalize();]])],
        [nm_cv_kokkos=yes], [nm_cv_kokkos=no])
    CPPFLAGS=$nm_saved_CPPFLAGS LIBS=$nm_saved_LIBS])
AC_LANG_POP([C++])
AM_CONDITIONAL([HAVE_KOKKOS], [test "$nm_cv_kokkos" = yes])
NM_SUMMARY([Kokkos tests], [$nm_cv_kokkos])

nm_libdir=$(
    test "$prefix" = NONE && prefix=$ac_default_prefix
    test "$exec_prefix" = NONE && exec_prefix=$prefix
    eval "nm_dir=\"$libdir\""
    eval "echo \"$nm_dir\"")
AC_DEFINE_UNQUOTED([NM_LIBDIR], ["$nm_libdir"], [Where libnodemark-kokkos.so is installed.])
])
