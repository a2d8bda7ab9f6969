/* Shapes and slices must change no outcome. The oracle is the same parser with neither. */
#include "ingest/parse/body_rows.h"
#include "ingest/totals/shaped.h"
#include "ingest/totals/total.h"
#include "tests/unit.h"

enum { NOW = 1790000000 };
enum { ACCOUNT, AD, START, COUNTRY, VALID, INVALID, EXTRA, COLUMNS };

static const char *const names[] = {"account", "ad", "start", "country", "valid", "invalid", "x"};

/* As they are written, with any quotes. */
static const char *const odd_values[] = {"0",
                                         "007",
                                         "12.0",
                                         "-1",
                                         "1e3",
                                         "",
                                         "null",
                                         "\"\"",
                                         "\"null\"",
                                         "\\N",
                                         " 5",
                                         "5 ",
                                         "\" US\"",
                                         "\"a\\\"b\"",
                                         "\"a\"\"b\"",
                                         "\"a,b\"",
                                         "\"a\\u0041\"",
                                         "\"12\"",
                                         "=\"007\"",
                                         "\"",
                                         "true",
                                         "{}",
                                         "Total",
                                         "\"Total\"",
                                         "\"\xC3\xA9\"",
                                         "\"\xFF\"",
                                         "\"a\tb\"",
                                         "281474976710656",
                                         "12345678",
                                         "1234567890123456",
                                         "123456789012345678",
                                         "1234567890123456789",
                                         "\"1234567\"",
                                         "1788220800",
                                         "\"2026-09-01T00:00:01Z\"",
                                         "\"2026-09-01T00:00:00Z \"",
                                         "\"2099-01-01T00:00:00Z\"",
                                         "#N/A"};

static const char *const odd_lines[] = {
    "",  ",,,", "Total,,,,5",   "a footer",     "{\"watermark\":1788220800}",
    "{", "\r",  "\xEF\xBB\xBF", "\"a\nb\",1,2", "{\"ad\":1,\n\"start\":1788220800,\"valid\":1}"};

#define ANY_OF(array) (array)[random_below(COUNT_OF(array))]

struct style {
    bool is_csv, quotes, has_text_ids, has_epochs;
    const char *separator, *line_end;
    unsigned columns[COLUMNS + 1], count;
    unsigned odd_one_in;
};

static struct style random_style(void) {
    static const char *const separators[] = {",", ", ", ";", "\t"};
    struct style style = {.is_csv = random_below(2),
                          .has_text_ids = !random_below(3),
                          .has_epochs = !random_below(3),
                          .line_end = random_below(3) ? "\n" : "\r\n",
                          .odd_one_in = 8U << random_below(10)};
    style.quotes = !style.is_csv || !random_below(3);
    style.separator = separators[random_below(style.is_csv ? 4 : 2)];
    for (unsigned column = 0; column < COLUMNS; column++)
        if (column == AD || column == START || column == VALID || random_below(3))
            style.columns[style.count++] = column;
    if (!random_below(6)) style.columns[style.count++] = AD;
    for (unsigned i = 1; i < style.count; i++) {
        const unsigned j = random_below(i + 1), column = style.columns[i];
        style.columns[i] = style.columns[j];
        style.columns[j] = column;
    }
    return style;
}

static void add_value(struct buffer *body, const struct style *style, unsigned column) {
    const char *quote = style->quotes ? "\"" : "";
    const unsigned number = (unsigned)random_bits(random_below(3) * 15);
    if (!random_below((uint64_t)style->odd_one_in * 4))
        buffer_add_string(body, ANY_OF(odd_values));
    else if (column == START && style->has_epochs)
        buffer_printf(body, "%u", 1788220800 + number % 3 * 60);
    else if (column == START)
        buffer_printf(body, "%s2026-09-0%uT%02u:%02u:00Z%s", quote, 1 + number % 2, number % 25,
                      number % 61, quote);
    else if (column == COUNTRY || (column <= AD && style->has_text_ids))
        buffer_printf(body, "%sv%.*u%s", quote, (int)(number % 20), number % 50, quote);
    else
        buffer_printf(body, "%u", column == EXTRA ? 1 : number);
}

static void add_line(struct buffer *body, const struct style *style, bool is_header) {
    if (!style->is_csv) buffer_add_char(body, '{');
    for (unsigned i = 0; i < style->count; i++) {
        if (i) buffer_add_string(body, style->separator);
        if (!style->is_csv) buffer_printf(body, "\"%s\":", names[style->columns[i]]);
        if (style->is_csv && is_header)
            buffer_add_string(body, names[style->columns[i]]);
        else
            add_value(body, style, style->columns[i]);
    }
    buffer_printf(body, "%s%s", style->is_csv ? "" : "}", style->line_end);
}

