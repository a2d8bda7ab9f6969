/* A request's body while it arrives. It grows by pieces, since copying a large buffer into a larger
 * one would hold up the event loop. */
#pragma once

#include "storage/base/buffer.h"

/* Starts as {0}. */
struct pieces {
    LIST(struct buffer) list;
    size_t size, capacity;
};

/* Adds an empty piece. False if there is no memory. */
bool pieces_extend(struct pieces *pieces, size_t capacity);
/* Room at the end for the next bytes, of which at most `most` are to come. Sets `size` to how many
 * fit. NULL if there is no memory. */
char *pieces_room(struct pieces *pieces, size_t most, size_t *size);
/* Says how much of that room was filled. */
void pieces_advance(struct pieces *pieces, size_t size);
/* Makes one piece of them all, which may take a while. */
bool pieces_join(struct pieces *pieces, struct text *whole, struct error *err);
void pieces_free(struct pieces *pieces);
