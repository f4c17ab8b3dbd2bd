# Chart.js, which the daemon embeds for its dashboard. Sets CHARTJS to the file, or to /dev/null.
AC_DEFUN([NM_WEB], [
AC_ARG_WITH([chartjs],
    [AS_HELP_STRING([--with-chartjs@<:@=FILE@:>@],
        [embed Chart.js 3 (chart.min.js) in the dashboard @<:@default: Debian's, if installed@:>@])],
    [], [with_chartjs=check])
AS_CASE([$with_chartjs],
    [check|yes], [CHARTJS=/usr/share/javascript/chart.js/chart.min.js],
    [no], [CHARTJS=/dev/null],
    [/*], [CHARTJS=$with_chartjs],
    [CHARTJS=`pwd`/$with_chartjs])
AC_MSG_CHECKING([for Chart.js 3])
AS_IF([grep 'Chart\.js v3\.' "$CHARTJS" >/dev/null 2>&1],
    [nm_charts=$CHARTJS],
    [AS_CASE([$with_chartjs], [check|no], [],
        [AC_MSG_ERROR([$CHARTJS is not Chart.js 3; Debian's package is libjs-chart.js])])
     CHARTJS=/dev/null
     nm_charts="no; the dashboard shows tables and SVG"])
AC_MSG_RESULT([$nm_charts])
AC_SUBST([CHARTJS])
NM_SUMMARY([Chart.js], [$nm_charts])
])
