#include "storage/holds.h"

#include "storage/sql.h"

json_t *store_holds(struct store *store, struct nm_error *err)
{
    json_t *row =
        sql_row(store, err, "SELECT json_group_object(name, json(hold)) AS \"holds:json\" FROM holds", "");
    json_t *holds = json_incref(json_object_get(row, "holds"));
    json_decref(row);
    return holds;
}

int store_holds_replace(struct store *store, const json_t *holds, struct nm_error *err)
{
    if (store_begin(store, STORE_WRITE, err) < 0)
        return -1;
    int status = sql_exec(store, err, "DELETE FROM holds", "");
    if (status >= 0)
        status = sql_exec(store, err, "INSERT INTO holds SELECT key, value FROM json_each(?)", "j", holds);
    return store_end(store, NM_MIN(status, 0), err);
}
