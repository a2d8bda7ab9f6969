#include "http/server/pieces.h"

#include "storage/base/numbers.h"

enum { SMALLEST_PIECE_BYTES = 4096, LARGEST_PIECE_BYTES = 1 << 20 };

static struct buffer *last_piece(const struct pieces *pieces) {
    return &pieces->list.items[pieces->list.count - 1];
}

bool pieces_extend(struct pieces *pieces, size_t capacity) {
    struct error ignored;
    const struct buffer piece = {.data = allocate_raw(capacity, 1, &ignored), .capacity = capacity};
    if (!piece.data || !list_push(&pieces->list, piece, &ignored)) {
        free(piece.data);
        return false;
    }
    pieces->capacity += capacity;
    return true;
}

char *pieces_room(struct pieces *pieces, size_t most, size_t *size) {
    const size_t usual = min_u64(max_u64(pieces->size, SMALLEST_PIECE_BYTES), LARGEST_PIECE_BYTES);
    if (pieces->size == pieces->capacity && !pieces_extend(pieces, usual)) return NULL;
    *size = min_u64(most, pieces->capacity - pieces->size);
    return last_piece(pieces)->data + last_piece(pieces)->size;
}

void pieces_advance(struct pieces *pieces, size_t size) {
    last_piece(pieces)->size += size;
    pieces->size += size;
}

bool pieces_join(struct pieces *pieces, struct text *whole, struct error *err) {
    if (pieces->list.count > 1) {
        struct pieces joined = {0};
        if (!pieces_extend(&joined, pieces->size)) {
            pieces_free(&joined);
            return error_nomem(err);
        }
        for (size_t i = 0; i < pieces->list.count; i++) {
            struct buffer *piece = &pieces->list.items[i];
            memcpy(last_piece(&joined)->data + joined.size, piece->data, piece->size);
            pieces_advance(&joined, piece->size);
            buffer_free(piece);
        }
        pieces_free(pieces);
        *pieces = joined;
    }
    *whole = pieces->size ? buffer_text(last_piece(pieces)) : TEXT("");
    return true;
}

void pieces_free(struct pieces *pieces) {
    for (size_t i = 0; i < pieces->list.count; i++) buffer_free(&pieces->list.items[i]);
    free(pieces->list.items);
    *pieces = (struct pieces){0};
}
