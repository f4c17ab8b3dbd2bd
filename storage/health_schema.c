#include "storage/evidence.h"

/* The two indexes on results let a verdict read only the few results that it rests on. */
const char store_health_schema[] =
    "CREATE INDEX results_by_outcome ON result_rows (series, status, measured_at) WHERE excluded IS NULL;"
    "CREATE INDEX results_by_uuid ON result_rows (series, uuid, measured_at) WHERE uuid IS NOT NULL;"
    "CREATE TABLE baselines (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE,"
    "  active INTEGER NOT NULL, document TEXT NOT NULL);"
    "CREATE TABLE pinned_series (device TEXT NOT NULL, benchmark TEXT NOT NULL, variant TEXT NOT NULL,"
    "  method INTEGER NOT NULL, PRIMARY KEY (device, benchmark, variant, method)) WITHOUT ROWID;"
    "CREATE TABLE acknowledgements (host TEXT NOT NULL, device TEXT NOT NULL, through INTEGER NOT NULL,"
    "  PRIMARY KEY (host, device)) WITHOUT ROWID;"
    "CREATE TABLE known_devices (host TEXT NOT NULL, saved INTEGER NOT NULL, id TEXT NOT NULL,"
    "  facts TEXT NOT NULL, first_seen_at INTEGER NOT NULL, replaced_at INTEGER,"
    "  state TEXT NOT NULL, PRIMARY KEY (host, saved, id)) WITHOUT ROWID;"
    "CREATE TABLE last_seen (id INTEGER PRIMARY KEY CHECK (id = 1), document TEXT NOT NULL);"
    "CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, at INTEGER NOT NULL, kind TEXT NOT NULL,"
    "  device TEXT, key TEXT NOT NULL, before TEXT, after TEXT, message TEXT);"
    "CREATE INDEX events_by_time ON events (at);";
