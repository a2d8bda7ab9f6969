/* The binary form in which a rollup holds and spills a click. Each text is a size byte and then its
 * bytes. The body is all that follows the id.
 *
 *   text      the id, which is empty if there is none
 *   body:
 *   9 bytes   the time, big-endian: 5 of seconds and 4 of nanoseconds
 *   1 byte    1 if it is valid
 *   text × 3  ad, account and campaign
 *   text...   the dimensions
 *   text...   the configured measures, big-endian with no leading zero
 *
 * Of two copies of a click, the one whose body compares lower wins. So the earliest does, then an
 * invalid one, and the order of the input never matters. tools/flink's Click does the same.
 *
 * A verdict has VERDICT_MARK, which no time starts with, and its reason in place of a body. */
#pragma once

#include "ingest/clicks/click.h"
#include "ingest/clicks/spill.h"
#include "storage/base/checksum.h"

enum { PACKED_TIME_BYTES = 9, PACKED_VALID_AT = PACKED_TIME_BYTES };

enum { VERDICT_MARK = 0xFF };

/* A verdict must go where the copies of its click do. */
static inline unsigned partition_of_id(struct text id) { return checksum(id, 0) % MOST_PARTITIONS; }

/* Both return the end of what they wrote. */
char *pack_text(char *out, struct text text);
char *pack_click(char out[LONGEST_SPILLED], const struct click *click, const struct schema *schema);

static inline struct text unpack_text(struct text *in) {
    const struct text text = {in->data + 1, (uint8_t)in->data[0]};
    *in = text_after(*in, 1 + text.size);
    return text;
}

static inline uint64_t unpack_number(struct text bytes) {
    uint64_t number = 0;
    for (size_t i = 0; i < bytes.size; i++) number = number << 8 | (uint8_t)bytes.data[i];
    return number;
}

static inline int64_t body_seconds(struct text body) {
    return (int64_t)unpack_number((struct text){body.data, 5});
}

/* From the ad on. */
static inline struct text body_texts(struct text body) {
    return text_after(body, PACKED_VALID_AT + 1);
}

/* Takes the dimensions' values off `texts`. */
struct text unpack_values(struct text *texts, const struct schema *schema);
/* Takes the configured measures off `texts`, and gives what the click adds to each measure: 1 to
 * valid or to invalid, and its own values, but for the money of an invalid click. */
void unpack_measures(struct text *texts, bool is_valid, const struct schema *schema,
                     uint64_t added[MOST_MEASURES]);
/* The same for a whole body. Returns what follows the measures. */
struct text body_measures(struct text body, const struct schema *schema,
                          uint64_t added[MOST_MEASURES]);
