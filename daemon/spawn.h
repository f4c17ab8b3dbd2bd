/* Fork and exec, for daemon/children.c, which keeps the books. */
#ifndef NM_DAEMON_SPAWN_H
#define NM_DAEMON_SPAWN_H

#include "daemon/children.h"

/* A program that cannot be run exits with 127 and says so on its standard error. */
int spawn(char *const argv[], struct child *child, struct nm_error *err);

#endif
