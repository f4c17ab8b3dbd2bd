# NM_SUMMARY(LABEL, TEXT) adds a line to the summary that NM_SUMMARY_PRINT shows when configure ends.
AC_DEFUN([NM_SUMMARY], [nm_summary="$nm_summary
`printf '  %-14s %s' "$1:" "$2"`"])
AC_DEFUN([NM_SUMMARY_PRINT], [printf '\n%s %s%s\n\n' "$PACKAGE_NAME" "$PACKAGE_VERSION" "$nm_summary"])
