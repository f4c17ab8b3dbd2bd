/* The HTTP server, as the daemon sees it. */
#ifndef NM_API_API_H
#define NM_API_API_H

#include "storage/store.h"

#include <stdio.h>

/* What the API needs of the daemon. Each may be called from any thread; each json_t is a new reference. */
struct api_ops {
    void *daemon;
    /* The settings in force, by "section.key". Do not change them. */
    json_t *(*settings)(void *daemon);
    /* A copy of the inventory. */
    json_t *(*devices)(void *daemon);
    /* hwloc's XML, as a string. */
    json_t *(*topology)(void *daemon);
    /* {state: idle, running or held; run: its id or null; progress; probing; probed; saved_topology; stuck}
     */
    json_t *(*status)(void *daemon);
    /* Says that the queue has changed. */
    void (*wake)(void *daemon);
    /* Says that results, a schedule or anything else that health depends on was stored; it wakes too. */
    void (*reassess)(void *daemon);
    /* Stops the run if it is the one under way. */
    void (*cancel)(void *daemon, int64_t run);
    /* The holds in force, by name. */
    json_t *(*holds)(void *daemon);
    /* Takes {name, expires_at, ...}, stops the workers, and adds `lingering` and `stored` to it. */
    int (*hold)(void *daemon, json_t *hold, struct nm_error *err);
    int (*release)(void *daemon, const char *name, struct nm_error *err);
};

struct api_options {
    struct store *store;
    struct api_ops ops;
    int tcp_socket; /* listening; both become the server's */
    int unix_socket;
    const char *tls_certificate, *tls_key; /* PEM text, or NULL; they must outlive the server */
};

struct api;

struct api *api_start(const struct api_options *options, struct nm_error *err);
/* Ends every wait and connection. Takes NULL. */
void api_stop(struct api *api);

/* Says that something an answer shows has changed: wakes those who wait, and outdates cached answers. */
void api_changed(struct api *api);

/* Writes "METHOD PATH" for each route. */
void api_list_routes(FILE *out);

#endif
