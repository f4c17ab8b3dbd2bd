/* Paths and query strings, with users' words percent-encoded. */
#include "cli/client.h"

#include <ctype.h>
#include <stdarg.h>

static void add_encoded(struct nm_buf *path, const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        nm_buf_printf(path, isalnum(*c) || strchr("-._~", *c) ? "%c" : "%%%02X", *c);
}

void cli_path(struct nm_buf *path, const char *pattern, ...)
{
    va_list args;
    va_start(args, pattern);
    for (; *pattern; pattern++) {
        if (*pattern == '*')
            add_encoded(path, va_arg(args, const char *));
        else
            nm_buf_add(path, pattern, 1);
    }
    va_end(args);
}

void cli_query(struct nm_buf *path, const char *key, const char *value)
{
    if (value)
        cli_path(path, strchr(nm_buf_text(path), '?') ? "&*=*" : "?*=*", key, value);
}

void cli_query_options(struct nm_buf *path, const struct cli *cli, const char *const *names)
{
    for (; *names; names++)
        cli_query(path, *names, cli_value(cli, *names));
}
