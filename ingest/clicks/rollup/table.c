#include "ingest/clicks/rollup/table.h"

#include "ingest/read/input.h"
#include "storage/base/checksum.h"
#include "storage/base/text/json_writer.h"

/* Only reports have the last, which keeps the rows of two files from being added up. */
enum { AD_COLUMN, WINDOW_COLUMN, VALUES_COLUMN, FILE_COLUMN, COLUMNS };
enum { BYTES_AROUND_A_VALUE = 200, BYTES_AROUND_A_ROW = 64, WRITE_BYTES = 256 << 10 };

static size_t held_bytes(const struct key_table *table) {
    return table->owners.held_bytes + table->value_bytes +
           table->rows.count * 2 * (BYTES_AROUND_A_ROW + sizeof(uint64_t) * table->rows.measures);
}

/* Adding up equal keys must free a good part, or it would be done over and over. */
static bool make_room(struct key_table *table, size_t most_bytes, struct error *err) {
    return sort_rows(&table->sorter, &table->rows, COMBINE_SUM, err) &&
           (held_bytes(table) <= most_bytes / 4 * 3 ||
            error_set(
                err, ERR_TOO_LARGE,
                "the ads, each with all the accounts and campaigns that are named for it, don't fit in memory; allow more with --memory"));
}

static bool add_row(struct key_table *table, const uint32_t key[COLUMNS], struct text body,
                    struct text measures, struct error *err) {
    struct rows *rows = &table->rows;
    if (rows->count == rows->capacity && !rows_reserve(rows, 1, err)) return false;
    const size_t i = rows->count++;
    for (unsigned k = 0; k < rows->keys; k++) rows->key[k][i] = key[k];
    uint64_t added[MOST_MEASURES];
    unpack_amounts(body, measures, table->rollup->options.format, added);
    for (unsigned m = 0; m < rows->measures; m++) rows->measure[m][i] = added[m];
    return true;
}

/* The stream takes no value from before its dimension's `since`. The result may lie in `room`. */
static struct text drop_early_values(const struct key_table *table, struct text values,
                                     int64_t seconds, char room[LONGEST_SPILLED]) {
    const struct column_defs *dimensions = &table->rollup->schema->dimensions;
    bool is_early = false;
    for (unsigned d = 0; d < dimensions->count; d++)
        is_early |= seconds < dimensions->items[d].since;
    if (!is_early || table->rollup->options.is_final) return values;
    char *end = room;
    for (unsigned d = 0; d < dimensions->count; d++) {
        const struct text value = unpack_text(&values);
        end = pack_text(end, seconds < dimensions->items[d].since ? TEXT("") : value);
    }
    return text_between(room, end);
}

bool key_table_add(struct key_table *table, struct text body, struct hash_range range,
                   size_t most_bytes, struct error *err) {
    const bool has_file = table->rollup->options.reports;
    table->rows.keys = has_file ? COLUMNS : FILE_COLUMN;
    table->rows.measures = table->rollup->schema->measures.count;
    struct text rest = body_texts(body);
    uint32_t key[COLUMNS] = {
        [WINDOW_COLUMN] =
            (uint32_t)(body_seconds(body) / window_seconds(table->rollup->options.grain))};
    if (has_file) key[FILE_COLUMN] = (uint32_t)unpack_last_u64(&body);
    if (!owners_note(&table->owners, body, &rest, &key[AD_COLUMN], err) ||
        (held_bytes(table) > most_bytes && !make_room(table, most_bytes, err)))
        return false;
    char room[LONGEST_SPILLED];
    const struct text values = drop_early_values(table, unpack_values(&rest, table->rollup->schema),
                                                 body_seconds(body), room);
    if (range.bits &&
        !hash_range_holds(range,
                          checksum(values, checksum(table->owners.ads.texts.items[key[AD_COLUMN]],
                                                    key[WINDOW_COLUMN]))))
        return true;
    const size_t known = table->values.texts.count;
    if (!interner_add(&table->values, values, &key[VALUES_COLUMN], err)) return false;
    if (key[VALUES_COLUMN] == known) table->value_bytes += BYTES_AROUND_A_VALUE + 2 * values.size;
    return add_row(table, key, body, rest, err);
}

/* The ads, or the sets of values, in order, each with its piece of a line. */
struct glossary {
    struct entry {
        struct text text;
        uint32_t number;
        size_t begin, end; /* in `json` */
    } *entries;
    struct buffer json;
};

typedef void entry_writer(const struct key_table *table, const struct entry *entry,
                          struct buffer *out);

static struct text or_null(struct text text) { return text.size ? text : (struct text){0}; }

static void add_id(struct buffer *out, const char *name, struct text id) {
    json_key(out, name);
    json_write_id_text(out, id);
}

static void write_ad(const struct key_table *table, const struct entry *entry, struct buffer *out) {
    struct text ids[ID_KINDS];
    owners_ids(&table->owners, entry->number, ids);
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) add_id(out, id_kind_name(kind), ids[kind]);
}

static void write_values(const struct key_table *table, const struct entry *entry,
                         struct buffer *out) {
    struct text rest = entry->text;
    for (unsigned d = 0; d < table->rollup->schema->dimensions.count; d++)
        json_add_text(out, table->rollup->schema->dimensions.items[d].name,
                      or_null(unpack_text(&rest)));
}

static int compare_entries(const void *left, const void *right) {
    return text_compare_shortest_first(((const struct entry *)left)->text,
                                       ((const struct entry *)right)->text);
}

