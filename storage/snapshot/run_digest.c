#include "storage/snapshot/run_digest.h"

#include "storage/base/checksum.h"
#include "storage/segment/reader.h"

struct summing {
    const struct schema *schema;
    const struct catalog *catalog;
    struct run_summary *summary;
    const struct segment_info *info;
    uint64_t *value_hashes[MOST_DIMENSIONS]; /* by code; 0 for the unknown value */
};

static uint64_t name_hash(const struct column_def *def) { return checksum(text_of(def->name), 0); }

/* So that a figure counts alike whatever the decimals of its measure. */
static uint64_t scale_of(const struct column_def *def) {
    return power_of_ten(MOST_DECIMALS - def->decimals);
}

static bool hash_values(struct summing *summing, const struct open_segment *opened, unsigned d,
                        struct error *err) {
    const struct dictionary *dictionary = &opened->dictionaries[d];
    const uint64_t seed = name_hash(&summing->schema->dimensions.items[d]);
    if (!reallocate(&summing->value_hashes[d], dictionary->count + 1, sizeof(uint64_t), err))
        return false;
    for (uint32_t code = 0; code < dictionary->count; code++) {
        struct text value;
        if (!dictionary_value(dictionary, code, &value, err)) return false;
        summing->value_hashes[d][code] = value.size ? checksum(value, seed) : 0;
    }
    return true;
}

static uint64_t hash_ids(const struct catalog *catalog, struct ad_key key) {
    const uint32_t ordinals[ID_KINDS] = {key.account, key.campaign, key.ad};
    uint64_t hash = 0;
    char digits[U64_DIGITS];
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        hash = checksum(id_text(catalog_id(catalog, kind, ordinals[kind]), digits), hash);
    return hash;
}

static void add_block(struct summing *summing, const struct rows *rows) {
    uint64_t hashes[BLOCK_VALUES], ids = 0;
    for (size_t i = 0; i < rows->count; i++) {
        if (i == 0 || rows->key[KEY_AD][i] != rows->key[KEY_AD][i - 1])
            ids = hash_ids(summing->catalog, rows_ad_key(rows, i));
        const int64_t start =
            window_start(summing->info->tier, summing->info->partition, rows->key[KEY_SLOT][i]);
        uint64_t hash = mix_bits(ids + (uint64_t)start);
        for (unsigned d = 0; d < rows->keys - KEY_DIMENSIONS; d++)
            hash += summing->value_hashes[d][rows->key[KEY_DIMENSIONS + d][i]];
        hashes[i] = mix_bits(hash);
    }
    struct run_summary *summary = summing->summary;
    for (unsigned m = 0; m < rows->measures; m++) {
        const struct column_def *def = &summing->schema->measures.items[m];
        const uint64_t name = name_hash(def), scale = scale_of(def);
        for (size_t i = 0; i < rows->count; i++) {
            summary->digest += (mix_bits(hashes[i] + name) | 1) * rows->measure[m][i] * scale;
            summary->totals[m] = sum_add(summary->totals[m], rows->measure[m][i]);
        }
    }
}

static bool add_segment(struct summing *summing, struct segment *segment, const struct jobs *jobs,
                        struct error *err) {
    struct reader reader = {0};
    struct rows rows = rows_for(summing->schema);
    summing->info = &segment->info;
    bool ok = reader_open(&reader, segment, err);
    for (unsigned d = 0; ok && d < summing->schema->dimensions.count; d++)
        ok = hash_values(summing, reader.opened, d, err);
    for (; ok && !reader_done(&reader); rows.count = 0) {
        ok = jobs_check(jobs, err) && reader_next(&reader, &rows, err);
        if (ok) add_block(summing, &rows);
    }
    rows_free(&rows);
    reader_close(&reader);
    return ok;
}

static uint64_t hash_words(const uint64_t *words, size_t count, uint64_t seed) {
    return checksum((struct text){(const char *)words, count * sizeof *words}, seed);
}

bool run_summarise(const struct run *run, const struct schema *schema,
                   const struct catalog *catalog, const struct jobs *jobs, struct run_summary *out,
                   struct error *err) {
    const struct run_spec *spec = &run->spec;
    const struct level *level = run_rows(run);
    struct summing summing = {.schema = schema, .catalog = catalog, .summary = out};
    *out = (struct run_summary){0};
    bool ok = true;
    for (size_t i = 0; ok && i < level->count; i++)
        ok = add_segment(&summing, level->items[i].segment, jobs, err);
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) free(summing.value_hashes[d]);
    const uint64_t words[] = {out->digest, (uint64_t)spec->range.from, (uint64_t)spec->range.to,
                              spec->grain};
    out->digest = hash_words(words, COUNT_OF(words), checksum(run_zone_name(spec), 0));
    return ok;
}

static bool has_damage(const struct level *level) {
    for (size_t i = 0; i < level->count; i++)
        if (level->items[i].segment->is_damaged) return true;
    return false;
}

struct run *run_list_lacking_digest(const struct run_list *list) {
    for (size_t i = 0; i < list->runs.count; i++) {
        struct run *run = list->runs.items[i];
        if (run->spec.kind == RUN_FINAL && run->state != RUN_STAGED && !run->history.has_digest &&
            !run->rows_gone && !has_damage(run_rows(run)))
            return run;
    }
    return NULL;
}

static uint64_t hash_totals(const struct run *run, const struct column_defs *measures) {
    uint64_t hash = 0;
    for (unsigned m = 0; m < measures->count; m++)
        hash +=
            (name_hash(&measures->items[m]) | 1) * run->totals[m] * scale_of(&measures->items[m]);
    return hash;
}

uint64_t run_list_fingerprint(const struct run_list *list, const struct schema *schema,
                              struct span range) {
    uint64_t hash = 0;
    for (size_t r = run_list_span_from(list, range.from);
         r < list->timeline.count && list->timeline.items[r].span.from < range.to; r++) {
        const struct span span = list->timeline.items[r].span;
        const struct run *run = run_list_numbered(list, list->timeline.items[r].run);
        const uint64_t words[] = {(uint64_t)max_i64(span.from, range.from),
                                  (uint64_t)min_i64(span.to, range.to), run->history.digest,
                                  hash_totals(run, &schema->measures)};
        if (!run->rows_gone) hash = hash_words(words, COUNT_OF(words), hash);
    }
    return hash;
}
