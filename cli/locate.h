/* Which daemon a command means, and which token belongs to it.
 *
 * The first of these decides: --url; --state-dir; NODEMARK_URL; the user's own daemon, if it is running;
 * the system's; the default address. A token from --token-file or NODEMARK_TOKEN goes to whichever that is.
 * The token of a state directory goes only to the daemon that is running on that directory. */
#ifndef NM_CLI_LOCATE_H
#define NM_CLI_LOCATE_H

#include "cli/cli.h"

#include <limits.h>

struct cli_address {
    char url[1024];      /* the base, without a slash at its end */
    char socket[108];    /* if not empty, the Unix socket that stands for the URL's host */
    char name[PATH_MAX]; /* for messages */
    char token[1024];    /* may be empty */
    int directory_fd;    /* keeps a short name for the socket valid; -1 if none */
};

/* Release the address after a failure too. */
int cli_locate(const struct cli *cli, struct cli_address *address, struct nm_error *err);
void cli_address_release(struct cli_address *address);

#endif
