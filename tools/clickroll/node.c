#include "tools/clickroll/node.h"

static bool choose_address(const struct node_options *options, struct address *address,
                           struct error *err) {
    if (!address_parse(options->address ? options->address : DEFAULT_ADDRESS, address, err))
        return error_wrap(err, "--listen");
    return options->without_auth || address_is_loopback(address) ||
           error_set(err, ERR_INVALID,
                     "%s is beyond loopback, where anyone could read and change the counts; pass "
                     "--no-auth if "
                     "something else guards the network",
                     options->address);
}

static bool open_store(struct node *node, const char *directory, struct error *err) {
    const struct store_options options = {fs_system(), directory, node->config.schema, node->config.retention};
    return store_open(&options, &node->store, err) &&
           config_check_filters(&node->config, store_schema(node->store), err) &&
           store_start_background(node->store, err);
}

static bool open_api(struct node *node, const struct address *address, struct error *err) {
    const struct config *config = &node->config;
    const struct service_options service = {node->store, config->filters.items,
                                            config->filters.count, config->limits,
                                            config->body_bytes};
    if (!service_start(&service, &node->service, err)) return false;
    const struct server_options server = {*address, config->body_bytes, service_handle,
                                          node->service};
    return server_open(&server, &node->server, err);
}

bool node_open(struct node *node, const struct node_options *options, struct error *err) {
    struct address address;
    return (kernels_choose(getenv("CLICKROLL_ISA"), err) || error_wrap(err, "CLICKROLL_ISA")) &&
           config_load(&node->config, options->config_path, err) &&
           choose_address(options, &address, err) && open_store(node, options->directory, err) &&
           open_api(node, &address, err);
}

void node_close(struct node *node) {
    service_stop(
        node->service); /* first, since a worker may still be handing a reply to the server */
    server_close(node->server);
    store_close(node->store);
    config_free(&node->config);
}
