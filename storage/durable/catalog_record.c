#include "storage/durable/catalog_record.h"

#include "storage/segment/format/column.h"

static void encode_ids(const struct catalog *catalog, enum id_kind kind, uint32_t first,
                       unsigned count, struct buffer *out) {
    struct id ids[BLOCK_VALUES];
    uint64_t sizes[BLOCK_VALUES] = {0}, numbers[BLOCK_VALUES] = {0}, smallest = INT64_MAX;
    char digits[U64_DIGITS];
    for (unsigned i = 0; i < count; i++) {
        ids[i] = catalog_id(catalog, kind, first + i);
        sizes[i] = id_is_number(ids[i]) ? 0 : id_text(ids[i], digits).size;
        if (!sizes[i]) smallest = min_u64(smallest, id_number(ids[i]));
    }
    for (unsigned i = 0; i < count; i++) numbers[i] = sizes[i] ? 0 : id_number(ids[i]) - smallest;
    column_encode_measure(out, sizes, count);
    buffer_add_varint(out, smallest);
    column_encode_measure(out, numbers, count);
    for (unsigned i = 0; i < count; i++)
        if (sizes[i]) buffer_add_text(out, id_text(ids[i], digits));
}

static void encode_placements(const struct catalog *catalog, uint32_t first, unsigned count,
                              struct buffer *out) {
    uint32_t ads[BLOCK_VALUES] = {0}, campaigns[BLOCK_VALUES] = {0};
    uint64_t accounts[BLOCK_VALUES] = {0}, owns[BLOCK_VALUES] = {0};
    for (unsigned i = 0; i < count; i++) {
        const struct placing placing = catalog_placing(catalog, first + i);
        ads[i] = placing.key.ad;
        campaigns[i] = placing.key.campaign;
        accounts[i] = placing.same_account ? 0 : (uint64_t)placing.key.account + 1;
        owns[i] = placing.owns;
    }
    column_encode_keys(out, ads, count);
    column_encode_keys(out, campaigns, count);
    column_encode_measure(out, accounts, count);
    column_encode_measure(out, owns, count);
}

void catalog_encode(const struct catalog *catalog, struct catalog_mark from, struct catalog_mark to,
                    struct buffer *out) {
    struct buffer body = {0};
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        buffer_add_varint(&body, from.ids[kind]);
        buffer_add_varint(&body, to.ids[kind] - from.ids[kind]);
        for (uint32_t first = from.ids[kind]; first < to.ids[kind]; first += BLOCK_VALUES)
            encode_ids(catalog, kind, first, min_u32(to.ids[kind] - first, BLOCK_VALUES), &body);
    }
    buffer_add_varint(&body, from.placements);
    buffer_add_varint(&body, to.placements - from.placements);
    for (uint32_t first = from.placements; first < to.placements; first += BLOCK_VALUES)
        encode_placements(catalog, first, min_u32(to.placements - first, BLOCK_VALUES), &body);
    buffer_add_varint(out, 0);
    buffer_add_sized(out, buffer_text(&body));
    out->failed |= body.failed;
    buffer_free(&body);
}

static bool broken(struct error *err) { return error_set(err, ERR_CORRUPT, "bad catalog entry"); }

static bool add_id(struct catalog *catalog, enum id_kind kind, struct id id, uint64_t expected,
                   struct error *err) {
    uint32_t ordinal;
    return catalog_intern(catalog, kind, id, &ordinal, err) && (ordinal == expected || broken(err));
}

static bool add_placing(struct catalog *catalog, struct placing placing, uint64_t number,
                        struct error *err) {
    const struct catalog_mark known = catalog_mark(catalog);
    struct ad_key key = placing.key;
    if (key.campaign >= known.ids[ID_CAMPAIGN] || key.ad >= known.ids[ID_AD]) return broken(err);
    if (placing.same_account) catalog_sole_account(catalog, key.campaign, &key.account);
    if (key.account >= known.ids[ID_ACCOUNT]) return broken(err);
    return number < known.placements || catalog_place(catalog, key, placing.owns, err);
}

static void take_column(struct cursor *in, unsigned count, uint64_t *out) {
    struct column column;
    struct limbs limbs;
    column_parse(&column, in, count);
    column_decode_limbs(in->failed ? &(struct column){0} : &column, &limbs);
    limbs_join(&limbs, count, out);
}

