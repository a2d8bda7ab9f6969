#include "http/api/render/dump_lines.h"

#include "http/api/reply.h"
#include "storage/base/time/instant.h"

enum {
    COPY_BYTES = 32,
    LONGEST_MEMBER = LONGEST_NAME + 6 * LONGEST_VALUE + 8,
    LONGEST_LINE = (MOST_FIELDS + 1 + MOST_MEASURES) * LONGEST_MEMBER + COPY_BYTES,
};

/* Ends the phrase in hand, and leaves room for a copy to read past it. */
static bool end_phrase(struct phrases *phrases, struct error *err) {
    buffer_reserve(&phrases->bytes, COPY_BYTES);
    return buffer_check(&phrases->bytes, err) &&
           list_push(&phrases->ends, phrases->bytes.size, err);
}

static bool restart(struct phrases *phrases, struct error *err) {
    phrases->bytes.size = phrases->ends.count = 0;
    return end_phrase(phrases, err);
}

static void begin_member(struct phrases *phrases, const char *name) {
    buffer_add_string(&phrases->bytes, ",\"");
    buffer_add_string(&phrases->bytes, name);
    buffer_add_string(&phrases->bytes, "\":");
}

static bool add_member(struct phrases *phrases, const char *name, struct text value,
                       struct error *err) {
    begin_member(phrases, name);
    json_write_text(&phrases->bytes, value.size ? value : (struct text){0});
    return end_phrase(phrases, err);
}

static bool enter_stretch(struct dump_lines *lines, const struct dump_rows *part,
                          struct error *err) {
    const struct schema *schema = lines->schema;
    bool ok = restart(&lines->starts, err) && restart(&lines->measure_leads, err);
    for (unsigned slot = 0; ok && slot < MOST_SLOTS; slot++)
        ok =
            add_member(&lines->starts, "start", text_of(instant_utc(part->starts[slot]).text), err);
    for (unsigned m = 0; ok && m < schema->measures.count; m++) {
        begin_member(&lines->measure_leads, schema->measures.items[m].name);
        ok = end_phrase(&lines->measure_leads, err);
    }
    for (unsigned d = 0; ok && d < schema->dimensions.count; d++) {
        ok = restart(&lines->values[d], err);
        for (size_t code = 0; ok && code < part->values[d].count; code++)
            ok = add_member(&lines->values[d], schema->dimensions.items[d].name,
                            part->values[d].items[code], err);
    }
    return ok;
}

static bool enter_ad(struct dump_lines *lines, struct ad_key key, struct error *err) {
    static const char *const leads[ID_KINDS] = {"{\"account\":", ",\"campaign\":", ",\"ad\":"};
    const uint32_t ordinals[ID_KINDS] = {key.account, key.campaign, key.ad};
    struct buffer *out = &lines->ids;
    out->size = 0;
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        const struct id id = catalog_id(lines->catalog, kind, ordinals[kind]);
        if (id_is_erased(id)) return erased_meanwhile(err);
        buffer_add_string(out, leads[kind]);
        json_write_id(out, id, false);
    }
    buffer_reserve(out, COPY_BYTES);
    return buffer_check(out, err);
}

/* A copy of fixed size is a few instructions; what it writes past the text is written over. */
static inline char *put(char *at, struct text text) {
    for (size_t done = 0; done < text.size; done += COPY_BYTES)
        memcpy(at + done, text.data + done, COPY_BYTES);
    return at + text.size;
}

static inline char *put_phrase(char *at, const struct phrases *phrases, uint32_t number) {
    const size_t *ends = phrases->ends.items + number;
    return put(at, (struct text){phrases->bytes.data + ends[0], ends[1] - ends[0]});
}

static char *put_line(const struct dump_lines *lines, const struct rows *rows, size_t i, char *at) {
    at = put_phrase(put(at, buffer_text(&lines->ids)), &lines->starts, rows->key[KEY_SLOT][i]);
    for (unsigned d = 0; d < rows->keys - KEY_DIMENSIONS; d++)
        at = put_phrase(at, &lines->values[d], rows->key[KEY_DIMENSIONS + d][i]);
    for (unsigned m = 0; m < rows->measures; m++)
        if (lines->measures >> m & 1)
            at = amount_to_digits(put_phrase(at, &lines->measure_leads, m), rows->measure[m][i],
                                  lines->schema->measures.items[m].decimals);
    return mempcpy(at, "}\n", 2);
}

bool dump_lines_write(struct dump_lines *lines, const struct dump_rows *part, struct buffer *out,
                      struct error *err) {
    const struct rows *rows = &part->rows;
    if (part->starts_stretch && !enter_stretch(lines, part, err)) return false;
    for (size_t i = 0; i < rows->count; i++) {
        const struct ad_key key = rows_ad_key(rows, i);
        if ((i == 0 || ad_key_compare(key, rows_ad_key(rows, i - 1)) != 0) &&
            !enter_ad(lines, key, err))
            return false;
        char *room = buffer_reserve(out, LONGEST_LINE);
        if (!room) return error_nomem(err);
        buffer_advance(out, put_line(lines, rows, i, room));
    }
    return true;
}

static void free_phrases(struct phrases *phrases) {
    buffer_free(&phrases->bytes);
    free(phrases->ends.items);
}

void dump_lines_free(struct dump_lines *lines) {
    free_phrases(&lines->starts);
    free_phrases(&lines->measure_leads);
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) free_phrases(&lines->values[d]);
    buffer_free(&lines->ids);
}
