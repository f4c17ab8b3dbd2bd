/* /v1/results */
#include "api/page.h"

#include <inttypes.h>

static struct nm_short cursor_of(const json_t *result)
{
    struct nm_short cursor;
    snprintf(cursor.text, sizeof cursor.text, "%" PRId64 "-%" PRId64, nm_json_when(result, "measured_at"),
             nm_json_int(result, "id"));
    return cursor;
}

static int read_cursor(const char *cursor, struct store_filter *filter, struct nm_error *err)
{
    char time[24], id[24];
    int end = 0;
    if (!cursor || !*cursor)
        return 0;
    if (sscanf(cursor, "%18[0-9]-%18[0-9]%n", time, id, &end) != 2 || cursor[end] ||
        nm_parse_integer("cursor", time, &filter->cursor_time, NULL) < 0 ||
        nm_parse_integer("cursor", id, &filter->cursor_id, NULL) < 0 || !filter->cursor_id)
        return nm_fail(err, NM_EINVAL, "cursor must be the \"next\" of an earlier page, not \"%.60s\"",
                       cursor);
    return 0;
}

static int start_page(struct api_request *request, struct page *page, struct nm_error *err)
{
    int format = api_query_choice(request, "format", page_formats, err);
    if (format < 0)
        return -1;
    *page = (struct page){.request = request, .plural = "results", .format = format, .cursor_of = cursor_of};
    return api_query_limit(request, &page->limit, err);
}

static int list(struct api_request *request, bool latest, struct nm_error *err)
{
    struct store_filter filter = {.latest = latest};
    struct page page;
    if (start_page(request, &page, err) < 0 || api_query_filter(request, &filter, err) < 0 ||
        api_query_int(request, "run", 1, INT64_MAX, &filter.run, err) < 0 ||
        api_query_bool(request, "full", &filter.full, err) < 0 ||
        read_cursor(api_query(request, "cursor"), &filter, err) < 0)
        return -1;
    filter.limit = page.limit + 1;
    filter.full &= page.format == PAGE_JSON;
    return store_results_each(request->store, &filter, page_add, &page, err) < 0 ? -1 : page_finish(&page);
}

static int get_results(struct api_request *request, struct nm_error *err)
{
    return list(request, false, err);
}

static int get_latest(struct api_request *request, struct nm_error *err)
{
    return list(request, true, err);
}

static int get_result(struct api_request *request, struct nm_error *err)
{
    struct store_filter filter = {.full = true};
    struct page page;
    if (start_page(request, &page, err) < 0 || api_path_id(request, "result", &filter.id, err) < 0 ||
        api_query_bool(request, "full", &filter.full, err) < 0)
        return -1;
    const json_t *found = api_keep(request, store_results(request->store, &filter, err));
    json_t *result = json_array_get(found, 0);
    if (!result)
        return found ? nm_fail(err, NM_ENOTFOUND, "there is no result %" PRId64, filter.id) : -1;
    if (page.format == PAGE_JSON)
        return api_reply(request, json_incref(result));
    return page_add(result, &page, err) < 0 ? -1 : page_finish(&page);
}

static const char *const list_keys[] = {API_FILTER_KEYS, "run", "full", "format", "limit", "cursor", NULL};

const struct api_endpoint api_get_results = {.handle = get_results, .query = list_keys};
const struct api_endpoint api_get_latest = {.handle = get_latest, .query = list_keys, .cached = true};
const struct api_endpoint api_get_result = {.handle = get_result, .query = NM_NAMES("format", "full")};
