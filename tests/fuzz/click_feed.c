#include "tests/fuzz/click_feed.h"

#include "ingest/parse/body_rows.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

static struct error err;

void require_same(struct text one, struct text other) {
    if (text_equal(one, other)) return;
    fprintf(stderr, "%.*s\nis not\n%.*s\n", (int)one.size, one.data, (int)other.size, other.data);
    abort();
}

void feed_init(struct feed *feed, uint8_t choice) {
    static const struct renaming harmless = {.field = {"ad", 2}, .name = {"creative.id", 11}},
                                 misleading = {.field = {"ad", 2}, .name = {"id", 2}};
    static struct text ignored[] = {{"note.x", 6}, {"time", 4}, {"ip", 2}};
    static const struct event_setting events[] = {{{"view", 4}, 1, {{"cost", 4}}},
                                                  {{"1", 1}, 1, {{"click", 5}}}};
    *feed = (struct feed){.schema = schema_default(), .collector.format = &feed->format};
    require(column_defs_add(&feed->schema.measures, COLUMN_MEASURE, TEXT("cost"), &err));
    feed->schema.measures.items[BUILT_IN_MEASURES].decimals = 2;
    if (choice & 8)
        require(column_defs_add(&feed->schema.dimensions, COLUMN_DIMENSION, TEXT("reason"), &err) &&
                column_defs_add(&feed->schema.dimensions, COLUMN_DIMENSION, TEXT("agent"), &err));
    const struct input_rules rules = {.schema = &feed->schema,
                                      .renamings = choice & 2 ? &misleading : &harmless,
                                      .renaming_count = (choice & 3) != 0,
                                      .ignored = {ignored, choice & 3, choice & 3},
                                      .times.zone = zone_utc(),
                                      .time_is_optional = true};
    require(click_format_init(&feed->format, &rules, events, choice & 4 ? 2 : 0, &err));
    collector_init(&feed->collector);
}

struct visiting {
    click_visit *visit;
    void *context;
    struct click_reader inner;
    const struct saving *saving;
    unsigned count;
};

/* The collector points the click at texts on its own stack, so it is given a copy. */
static bool collect_and_visit(void *context, struct click *click, struct error *cause) {
    struct visiting *visiting = context;
    struct click copy = *click;
    const size_t count = visiting->saving->count;
    require(visiting->inner.take(visiting->inner.context, &copy, cause));
    if (visiting->visit && visiting->saving->count > count)
        visiting->visit(visiting->context, click);
    return true;
}

void feed_collect(struct feed *feed, struct text body, struct saving *saving, click_visit *visit,
                  void *context) {
    struct collection collection;
    collection_init(&collection, &feed->collector, &feed->format.rules, &feed->outlet, saving);
    struct visiting visiting = {
        .visit = visit, .context = context, .inner = collection.reader, .saving = saving};
    collection.reader.take = collect_and_visit;
    collection.reader.context = &visiting;
    require(body_read(&collection.recorder, body, NULL, &err) || err.code == ERR_BAD_BODY);
    collection_free(&collection);
}

/* jansson has limits that JSON hasn't. */
static void require_json(struct text line) {
    json_error_t why;
    json_t *json = json_loadb(line.data, line.size, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &why);
    if (!json && json_error_code(&why) != json_error_numeric_overflow &&
        json_error_code(&why) != json_error_null_byte_in_key)
        require_same(line, text_of(why.text));
    require(!memchr(line.data, '\n', line.size) && !memchr(line.data, '\r', line.size));
    json_decref(json);
}

static bool visit_click(void *context, struct click *click, struct error *cause) {
    (void)cause;
    struct visiting *visiting = context;
    visiting->visit(visiting->context, click);
    visiting->count++;
    return true;
}

void feed_read_line(const struct feed *feed, struct text line, bool with_fields, click_visit *visit,
                    void *context) {
    require_json(line);
    struct click_format format = feed->format;
    if (!with_fields) format.rules = input_rules_standard(format.rules);
    format.rules.time_is_optional = false;
    struct visiting visiting = {.visit = visit, .context = context};
    struct click_reader reader = {.format = &format, .take = visit_click, .context = &visiting};
    struct batch rejects;
    struct recorder recorder;
    batch_init(&rejects, &feed->schema, TIER_MINUTE);
    click_recorder_init(&recorder, &reader, &format.rules, &rejects);
    require(body_read(&recorder, line, NULL, &err));
    if (visiting.count != 1)
        require_same(line, text_of(rejects.rejected ? rejects.rejects.items[0].message : "one"));
    recorder_free(&recorder);
    batch_free(&rejects);
}

/* It mends broken UTF-8, as the line does. */
static void describe_text(struct buffer *out, struct text text) {
    for (size_t size; text.size; text = text_after(text, size ? size : 1)) {
        size = utf8_character_size(text);
        buffer_add_text(out, size ? (struct text){text.data, size} : TEXT("\uFFFD"));
    }
    buffer_add_char(out, '|');
}

/* A click's values are set only for the schema's columns, and every feed has the first two. */
void click_describe(void *out, struct click *click) {
    buffer_printf(out, "%" PRId64 ".%d %u %d %" PRIu64 "|", click->time.seconds,
                  click->time.nanoseconds, click->kind, click->is_invalid,
                  click->measures[BUILT_IN_MEASURES]);
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) describe_text(out, click->ids[kind]);
    for (unsigned d = 0; d < 2; d++) describe_text(out, click->values[d]);
    for (unsigned field = FIRST_TRAIT; field < INPUT_FIELDS; field++)
        if (field == INPUT_SHOWN && click->has_shown)
            buffer_printf(out, "%" PRId64 ".%d", click->shown.seconds, click->shown.nanoseconds);
        else
            describe_text(out, click_trait(click, field));
    buffer_add_char(out, '\n');
}

struct entry_check {
    const struct feed *feed;
    const struct click_entry *entry;
    struct buffer description;
};

static void compare_with_entry(void *context, struct click *click) {
    struct entry_check *check = context;
    const struct click_entry *entry = check->entry;
    const struct event_kind *kind = &check->feed->format.events.kinds[click->kind];
    require_same(click->id, entry->id);
    require_same(kind->name, entry->event);
    require(entry->id.size && entry->minute == round_down(click->time.seconds, MINUTE_SECONDS));
    require(entry->viewer == (kind->adds & ADDS_CLICK ? click_viewer(click) : 0) ||
            memmem(entry->line.data, entry->line.size, "\\ufffd", 6));
    click_describe(&check->description, click);
}

void feed_check_entry(const struct feed *feed, const struct click_entry *entry,
                      struct buffer *out) {
    struct entry_check with = {.feed = feed, .entry = entry}, without = with;
    feed_read_line(feed, entry->line, true, compare_with_entry, &with);
    feed_read_line(feed, entry->line, false, compare_with_entry, &without);
    require_same(buffer_text(&with.description), buffer_text(&without.description));
    buffer_add_text(out, buffer_text(&with.description));
    buffer_free(&with.description);
    buffer_free(&without.description);
}
