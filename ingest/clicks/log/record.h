/* One record of the click log: any number of entries, and then perhaps a trailer.
 *
 *   entry    u32 arrival in seconds, u32 the click's own minute, u64 viewer, u32 size of the line,
 *            u8 size of the id, u8 size of the event; then the id, the event and the line
 *   trailer  u32 0, varint `held_at`, and the checkpoints after their varint size
 *
 * An entry repeats all that de-duplication, the rate rule, the archive and a topic need, so that
 * only counting has to parse its line. A record of zeros, as a repair leaves, has no entries. */
#pragma once

#include "storage/base/buffer.h"

struct click_entry {
    int64_t arrival, minute; /* both in seconds */
    uint64_t viewer;         /* 0 if the rate rule doesn't apply to it */
    struct text id, event;
    struct text line; /* see line.h */
};

/* Writes all but the line, which the caller appends. It then passes the result to entry_end. */
size_t entry_begin(struct buffer *out, const struct click_entry *entry);
void entry_end(struct buffer *out, size_t begun);
/* Takes an entry off `record`. False if there is none left. */
bool entry_next(struct text *record, struct click_entry *entry);

/* What follows the clicks that came from a topic. */
struct trailer {
    /* Later records may have clicks that arrived this early. It is 0 if there is no trailer. */
    int64_t held_at;
    struct text checkpoints; /* of every topic; see storage/model/checkpoint.h */
};

void trailer_write(struct buffer *out, struct trailer trailer);
/* `record` may still have entries. */
struct trailer trailer_of(struct text record);

/* Among the checkpoints, under a name that no topic can have, is a u64 that rises with each record.
 * It tells the later of two sets, after a repair has taken records out of the log. */
#define SERIAL_NAME "#"
/* 0 if there is none. */
uint64_t trailer_serial(struct text checkpoints);
