/* A checkpoint says how far a source of rows has been read, such as a Kafka topic's offsets. It is
 * stored in the same commit as the rows, so after a crash the source goes on from exactly there.
 * The store knows only its name; the value means nothing to it.
 *
 * A set of checkpoints is held as it is stored: for each one, the name and then the value, each
 * after its varint size. */
#pragma once

#include "storage/base/buffer.h"

/* Format 1 had one checkpoint with no name, which is read under this one. */
#define KAFKA_CHECKPOINT "kafka"

struct checkpoint {
    struct text name; /* empty for none */
    struct text value;
};

/* Adds a checkpoint to `set`, in place of any with the same name. */
bool checkpoints_put(struct buffer *set, struct checkpoint checkpoint, struct error *err);
/* The same for each of another set. Fails with ERR_CORRUPT if that is malformed. */
bool checkpoints_put_all(struct buffer *set, struct text more, struct error *err);
/* The value is borrowed from `set`, and is empty if there is none. */
struct text checkpoints_find(struct text set, struct text name);