/* Many lines that must be read together, so that a cut often falls among them. */
static void add_long_oddity(struct buffer *body, const struct style *style) {
    const bool is_quoted = random_below(2);
    buffer_add_string(body, is_quoted ? "1,\"" : style->line_end);
    for (unsigned lines = random_below(30000); lines; lines--)
        buffer_printf(body, "a note%s", style->line_end);
    if (is_quoted) buffer_printf(body, "\",2%s", style->line_end);
}

static void make_body(struct buffer *body, size_t size) {
    struct style style = random_style();
    add_line(body, &style, true);
    while (body->size < size) {
        if (!random_below(style.odd_one_in))
            buffer_printf(body, "%s%s", ANY_OF(odd_lines), style.line_end);
        if (!random_below(30000)) add_long_oddity(body, &style);
        if (!random_below(style.is_csv ? 100000 : 1000))
            style.columns[random_below(style.count)] = random_below(COLUMNS);
        add_line(body, &style, !random_below(2000));
    }
    if (!random_below(3)) add_long_oddity(body, &style);
}

static void describe_row(const struct batch *batch, size_t i, struct buffer *out) {
    const struct row_source source = batch->sources.items[i];
    buffer_printf(out, "%u %.*s:", source.line, (int)source.size, source.text);
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        const struct id id = batch->ids.items[i].ids[kind];
        buffer_printf(out, "%d %d %s,", id_is_number(id), id_is_null(id), id_string(id).text);
    }
    buffer_add_u64(out, (uint64_t)batch_start(batch, i));
    for (unsigned k = KEY_DIMENSIONS; k < batch->rows.keys; k++)
        buffer_add_text(out, batch->values[k - KEY_DIMENSIONS].texts.items[batch->rows.key[k][i]]);
    for (unsigned m = 0; m < batch->rows.measures; m++)
        buffer_add_u64(out, batch->rows.measure[m][i]);
}

static void describe(const struct recorder *recorder, struct buffer *out) {
    struct batch *batch = recorder->batch;
    buffer_printf(out, "%zu %zu %lld", batch->rows.count, batch->rejected,
                  (long long)batch->watermark);
    for (size_t i = 0; i < batch->rows.count; i++) describe_row(batch, i, out);
    batch_sort_rejects(batch);
    /* Of very many, only the first are sure to be kept. */
    const size_t kept =
        batch->rejected > MOST_LOGGED_REJECTS ? MOST_LISTED_REJECTS : batch->rejected;
    for (const struct reject *reject = batch->rejects.items;
         kept && reject < batch->rejects.items + kept; reject++)
        buffer_printf(out, "%u %d %s", reject->source.line, reject->code, reject->message);
    for (size_t i = 0; i < recorder->ignored.texts.count; i++)
        buffer_add_text(out, recorder->ignored.texts.items[i]);
}

static _Atomic size_t shaped_rows;

static bool count_shaped(struct recorder *recorder, const struct shape *shape,
                         struct shaped_lines *lines, struct error *cause) {
    const uint32_t first = lines->line;
    const bool ok = totals_read_shaped(recorder, shape, lines, cause);
    shaped_rows += lines->line - first;
    return ok;
}

/* With `helpers`, it takes both shortcuts. */
static struct buffer outcome(struct text body, bool is_strict, struct pool *helpers) {
    const struct schema schema = schema_default();
    const struct input_rules rules = {
        .schema = &schema, .times.zone = zone_utc(), .strict = is_strict, .watermarks = true};
    struct batch batch;
    struct recorder recorder;
    struct buffer out = {0};
    batch_init(&batch, &schema, TIER_MINUTE);
    recorder_init(&recorder, &rules, &batch, NOW, total_read);
    if (helpers) recorder.shaped_handler = count_shaped;
    if (body_read(&recorder, body, helpers, &err))
        describe(&recorder, &out);
    else
        buffer_add_string(&out, err.message);
    recorder_free(&recorder);
    batch_free(&batch);
    return out;
}

static void compare_bodies(int rounds, size_t size) {
    struct pool *pool;
    must(pool_start(3, &pool, &err));
    shaped_rows = 0;
    for (int round = 0; round < rounds; round++) {
        struct buffer body = {0};
        make_body(&body, size);
        must(reallocate(&body.data, body.size, 1, &err)); /* so that ASan sees a read past it */
        const bool is_strict = !random_below(8);
        struct buffer want = outcome(buffer_text(&body), is_strict, NULL),
                      got = outcome(buffer_text(&body), is_strict, pool);
        if (!text_equal(buffer_text(&want), buffer_text(&got)))
            fail_msg("round %d: %.300s", round, body.data);
        buffer_free(&want);
        buffer_free(&got);
        buffer_free(&body);
    }
    assert_true(shaped_rows > (size_t)rounds * size / 1000);
    pool_stop(pool);
}

TEST(rows_of_one_shape_read_as_the_parser_reads_them) { compare_bodies(600, 12 << 10); }

TEST(slices_read_as_the_whole_body_does) { compare_bodies(40, 900 << 10); }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_of_one_shape_read_as_the_parser_reads_them),
        cmocka_unit_test(slices_read_as_the_whole_body_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
