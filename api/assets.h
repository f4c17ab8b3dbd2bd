/* The files that the daemon serves from its own binary. scripts/embed makes the table at build time. */
#ifndef NM_API_ASSETS_H
#define NM_API_ASSETS_H

#include <stddef.h>

struct nm_asset {
    const char *name;
    size_t length;
    const unsigned char *bytes; /* followed by a NUL */
};

/* Ends with a NULL name. */
extern const struct nm_asset nm_assets[];

#endif
