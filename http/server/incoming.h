/* Collects one request from a connection's bytes. Its framing says how far it has come: it wants
 * more, is complete, or is refused. */
#pragma once

#include "http/server/framing.h"
#include "http/server/head.h"
#include "http/server/pieces.h"

/* Set `framing.body_limit`; the rest starts zeroed. */
struct incoming {
    struct framing framing;
    struct head head;
    struct pieces body;
    bool awaits_continue; /* the client may be waiting for "100 Continue" before its body */
};

/* Takes the request's bytes off `bytes`, and leaves any that follow it. If the body is announced as
 * no more than `spare_bytes`, it gets all its memory at once, and needn't be copied later. */
void incoming_take(struct incoming *incoming, struct text *bytes, size_t spare_bytes);
/* Where the next bytes may be read straight into the body, or NULL if they must go through
 * incoming_take. Sets `size` to how many may. */
char *incoming_room(struct incoming *incoming, size_t *size);
/* Says how much of that room was filled. */
void incoming_advance(struct incoming *incoming, size_t size);
/* Roughly the memory that the request takes so far. */
size_t incoming_held_bytes(const struct incoming *incoming);
/* Frees the request, and is ready for the next. */
void incoming_reset(struct incoming *incoming);
