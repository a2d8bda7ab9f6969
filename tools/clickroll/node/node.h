/* A running server: the store, the API over it, and the socket. A collector alone is a node with no
 * store. */
#pragma once

#include "http/api/service.h"
#include "tools/clickroll/node/node_clicks.h"

#define DEFAULT_DIRECTORY "clickroll-data"
#define DEFAULT_ADDRESS "127.0.0.1:8080"

/* A NULL address or config is the default. */
struct node_options {
    const char *directory, *address, *config_path;
    const char *brokers, *topic; /* in place of the config's */
    bool without_auth;
    bool only_collects;
};

struct node {
    struct config config;
    struct access access;

    struct pool *pool;
    struct store *store;
    bool holds_lock; /* on the directory, as a store otherwise would */
    int lock;
    struct node_clicks clicks;
    struct feed *feed;
    struct service *service;
    struct server *server;
};

/* `node` must be zeroed. The caller calls node_close even after a failure. */
bool node_open(struct node *node, const struct node_options *options, struct error *err);
/* Serves until SIGTERM or SIGINT. */
void node_run(struct node *node);
void node_close(struct node *node);
