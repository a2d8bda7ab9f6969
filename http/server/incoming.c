#include "http/server/incoming.h"

#include "storage/base/numbers.h"

/* Less than this is better read together with the chunks that follow it (bench: ingest). */
enum { SHORTEST_DIRECT_READ_BYTES = 16 << 10 };

static void refuse_for_memory(struct incoming *incoming) {
    incoming->framing.state = FRAMING_REFUSED;
    incoming->framing.refusal = busy_refusal;
}

static void end_head(struct incoming *incoming, size_t spare_bytes) {
    struct framing *framing = &incoming->framing;
    struct error err;
    if (!head_parse(&incoming->head, &err)) {
        if (err.code == ERR_NOMEM)
            refuse_for_memory(incoming);
        else
            framing_refuse_head(framing, err.message);
    } else if (framing_wants_more(framing)) {
        incoming->awaits_continue =
            !incoming->head.is_http_1_0 && head_find(&incoming->head, "Expect");
        if (framing->state == FRAMING_BODY && framing->data_left <= spare_bytes)
            pieces_extend(&incoming->body, framing->data_left);
    }
}

static size_t take_head(struct incoming *incoming, struct text bytes, size_t spare_bytes) {
    struct framing *framing = &incoming->framing;
    struct buffer *head = &incoming->head.bytes;
    /* Some clients send a line end after a body. */
    if (!head->size && (bytes.data[0] == '\r' || bytes.data[0] == '\n')) return 1;
    size_t taken = 0;
    while (taken < bytes.size && framing->state == FRAMING_HEADERS)
        taken += framing_scan_line(framing, text_after(bytes, taken));
    buffer_add(head, bytes.data, taken);
    if (framing->state != FRAMING_HEADERS && framing->state != FRAMING_REFUSED)
        end_head(incoming, spare_bytes);
    return taken;
}

static size_t take_data(struct incoming *incoming, struct text bytes) {
    size_t size;
    char *room =
        pieces_room(&incoming->body, min_u64(bytes.size, incoming->framing.data_left), &size);
    if (!room) {
        refuse_for_memory(incoming);
        return 0;
    }
    memcpy(room, bytes.data, size);
    incoming_advance(incoming, size);
    return size;
}

/* Returns how many of `bytes` it took. */
static size_t take_some(struct incoming *incoming, struct text bytes, size_t spare_bytes) {
    if (incoming->framing.state == FRAMING_HEADERS) return take_head(incoming, bytes, spare_bytes);
    incoming->awaits_continue = false;
    return framing_wants_data(&incoming->framing) ? take_data(incoming, bytes)
                                                  : framing_scan_line(&incoming->framing, bytes);
}

void incoming_take(struct incoming *incoming, struct text *bytes, size_t spare_bytes) {
    while (bytes->size && framing_wants_more(&incoming->framing))
        *bytes = text_after(*bytes, take_some(incoming, *bytes, spare_bytes));
}

char *incoming_room(struct incoming *incoming, size_t *size) {
    const struct framing *framing = &incoming->framing;
    return framing_wants_data(framing) && framing->data_left >= SHORTEST_DIRECT_READ_BYTES
               ? pieces_room(&incoming->body, framing->data_left, size)
               : NULL;
}

void incoming_advance(struct incoming *incoming, size_t size) {
    pieces_advance(&incoming->body, size);
    framing_count_data(&incoming->framing, size);
}

/* A header counts as it will once it is parsed, in a list that may be half empty. */
size_t incoming_held_bytes(const struct incoming *incoming) {
    return incoming->head.bytes.capacity +
           incoming->framing.header_lines * 2 * sizeof(struct header) + incoming->body.capacity;
}

void incoming_reset(struct incoming *incoming) {
    head_free(&incoming->head);
    pieces_free(&incoming->body);
    *incoming = (struct incoming){.framing.body_limit = incoming->framing.body_limit};
}
