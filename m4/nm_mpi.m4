# The optional helper nodemark-mpi. MPI_CFLAGS and MPI_LIBS name a library that pkg-config does not know.
AC_DEFUN([NM_MPI], [
AC_ARG_WITH([mpi], [AS_HELP_STRING([--without-mpi], [leave out the helper for MPI ping-pongs])], [],
    [with_mpi=check])
have_mpi=no
AS_IF([test "$with_mpi" != no], [
    for nm_module in ompi-c mpi-c mpich; do
        PKG_CHECK_EXISTS([$nm_module], [break])
    done
    PKG_CHECK_MODULES([MPI], [$nm_module], [have_mpi=yes], [have_mpi=no])
])
# A cross build may find the build machine's library, which does not link.
AS_IF([test "$have_mpi" = yes], [
    nm_saved_cppflags=$CPPFLAGS nm_saved_libs=$LIBS
    CPPFLAGS="$CPPFLAGS $MPI_CFLAGS" LIBS="$MPI_LIBS $LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <mpi.h>]], [[MPI_Request r; return MPI_Ibarrier(MPI_COMM_WORLD, &r);]])],
        [], [have_mpi=no])
    CPPFLAGS=$nm_saved_cppflags LIBS=$nm_saved_libs
])
AS_IF([test "$have_mpi" = no && test "$with_mpi" = yes],
    [AC_MSG_ERROR([--with-mpi needs an MPI 3 library: install libopenmpi-dev, or set MPI_CFLAGS and MPI_LIBS])])
AM_CONDITIONAL([HAVE_MPI], [test "$have_mpi" = yes])
NM_SUMMARY([MPI helper], [$have_mpi])
])
