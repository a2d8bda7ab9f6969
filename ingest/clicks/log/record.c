#include "ingest/clicks/log/record.h"

#include "storage/base/time/calendar.h"
#include "storage/model/checkpoint.h"

enum {
    MINUTE_AT = 4,
    VIEWER_AT = 8,
    LINE_SIZE_AT = 16,
    ID_SIZE_AT = 20,
    EVENT_SIZE_AT = 21,
    HEADER_BYTES = 22
};

size_t entry_begin(struct buffer *out, const struct click_entry *entry) {
    const size_t begun = out->size;
    buffer_add_u32(out, (uint32_t)entry->arrival);
    buffer_add_u32(out, (uint32_t)(entry->minute / MINUTE_SECONDS));
    buffer_add_u64(out, entry->viewer);
    buffer_add_u32(out, 0);
    buffer_add_u8(out, (uint8_t)entry->id.size);
    buffer_add_u8(out, (uint8_t)entry->event.size);
    buffer_add_text(out, entry->id);
    buffer_add_text(out, entry->event);
    return begun;
}

void entry_end(struct buffer *out, size_t begun) {
    if (out->failed) return;
    char *header = out->data + begun;
    const uint32_t size = (uint32_t)(out->size - begun - HEADER_BYTES -
                                     (uint8_t)header[ID_SIZE_AT] - (uint8_t)header[EVENT_SIZE_AT]);
    memcpy(header + LINE_SIZE_AT, &size, sizeof size);
}

bool entry_next(struct text *record, struct click_entry *entry) {
    const char *header = record->data;
    if (record->size < HEADER_BYTES || !load_u32(header)) return false;
    const size_t id_size = (uint8_t)header[ID_SIZE_AT], event_size = (uint8_t)header[EVENT_SIZE_AT],
                 line_size = load_u32(header + LINE_SIZE_AT),
                 size = HEADER_BYTES + id_size + event_size + line_size;
    if (size > record->size) return false;
    *entry = (struct click_entry){.arrival = load_u32(header),
                                  .minute = (int64_t)load_u32(header + MINUTE_AT) * MINUTE_SECONDS,
                                  .viewer = load_u64(header + VIEWER_AT),
                                  .id = {header + HEADER_BYTES, id_size},
                                  .event = {header + HEADER_BYTES + id_size, event_size},
                                  .line = {header + size - line_size, line_size}};
    *record = text_after(*record, size);
    return true;
}

void trailer_write(struct buffer *out, struct trailer trailer) {
    buffer_add_u32(out, 0);
    buffer_add_varint(out, (uint64_t)trailer.held_at);
    buffer_add_sized(out, trailer.checkpoints);
}

struct trailer trailer_of(struct text record) {
    while (entry_next(&record, &(struct click_entry){0})) continue;
    struct cursor in = cursor_over(record);
    cursor_u32(&in);
    struct trailer trailer = {.held_at = (int64_t)cursor_varint(&in)};
    trailer.checkpoints = cursor_sized(&in);
    return in.failed ? (struct trailer){0} : trailer;
}

uint64_t trailer_serial(struct text checkpoints) {
    struct cursor in = cursor_over(checkpoints_find(checkpoints, TEXT(SERIAL_NAME)));
    return cursor_u64(&in);
}
