#include "storage/durable/catalog_record.h"

#include "storage/segment/format/column.h"

enum { PREFETCH_ADS = 32 };

/* The list of one kind of id, on its way to or from bytes. The ordinals [next, end) are to come. */
struct id_list {
    enum id_kind kind;
    const struct renamings *renamings; /* may be NULL */
    uint64_t next, end;
    uint64_t previous;     /* the last number */
    unsigned taken, count; /* of the columns in hand */
    uint64_t sizes[BLOCK_VALUES], steps[BLOCK_VALUES];
};

static struct id id_to_store(const struct catalog *catalog, const struct id_list *list,
                             uint32_t ordinal) {
    const size_t count = list->renamings ? list->renamings->lists[list->kind].count : 0;
    const struct id_renaming *renaming =
        count ? bsearch(&(uint64_t){ordinal}, list->renamings->lists[list->kind].items, count,
                        sizeof *renaming, compare_u64_at)
              : NULL;
    return renaming ? renaming->id : catalog_id(catalog, list->kind, ordinal);
}

/* The id of an earlier ad of the key's campaign, if its ad is to be a step from that. */
static struct id sibling_of(const struct catalog *catalog, const struct id_list *ads,
                            struct ad_key key) {
    const uint32_t first_ad = key.campaign ? catalog_first_ad(catalog, key.campaign) : 0;
    return id_to_store(catalog, ads, first_ad < key.ad ? first_ad : 0);
}

/* The number that the next id is stored as a step from. `key` is the placement that is about to
 * need the ad, or {0}. */
static uint64_t step_origin(const struct catalog *catalog, const struct id_list *list,
                            struct ad_key key) {
    const struct id sibling =
        key.ad == list->next ? sibling_of(catalog, list, key) : (struct id){0};
    return id_is_number(sibling) ? id_number(sibling) : list->previous;
}

static uint64_t take_step(uint64_t origin, uint64_t step) {
    return origin + (step >> 1 ^ -(step & 1));
}

static void end_columns(const struct catalog *catalog, struct id_list *list, struct buffer *out) {
    column_encode_measure(out, list->sizes, list->count);
    column_encode_measure(out, list->steps, list->count);
    char digits[U64_DIGITS];
    const uint32_t first = (uint32_t)list->next - list->count;
    for (unsigned i = 0; i < list->count; i++)
        if (list->sizes[i])
            buffer_add_text(out, id_text(id_to_store(catalog, list, first + i), digits));
    list->count = 0;
}

