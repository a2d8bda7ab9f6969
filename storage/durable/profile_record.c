#include "storage/durable/profile_record.h"

void profile_entry_encode(const struct profile_entry *entry, uint64_t *previous_key,
                          struct buffer *out) {
    buffer_add_varint(out, entry->key - *previous_key);
    buffer_add_sized(out, entry->bytes);
    buffer_add_sized(out, entry->folded_name);
    *previous_key = entry->key;
}

void profile_edits_encode(const struct profile_edits *edits, struct buffer *out) {
    uint64_t previous_key = 0;
    for (size_t i = 0; i < edits->list.count; i++)
        profile_entry_encode(&edits->list.items[i], &previous_key, out);
}

static bool is_sound(const struct profile_entry *entry, const struct catalog_mark *known) {
    const enum id_kind kind = profile_key_kind(entry->key);
    struct profile profile;
    return kind < ID_KINDS && profile_key_account(entry->key) < known->ids[ID_ACCOUNT] &&
           profile_key_ordinal(entry->key) < known->ids[kind] &&
           profile_decode(entry->bytes, &profile);
}

bool profile_edits_decode(struct profile_edits *edits, const struct catalog *catalog,
                          struct cursor *in, struct error *err) {
    const struct catalog_mark known = catalog_mark(catalog);
    struct text rest = cursor_text(in, cursor_left(in));
    if (rest.size && !text_copy(&edits->texts, &rest, err)) return false;
    struct profile_entry entry = {0};
    for (struct cursor copy = cursor_over(rest); cursor_left(&copy);) {
        entry.key += cursor_varint(&copy);
        entry.bytes = cursor_sized(&copy);
        entry.folded_name = cursor_sized(&copy);
        if (copy.failed || !is_sound(&entry, &known))
            return error_set(err, ERR_CORRUPT, "bad profile");
        if (!list_push(&edits->list, entry, err)) return false;
    }
    return true;
}
