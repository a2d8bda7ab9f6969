/* Asks a node how it reads rows, so that a command which counts clicks counts them alike. */
#pragma once

#include "storage/base/time/instant.h"
#include "tools/clickroll/client/client.h"
#include "tools/clickroll/node/config/config.h"

/* Takes from the node what `config` leaves open, and fails if they disagree on a dimension or a
 * measure. Only an admin token can ask for all of it, so with any other there must be a config
 * file. `topic_as_of` is left empty unless the node reads a topic. */
bool node_settle_config(struct client *client, struct config *config,
                        struct instant_text *topic_as_of, struct error *err);