static bool decode_ids(struct catalog *catalog, enum id_kind kind, struct cursor *in,
                       uint64_t first, unsigned count, struct error *err) {
    uint64_t sizes[BLOCK_VALUES], numbers[BLOCK_VALUES];
    take_column(in, count, sizes);
    const uint64_t smallest = cursor_varint(in);
    take_column(in, count, numbers);
    struct arena texts = {0};
    bool ok = true;
    for (unsigned i = 0; ok && i < count; i++) {
        const struct text text = cursor_text(in, sizes[i]);
        struct id id = id_of_number(smallest + numbers[i]);
        ok = (!(in->failed || (text.size && text_fault(text, true))) || broken(err)) &&
             (!text.size || id_from_text(text, &texts, &id, err)) &&
             add_id(catalog, kind, id, first + i, err);
    }
    arena_free(&texts);
    return ok;
}

static bool decode_placements(struct catalog *catalog, struct cursor *in, uint64_t first,
                              unsigned count, struct error *err) {
    struct column ad_column, campaign_column;
    uint32_t ads[BLOCK_ROOM], campaigns[BLOCK_ROOM];
    uint64_t accounts[BLOCK_VALUES], owns[BLOCK_VALUES];
    column_parse(&ad_column, in, count);
    column_parse(&campaign_column, in, count);
    take_column(in, count, accounts);
    take_column(in, count, owns);
    if (in->failed) return broken(err);
    column_decode(&ad_column, ads);
    column_decode(&campaign_column, campaigns);
    for (unsigned i = 0; i < count; i++) {
        const struct placing placing = {
            .key = {.account = (uint32_t)(accounts[i] - 1), .campaign = campaigns[i], .ad = ads[i]},
            .same_account = !accounts[i],
            .owns = owns[i]};
        if (!add_placing(catalog, placing, first + i, err)) return false;
    }
    return true;
}

/* Reads the numbers [first, end) of a list of which `known` are in the catalog already. */
static bool take_range(struct cursor *in, uint32_t known, uint64_t *first, uint64_t *end,
                       struct error *err) {
    *first = cursor_bounded(in, known);
    *end = *first + cursor_bounded(in, UINT32_MAX);
    return !in->failed || broken(err);
}

static bool decode_columns(struct catalog *catalog, struct cursor *in, struct error *err) {
    uint64_t first, end;
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        if (!take_range(in, catalog_count(catalog, kind), &first, &end, err)) return false;
        for (; first < end; first += BLOCK_VALUES)
            if (!decode_ids(catalog, kind, in, first, (unsigned)min_u64(end - first, BLOCK_VALUES),
                            err))
                return false;
    }
    if (!take_range(in, catalog_mark(catalog).placements, &first, &end, err)) return false;
    for (; first < end; first += BLOCK_VALUES)
        if (!decode_placements(catalog, in, first, (unsigned)min_u64(end - first, BLOCK_VALUES),
                               err))
            return false;
    return !cursor_left(in) || broken(err);
}

static bool decode_format_1_ids(struct catalog *catalog, enum id_kind kind, struct cursor *in,
                                struct error *err) {
    uint64_t ordinal, end;
    struct arena texts = {0};
    bool ok = take_range(in, catalog_count(catalog, kind), &ordinal, &end, err);
    for (struct id id; ok && ordinal < end; ordinal++)
        ok = id_decode(in, &texts, &id, err) && add_id(catalog, kind, id, ordinal, err);
    arena_free(&texts);
    return ok;
}

static bool decode_format_1(struct catalog *catalog, struct cursor *in, struct error *err) {
    enum { SAME_ACCOUNT = 1, OWNS = 2, NEXT_AD = 4, FLAG_BITS = 3 };
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        if (!decode_format_1_ids(catalog, kind, in, err)) return false;
    uint64_t number, end;
    bool ok = take_range(in, catalog_mark(catalog).placements, &number, &end, err);
    for (struct placing placing = {0}; ok && number < end; number++) {
        const uint64_t first = cursor_varint(in);
        placing.key.campaign = (uint32_t)min_u64(first >> FLAG_BITS, UINT32_MAX);
        placing.same_account = first & SAME_ACCOUNT;
        placing.owns = first & OWNS;
        if (!placing.same_account) placing.key.account = cursor_bounded(in, UINT32_MAX);
        placing.key.ad = first & NEXT_AD ? placing.key.ad + 1 : cursor_bounded(in, UINT32_MAX);
        ok = in->failed ? broken(err) : add_placing(catalog, placing, number, err);
    }
    return ok;
}

bool catalog_decode(struct catalog *catalog, struct cursor *in, struct error *err) {
    if (cursor_left(in) && *in->at) return decode_format_1(catalog, in, err);
    cursor_u8(in);
    /* The copy has the bytes after it that a column's decoder may read. */
    const struct text body = cursor_sized(in);
    char *padded = allocate(body.size + PACKED_OVERREAD, 1, err);
    if (!padded) return false;
    if (body.size) memcpy(padded, body.data, body.size);
    struct cursor copy = cursor_over((struct text){padded, body.size});
    const bool ok = decode_columns(catalog, &copy, err);
    free(padded);
    return ok;
}
