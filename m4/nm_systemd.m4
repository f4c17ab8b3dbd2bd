# libsystemd, for readiness and the watchdog, and where the unit goes. The directory follows the prefix, so
# an installation as an ordinary user writes nothing outside it; systemd reads /usr/lib and /usr/local/lib.
AC_DEFUN([NM_SYSTEMD], [
AC_ARG_WITH([systemd], [AS_HELP_STRING([--without-systemd], [do not use libsystemd or install the unit])],
            [], [with_systemd=check])
have_systemd=no
AS_IF([test "$with_systemd" != no],
      [PKG_CHECK_MODULES([SYSTEMD], [libsystemd], [have_systemd=yes], [have_systemd=no])])
AS_IF([test "$have_systemd" = yes], [AC_DEFINE([HAVE_LIBSYSTEMD], [1], [Define if libsystemd is there.])],
      [test "$with_systemd" = yes], [AC_MSG_ERROR([--with-systemd needs libsystemd's development files])])
AM_CONDITIONAL([HAVE_SYSTEMD], [test "$have_systemd" = yes])
AC_ARG_WITH([systemdsystemunitdir],
            [AS_HELP_STRING([--with-systemdsystemunitdir=DIR], [for the unit @<:@PREFIX/lib/systemd/system@:>@])],
            [], [with_systemdsystemunitdir='${prefix}/lib/systemd/system'])
AC_SUBST([systemdsystemunitdir], [$with_systemdsystemunitdir])
AM_CONDITIONAL([NATIVE_BUILD], [test "$cross_compiling" != yes])
NM_SUMMARY([systemd], [$have_systemd])
])
