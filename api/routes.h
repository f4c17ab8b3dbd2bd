/* The route table. Private to api/. */
#ifndef NM_API_ROUTES_H
#define NM_API_ROUTES_H

#include "api/handler.h"

/* The endpoint for a method and a path as it was sent. `name` gets what stands for the route's {id} or
 * {name}, still encoded. Where there is none, `allowed` gets the methods that the path does have. */
const struct api_endpoint *api_route(const char *method, const char *path, struct nm_buf *name,
                                     struct nm_buf *allowed);

#endif
