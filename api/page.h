/* A list that is written as its items arrive, so that a large page needs little memory. */
#ifndef NM_API_PAGE_H
#define NM_API_PAGE_H

#include "api/handler.h"

enum page_format { PAGE_JSON, PAGE_CSV, PAGE_TEXT };

/* The values of `format` for results, in the order above. */
extern const char *const page_formats[];

struct page {
    struct api_request *request;
    const char *plural;
    enum page_format format; /* CSV and text are for results alone */
    int64_t limit;
    struct nm_short (*cursor_of)(const json_t *item);

    int64_t count;
    struct nm_short cursor;
    bool more;
    json_t *items;
};

/* The store_visitor for a query that asks for one item more than the limit. */
int page_add(json_t *item, void *page, struct nm_error *err);
int page_finish(struct page *page);

#endif
