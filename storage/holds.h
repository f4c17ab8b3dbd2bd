/* The copy of the holds that outlives the daemon, as one object from name to hold. */
#ifndef NM_STORAGE_HOLDS_H
#define NM_STORAGE_HOLDS_H

#include "storage/store.h"

json_t *store_holds(struct store *store, struct nm_error *err);
int store_holds_replace(struct store *store, const json_t *holds, struct nm_error *err);

#endif