/* Renumbers `column` by the new order. */
static bool compile(struct glossary *glossary, struct key_table *table,
                    const struct text_list *texts, unsigned column, entry_writer *write,
                    struct error *err) {
    glossary->entries = allocate(texts->count, sizeof *glossary->entries, err);
    uint32_t *places = glossary->entries ? allocate(texts->count, sizeof *places, err) : NULL;
    if (!places) return false;
    for (uint32_t i = 0; i < texts->count; i++)
        glossary->entries[i] = (struct entry){.text = texts->items[i], .number = i};
    qsort(glossary->entries, texts->count, sizeof *glossary->entries, compare_entries);
    for (uint32_t i = 0; i < texts->count; i++) {
        struct entry *entry = &glossary->entries[i];
        places[entry->number] = i;
        json_key(&glossary->json, NULL); /* so that the entry starts with no comma */
        entry->begin = glossary->json.size;
        write(table, entry, &glossary->json);
        entry->end = glossary->json.size;
    }
    uint32_t *numbers = table->rows.key[column];
    for (size_t i = 0; i < table->rows.count; i++) numbers[i] = places[numbers[i]];
    free(places);
    return buffer_check(&glossary->json, err);
}

static void write_entry(struct buffer *out, const struct glossary *glossary, uint32_t number) {
    const struct entry *entry = &glossary->entries[number];
    json_key(out, NULL);
    buffer_add(out, glossary->json.data + entry->begin, entry->end - entry->begin);
}

static bool write_line(const struct key_table *table, const struct glossary *ads,
                       const struct glossary *values, size_t row, struct buffer *out,
                       struct error *err) {
    const struct rows *rows = &table->rows;
    const int64_t start =
        rows->key[WINDOW_COLUMN][row] * window_seconds(table->rollup->options.grain);
    char time[INSTANT_BYTES];
    json_open_object(out, NULL);
    write_entry(out, ads, rows->key[AD_COLUMN][row]);
    json_key(out, "start");
    buffer_add_char(out, '"');
    buffer_add_text(out, text_between(time, time_of_day_format(
                                                date_format(time, start / DAY_SECONDS), start, 0)));
    buffer_add_char(out, '"');
    write_entry(out, values, rows->key[VALUES_COLUMN][row]);
    for (unsigned m = 0; m < rows->measures; m++) {
        const struct column_def *def = &table->rollup->schema->measures.items[m];
        if (rows->measure[m][row] > LARGEST_TOTAL)
            return error_set(err, ERR_OVERFLOW, "the %s of ad %.*s at %s passes 2^48 - 1%s",
                             def->name, TEXT_SHOWN(ads->entries[rows->key[AD_COLUMN][row]].text),
                             instant_utc(start).text,
                             table->rollup->options.reports
                                 ? ""
                                 : "; if an amount is wrong, list its click in the verdicts");
        json_add_amount(out, def->name, rows->measure[m][row], def->decimals);
    }
    json_end_line(out);
    return true;
}

/* The rows are sorted and summed, so two with one key are neighbours, and from different files. */
static bool check_one_file(const struct key_table *table, const struct glossary *ads,
                           const struct glossary *values, size_t row, struct error *err) {
    const struct rollup_options *options = &table->rollup->options;
    uint32_t *const *key = table->rows.key;
    if (!options->reports || !row) return true;
    for (unsigned k = 0; k < FILE_COLUMN; k++)
        if (key[k][row] != key[k][row - 1]) return true;
    const struct entry *entry = &values->entries[key[VALUES_COLUMN][row]];
    const struct text named = {values->json.data + entry->begin, entry->end - entry->begin};
    const int64_t start = key[WINDOW_COLUMN][row] * window_seconds(options->grain);
    return error_set(err, ERR_CONFLICT, "%s and %s both have ad %.*s at %s%s%.*s",
                     input_name(options->files[key[FILE_COLUMN][row - 1]]),
                     input_name(options->files[key[FILE_COLUMN][row]]),
                     TEXT_SHOWN(ads->entries[key[AD_COLUMN][row]].text),
                     instant_in(options->reports->zone, start).text, named.size ? " with " : "",
                     TEXT_SHOWN(named));
}

bool key_table_write(struct key_table *table, rollup_sink *sink, void *context, struct error *err) {
    if (!table->rows.count) return true;
    struct glossary ads = {0}, values = {0};
    struct buffer out = {0};
    bool ok = compile(&ads, table, &table->owners.ads.texts, AD_COLUMN, write_ad, err) &&
              compile(&values, table, &table->values.texts, VALUES_COLUMN, write_values, err) &&
              sort_rows(&table->sorter, &table->rows, COMBINE_SUM, err);
    for (size_t row = 0; ok && row < table->rows.count; row++) {
        ok = check_one_file(table, &ads, &values, row, err) &&
             write_line(table, &ads, &values, row, &out, err);
        if (!ok || (out.size < WRITE_BYTES && row + 1 < table->rows.count)) continue;
        ok = buffer_check(&out, err) && sink(context, buffer_text(&out), err);
        out.size = 0;
    }
    free(ads.entries);
    free(values.entries);
    buffer_free(&ads.json);
    buffer_free(&values.json);
    buffer_free(&out);
    return ok;
}

void key_table_free(struct key_table *table) {
    owners_free(&table->owners);
    interner_free(&table->values);
    rows_free(&table->rows);
    sorter_free(&table->sorter);
    *table = (struct key_table){.rollup = table->rollup};
}
