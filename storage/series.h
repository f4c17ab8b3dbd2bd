/* One metric of one series, over time. */
#ifndef NM_STORAGE_SERIES_H
#define NM_STORAGE_SERIES_H

#include "storage/results.h"

/* Visits {"id", "time" (an nm_time), "figure"} for each result that has the metric, oldest first. The filter
 * must name a whole series, and may bound its period. Without a status, results that are ok or failed count.
 */
int store_series_each(struct store *store, const struct store_filter *filter, const char *metric,
                      store_visitor *visit, void *context, struct nm_error *err);

#endif
