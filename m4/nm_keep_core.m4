# Autoconf removes a file named core after each test, and rm complains each time about our folder of that name.
AC_DEFUN([NM_KEEP_CORE], [
rm () {
    for nm_word; do
        shift
        test "$nm_word" = core || set -- "$[]@" "$nm_word"
    done
    command rm "$[]@"
}
])
