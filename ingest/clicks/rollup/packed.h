/* The binary form in which a rollup holds and spills a click. Each text is a size byte and then its
 * bytes. The body is all that follows the id.
 *
 *   text      the id, which is empty if there is none
 *   body:
 *   1 byte    the kind of event
 *   9 bytes   the time, big-endian: 5 of seconds and 4 of nanoseconds
 *   1 byte    1 if it is valid
 *   text × 3  ad, account and campaign
 *   text...   the dimensions
 *   text...   the configured measures, big-endian with no leading zero
 *   bytes     the reason, and then its size byte, so that it can be read from the end
 *   u64       the viewer; only if the rate rule is on, and only until that has been applied
 *
 * Of two copies of a click, the one whose body compares lower wins. So the earliest does, then an
 * invalid one, and the order of the input never matters. tools/flink's Click does the same.
 *
 * A report's row has all its measures, not just the configured ones, and an empty reason. A u64
 * follows it: the number of its file.
 *
 * A verdict has VERDICT_MARK, which is no kind of event, and its reason in place of a body. */
#pragma once

#include "ingest/clicks/click.h"
#include "ingest/clicks/rollup/spill.h"
#include "storage/base/checksum.h"

enum {
    PACKED_TIME_AT = 1,
    PACKED_TIME_BYTES = 9,
    PACKED_VALID_AT = PACKED_TIME_AT + PACKED_TIME_BYTES
};

enum { VERDICT_MARK = 0xFF };

/* A verdict must go where the copies of its click do. */
static inline unsigned partition_of_id(struct text id) { return checksum(id, 0) % MOST_PARTITIONS; }

/* These return the end of what they wrote. A valid click has an empty reason. */
char *pack_text(char *out, struct text text);
char *pack_click(char out[LONGEST_SPILLED], const struct click *click, struct text reason,
                 const struct click_format *format);
/* Copies a body with another reason, which is also put in the dimension unless that is -1. */
char *pack_with_reason(char out[LONGEST_SPILLED], struct text body, struct text reason,
                       int dimension);

static inline struct text unpack_text(struct text *in) {
    const struct text text = {in->data + 1, (uint8_t)in->data[0]};
    *in = text_after(*in, 1 + text.size);
    return text;
}

/* Takes the number off the end. */
static inline uint64_t unpack_last_u64(struct text *in) {
    in->size -= sizeof(uint64_t);
    return load_u64(in->data + in->size);
}

static inline uint64_t unpack_number(struct text bytes) {
    uint64_t number = 0;
    for (size_t i = 0; i < bytes.size; i++) number = number << 8 | (uint8_t)bytes.data[i];
    return number;
}

static inline const struct event_kind *body_kind(struct text body,
                                                 const struct click_format *format) {
    return &format->events.kinds[(uint8_t)body.data[0]];
}

static inline int64_t body_seconds(struct text body) {
    return (int64_t)unpack_number((struct text){body.data + PACKED_TIME_AT, 5});
}

/* From the ad on. */
static inline struct text body_texts(struct text body) {
    return text_after(body, PACKED_VALID_AT + 1);
}

/* For a body with no viewer. */
static inline struct text body_reason(struct text body) {
    const char *const end = body.data + body.size - 1;
    return text_between(end - (uint8_t)*end, end);
}

/* Takes the dimensions' values off `texts`. */
struct text unpack_values(struct text *texts, const struct schema *schema);
/* As event_amounts, for a body whose measures start at `measures`. */
bool unpack_amounts(struct text body, struct text measures, const struct click_format *format,
                    uint64_t amounts[MOST_MEASURES]);
/* The same, but it finds the measures. */
bool body_amounts(struct text body, const struct click_format *format,
                  uint64_t amounts[MOST_MEASURES]);
