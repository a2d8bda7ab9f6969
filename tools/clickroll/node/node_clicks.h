/* A node's parts for raw clicks, wired together as its config says. */
#pragma once

#include "http/auth/link.h"
#include "http/clicks/click_parts.h"
#include "tools/clickroll/node/config/config.h"

/* Starts as {0}, and must not move. */
struct node_clicks {
    struct link_keys link_keys;
    struct click_format format;
    struct collector collector;
    struct click_sink sink;
    struct click_parts parts;
};

bool node_clicks_load_secrets(struct node_clicks *clicks, const struct config *config,
                              struct error *err);
/* `store` is NULL for a collector alone. The caller calls the two below even after a failure. */
bool node_clicks_open(struct node_clicks *clicks, const struct config *config,
                      const char *directory, struct store *store, struct pool *pool,
                      struct error *err);
/* Ends the background work, after store_cancel_jobs. The pool may then be stopped. */
void node_clicks_stop(struct node_clicks *clicks);
void node_clicks_close(struct node_clicks *clicks);