/* Encodes the list's ids below the ordinal `end`. */
static void encode_ids(const struct catalog *catalog, struct id_list *list, uint64_t end,
                       struct ad_key key, struct buffer *out) {
    while (list->next < end) {
        const struct id id = id_to_store(catalog, list, (uint32_t)list->next);
        char digits[U64_DIGITS];
        const uint64_t step =
            id_is_number(id) ? id_number(id) - step_origin(catalog, list, key) : 0;
        if (id_is_number(id)) list->previous = id_number(id);
        list->sizes[list->count] = id_is_number(id) ? 0 : id_text(id, digits).size;
        list->steps[list->count++] = step << 1 ^ -(step >> 63);
        if (++list->next == list->end || list->count == BLOCK_VALUES)
            end_columns(catalog, list, out);
    }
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

static void encode_id_list(const struct catalog *catalog, const struct renamings *renamings,
                           enum id_kind kind, struct catalog_mark from, struct catalog_mark to,
                           struct buffer *out) {
    struct id_list list = {
        .kind = kind, .renamings = renamings, .next = from.ids[kind], .end = to.ids[kind]};
    struct buffer ids = {0};
    for (uint32_t number = from.placements; kind == ID_AD && number < to.placements; number++) {
        const struct ad_key key = catalog_placing(catalog, number).key;
        encode_ids(catalog, &list, (uint64_t)key.ad + 1, key, &ids);
    }
    encode_ids(catalog, &list, list.end, (struct ad_key){0}, &ids);
    buffer_add_varint(out, from.ids[kind]);
    buffer_add_varint(out, to.ids[kind] - from.ids[kind]);
    buffer_add_sized(out, buffer_text(&ids));
    out->failed |= ids.failed;
    buffer_free(&ids);
}

static void encode(const struct catalog *catalog, const struct renamings *renamings,
                   struct catalog_mark from, struct catalog_mark to, struct buffer *out) {
    struct buffer body = {0};
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        encode_id_list(catalog, renamings, kind, from, to, &body);
    buffer_add_varint(&body, from.placements);
    buffer_add_varint(&body, to.placements - from.placements);
    for (uint32_t first = from.placements; first < to.placements; first += BLOCK_VALUES)
        encode_placements(catalog, first, min_u32(to.placements - first, BLOCK_VALUES), &body);
    buffer_add_varint(out, 0);
    buffer_add_sized(out, buffer_text(&body));
    out->failed |= body.failed;
    buffer_free(&body);
}

void catalog_encode(const struct catalog *catalog, struct catalog_mark from, struct catalog_mark to,
                    struct buffer *out) {
    encode(catalog, NULL, from, to, out);
}

void catalog_encode_erased(const struct catalog *catalog, const struct renamings *renamings,
                           struct buffer *out) {
    encode(catalog, renamings, CATALOG_EMPTY, catalog_mark(catalog), out);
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

struct id_reader {
    struct id_list list;
    struct cursor in;
};

static bool decode_id(struct catalog *catalog, struct id_reader *reader, struct ad_key key,
                      struct error *err) {
    struct id_list *list = &reader->list;
    if (list->taken == list->count) {
        list->taken = 0;
        list->count = (unsigned)min_u64(list->end - list->next, BLOCK_VALUES);
        take_column(&reader->in, list->count, list->sizes);
        take_column(&reader->in, list->count, list->steps);
    }
    const uint64_t step = list->steps[list->taken];
    const struct text text = cursor_text(&reader->in, list->sizes[list->taken++]);
    if (reader->in.failed || (text.size && !is_pseudonym(text) && text_fault(text, true)))
        return broken(err);
    if (!text.size) {
        list->previous = take_step(step_origin(catalog, list, key), step);
        return add_id(catalog, list->kind, id_of_number(list->previous), list->next++, err);
    }
    struct arena room = {0};
    struct id id;
    const bool ok =
        id_from_text(text, &room, &id, err) && add_id(catalog, list->kind, id, list->next++, err);
    arena_free(&room);
    return ok;
}

/* Decodes the list's ids below the ordinal `end`. */
static bool decode_ids(struct catalog *catalog, struct id_reader *reader, uint64_t end,
                       struct ad_key key, struct error *err) {
    if (end > reader->list.end || key.campaign >= catalog_count(catalog, ID_CAMPAIGN))
        return broken(err);
    while (reader->list.next < end)
        if (!decode_id(catalog, reader, key, err)) return false;
    return true;
}

static bool decode_last_ids(struct catalog *catalog, struct id_reader *reader, struct error *err) {
    return decode_ids(catalog, reader, reader->list.end, (struct ad_key){0}, err) &&
           (!cursor_left(&reader->in) || broken(err));
}

/* Adding an id is a cache miss, so the ids of a few placements are guessed first, and their misses
 * overlap (bench: start-up). */
static void prefetch_ads(const struct catalog *catalog, const struct id_list *list,
                         const uint32_t *ads, const uint32_t *campaigns, unsigned count) {
    struct row_ids guesses[PREFETCH_ADS] = {0};
    for (unsigned i = 0; i < count; i++) {
        const uint64_t place = list->taken + (ads[i] - list->next);
        if (place >= list->count || campaigns[i] >= catalog_count(catalog, ID_CAMPAIGN)) continue;
        const struct id sibling =
            sibling_of(catalog, list, (struct ad_key){.campaign = campaigns[i], .ad = ads[i]});
        guesses[i].ids[ID_AD] = id_of_number(take_step(id_number(sibling), list->steps[place]));
    }
    for (unsigned i = 0; i < count; i++) catalog_prefetch(catalog, &guesses[i]);
}

static bool decode_placements(struct catalog *catalog, struct id_reader *new_ads, struct cursor *in,
                              uint64_t first, unsigned count, struct error *err) {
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
        if (i % PREFETCH_ADS == 1) /* by then, the first has brought the next columns in */
            prefetch_ads(catalog, &new_ads->list, ads + i, campaigns + i,
                         min_u32(count - i, PREFETCH_ADS));
        const struct placing placing = {
            .key = {.account = (uint32_t)(accounts[i] - 1), .campaign = campaigns[i], .ad = ads[i]},
            .same_account = !accounts[i],
            .owns = owns[i]};
        if (!decode_ids(catalog, new_ads, (uint64_t)ads[i] + 1, placing.key, err) ||
            !add_placing(catalog, placing, first + i, err))
            return false;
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
    struct id_reader reader;
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        reader.list = (struct id_list){.kind = kind};
        if (!take_range(in, catalog_count(catalog, kind), &reader.list.next, &reader.list.end, err))
            return false;
        reader.in = cursor_over(cursor_sized(in));
        if (kind != ID_AD && !decode_last_ids(catalog, &reader, err)) return false;
    }
    /* The reader is left with the ads. An ad's id may be a step from one that an earlier placement
     * names, so they are read in turn with the placements. */
    uint64_t first, end;
    if (!take_range(in, catalog_mark(catalog).placements, &first, &end, err)) return false;
    for (; first < end; first += BLOCK_VALUES)
        if (!decode_placements(catalog, &reader, in, first,
                               (unsigned)min_u64(end - first, BLOCK_VALUES), err))
            return false;
    return decode_last_ids(catalog, &reader, err) && (!cursor_left(in) || broken(err));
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
