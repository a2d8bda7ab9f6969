#include "ingest/totals/collision.h"

#include "ingest/parse/body_rows.h"
#include "storage/base/checksum.h"
#include "storage/model/sort.h"

#include <stdio.h>

static uint64_t fingerprint_of(const struct other_field *other) {
    const bool has_value = other->cell.kind != CELL_NULL && other->cell.text.size;
    return has_value ? checksum(other->cell.text, checksum(other->name, 0)) : 0;
}

uint64_t ignored_fingerprint(const struct recorder *recorder) {
    uint64_t fingerprint = recorder->key_fingerprint;
    for (size_t i = 0; i < recorder->others.count; i++)
        fingerprint += fingerprint_of(&recorder->others.items[i]);
    return fingerprint;
}

/* Until the batch is stored, a row's ids are in `ids`, and these columns are empty. */
static bool is_id_column(unsigned k) { return k >= KEY_ACCOUNT && k <= KEY_AD; }

static uint64_t hash_key(const struct batch *batch, size_t row) {
    uint64_t hash = id_hash(batch->ids.items[row].ids[ID_AD]);
    for (unsigned k = 0; k < batch->rows.keys; k++)
        if (!is_id_column(k))
            hash = (hash + batch->rows.key[k][row]) * UINT64_C(0x9e3779b97f4a7c15);
    return mix_bits(hash);
}

static bool have_one_key(const struct batch *batch, size_t a, size_t b) {
    for (unsigned k = 0; k < batch->rows.keys; k++)
        if (!is_id_column(k) && batch->rows.key[k][a] != batch->rows.key[k][b]) return false;
    return id_equal(batch->ids.items[a].ids[ID_AD], batch->ids.items[b].ids[ID_AD]);
}

static bool add_suspect(const struct batch *batch, uint32_t first, uint32_t row,
                        struct rows *suspects, struct error *err) {
    if (!rows_reserve(suspects, 1, err)) return false;
    const size_t i = suspects->count++;
    suspects->key[0][i] = first;
    suspects->key[1][i] = (uint32_t)(batch_ignored_fingerprint(batch, row) >> 32);
    suspects->key[2][i] = (uint32_t)batch_ignored_fingerprint(batch, row);
    for (unsigned m = 0; m < suspects->measures; m++)
        suspects->measure[m][i] = batch->rows.measure[m][row];
    return true;
}

/* Lists the rows whose key comes more than once, by that key's first row and their fingerprint.
 * `pair` gets the first two that differ. */
static bool list_suspects(const struct batch *batch, struct rows *suspects, uint32_t pair[2],
                          struct error *err) {
    const size_t mask = ((size_t)2 << bit_width(batch->rows.count)) - 1;
    uint32_t *slots = allocate(mask + 1, sizeof *slots, err); /* a row + 1, or 0 */
    bool ok = slots != NULL;
    for (uint32_t row = 0; ok && row < batch->rows.count; row++) {
        size_t slot = hash_key(batch, row) & mask;
        while (slots[slot] && !have_one_key(batch, slots[slot] - 1, row)) slot = (slot + 1) & mask;
        if (!slots[slot]) {
            slots[slot] = row + 1;
            continue;
        }
        const uint32_t first = slots[slot] - 1;
        if (!pair[1] &&
            batch_ignored_fingerprint(batch, first) != batch_ignored_fingerprint(batch, row))
            pair[0] = first, pair[1] = row;
        ok = add_suspect(batch, first, first, suspects, err) &&
             add_suspect(batch, first, row, suspects, err);
    }
    free(slots);
    return ok;
}

/* The suspects are sorted, with one row for each key and fingerprint. All but a key's largest are
 * lost.
 */
static uint64_t sum_lost(const struct rows *suspects, unsigned measure) {
    uint64_t lost = 0, largest = 0;
    for (size_t i = 0; i < suspects->count; i++) {
        if (i && suspects->key[0][i] != suspects->key[0][i - 1]) largest = 0;
        lost = sum_add(lost, min_u64(largest, suspects->measure[measure][i]));
        largest = max_u64(largest, suspects->measure[measure][i]);
    }
    return lost;
}

/* The two rows' other fields. A name's fingerprints cancel out if it has one value in both. */
struct comparison {
    struct interner names;
    LIST(uint64_t) fingerprints;
};

static bool compare_record(struct recorder *recorder, const struct record *record,
                           struct row_source source, struct error *err) {
    (void)record, (void)source;
    struct comparison *comparison = recorder->context;
    for (size_t i = 0; i < recorder->others.count; i++) {
        uint32_t number;
        if (!interner_add(&comparison->names, recorder->others.items[i].name, &number, err) ||
            (number == comparison->fingerprints.count &&
             !list_push(&comparison->fingerprints, 0, err)))
            return false;
        comparison->fingerprints.items[number] ^= fingerprint_of(&recorder->others.items[i]);
    }
    return true;
}

static bool name_field(const struct recorder *recorder, const uint32_t pair[2],
                       struct collision *out, struct error *err) {
    struct buffer body = {0};
    buffer_add_text(&body, recorder->header);
    for (int i = 0; i < 2; i++) {
        const struct row_source source = recorder->batch->sources.items[pair[i]];
        out->lines[i] = source.line;
        buffer_add(&body, source.text, source.size);
        buffer_add_char(&body, '\n');
    }
    /* If no field of the two rows differs, then their Kafka messages' keys do. */
    snprintf(out->field, sizeof out->field, "the message's key");
    struct comparison comparison = {0};
    struct batch rejects;
    struct recorder again;
    batch_init(&rejects, recorder->rules->schema, TIER_MINUTE);
    recorder_init(&again, recorder->rules, &rejects, recorder->now, compare_record);
    again.context = &comparison;
    again.keeps_others = true;
    const bool ok = buffer_check(&body, err) && body_read(&again, buffer_text(&body), NULL, err);
    for (size_t i = comparison.fingerprints.count; i-- > 0;)
        if (comparison.fingerprints.items[i])
            snprintf(out->field, sizeof out->field, "%.*s",
                     TEXT_SHOWN(comparison.names.texts.items[i]));
    recorder_free(&again);
    batch_free(&rejects);
    interner_free(&comparison.names);
    free(comparison.fingerprints.items);
    buffer_free(&body);
    return ok;
}

static bool have_one_fingerprint(const struct batch *batch) {
    for (size_t row = 1; batch->ignored_fingerprints.count && row < batch->rows.count; row++)
        if (batch_ignored_fingerprint(batch, row) != batch_ignored_fingerprint(batch, 0))
            return false;
    return true;
}

bool collision_find(const struct recorder *recorder, struct collision *out, struct error *err) {
    const struct batch *batch = recorder->batch;
    *out = (struct collision){0};
    if (have_one_fingerprint(batch)) return true;
    struct rows suspects = {.keys = 3, .measures = batch->rows.measures};
    struct sorter sorter = {0};
    uint32_t pair[2] = {0};
    const bool ok = list_suspects(batch, &suspects, pair, err) &&
                    (!pair[1] || sort_rows(&sorter, &suspects, COMBINE_LARGEST, err));
    for (unsigned m = 0; ok && pair[1] && !out->is_found && m < suspects.measures; m++) {
        out->measure = m;
        out->at_stake = sum_lost(&suspects, m);
        out->is_found = out->at_stake > 0;
    }
    sorter_free(&sorter);
    rows_free(&suspects);
    return ok && (!out->is_found || name_field(recorder, pair, out, err));
}
