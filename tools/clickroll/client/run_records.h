/* A node's final runs, as GET /v1/runs lists them. */
#pragma once

#include "storage/base/interner.h"
#include "storage/snapshot/run.h"
#include "tools/clickroll/client/client.h"

struct run_record {
    const char *id;
    json_t *json;
    enum run_state state;
    struct span range;
    int64_t commit_order, committed_at; /* 0 while it is staged */
    struct text digest;                 /* empty if it has none */
    bool is_final, rows_gone;
};

/* Starts as {0}. */
struct run_records {
    LIST(struct run_record) list; /* in order of commit, the staged ones first */
    struct interner ids;          /* numbered as the list is */
    json_t *reply;
};

/* The caller calls run_records_free even after a failure. */
bool run_records_read(struct run_records *records, struct client *client, struct error *err);
void run_records_free(struct run_records *records);
/* NULL if there is none. */
struct run_record *run_records_find(const struct run_records *records, const char *id);
