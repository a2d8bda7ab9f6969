#include "ingest/clicks/collector.h"

#include "ingest/clicks/erased.h"
#include "ingest/clicks/line.h"
#include "ingest/parse/json/json_object.h"
#include "storage/base/log.h"
#include "storage/base/time/clock.h"

#include <unistd.h>

enum {
    LONGEST_LINE_BYTES = 256 << 10, /* well within what a broker takes */
    MOST_SAVED_BYTES = 512 << 20,
};

void collector_init(struct collector *collector) {
    collector->marks_names = input_rules_misread_standard(&collector->format->rules);
}

unsigned collector_enter(struct collector *collector) {
    for (;;) {
        const unsigned epoch = collector->epoch % 2;
        collector->in_flight[epoch]++;
        if (collector->epoch % 2 == epoch) return epoch;
        collector_leave(collector, epoch);
    }
}

void collector_leave(struct collector *collector, unsigned epoch) { collector->in_flight[epoch]--; }

void collector_await_in_flight(struct collector *collector) {
    for (const unsigned epoch = collector->epoch++ % 2; collector->in_flight[epoch];) usleep(1000);
}

/* A dimension that stands in for the trait gets as much of the value as it can hold. */
static void set_trait(struct click *click, const struct click_format *format, unsigned field,
                      struct text value) {
    const unsigned dimension = format->traits[field - FIRST_TRAIT].dimension;
    click->traits[field - FIRST_TRAIT] = value;
    if (dimension == INPUT_UNKNOWN) return;
    value = text_trim(utf8_cut(value, LONGEST_VALUE));
    click->values[dimension - INPUT_DIMENSIONS] = text_fault(value, false) ? TEXT("") : value;
}

static void apply_facts(struct click *click, const struct click_format *format,
                        const struct redirect_facts *facts) {
    set_trait(click, format, INPUT_EVENT, format->events.kinds[format->events.of_redirect].name);
    set_trait(click, format, INPUT_IP, facts->ip);
    set_trait(click, format, INPUT_AGENT, facts->agent);
    click->shown = facts->shown;
    click->has_shown = true;
    if (!facts->is_expired || click->is_invalid) return;
    click->is_invalid = true;
    set_trait(click, format, INPUT_REASON, reason_name(REASON_EXPIRED));
}

static bool is_acceptable(struct collection *collection, const struct click *click) {
    struct store *store = collection->collector->store;
    if (store &&
        click_is_erased(store_catalog(store), click->ids[ID_ACCOUNT], click->ids[ID_AD], false)) {
        batch_reject(&collection->rejects, click->source, REJECT_ERASED, ERASED_MESSAGE);
        return false;
    }
    if (click->time.seconds <= collection->now + HOUR_SECONDS) return true;
    batch_reject(&collection->rejects, click->source, REJECT_FUTURE,
                 "time %s is more than an hour ahead of the server's clock",
                 instant_utc(click->time.seconds).text);
    return false;
}

static struct text make_id(struct collection *collection,
                           char room[U64_HEX_DIGITS + 1 + U64_DIGITS]) {
    if (!collection->id_prefix) collection->id_prefix = unguessable_u64();
    char *end = u64_to_hex(room, collection->id_prefix);
    *end++ = '-';
    return text_between(room, u64_to_digits(end, collection->ids_given++));
}

/* It is given now, and not when the address is shortened. The files of one minute are shortened at
 * different times, and a recount must find the same viewer in all of them. */
static void give_viewer(const struct hmac_key *key, struct click *click,
                        char room[U64_HEX_DIGITS]) {
    const uint64_t viewer = key && !click_trait(click, INPUT_VIEWER).size ? click_viewer(click) : 0;
    if (!viewer) return;
    click->traits[INPUT_VIEWER - FIRST_TRAIT] =
        text_between(room, u64_to_hex(room, keyed_hash(key, viewer)));
}

static bool write_entry(struct collection *collection, const struct click *click,
                        struct error *err) {
    const struct collector *collector = collection->collector;
    const struct event_kind *kind = &collector->format->events.kinds[click->kind];
    struct buffer *out = &collection->saving->entries;
    const size_t begun = entry_begin(
        out, &(struct click_entry){.arrival = collection->reader.arrival_ms / 1000,
                                   .minute = round_down(click->time.seconds, MINUTE_SECONDS),
                                   .viewer = kind->adds & ADDS_CLICK ? click_viewer(click) : 0,
                                   .id = click->id,
                                   .event = kind->name});
    click_line_write(out, click, collector->format, &collection->recorder, collector->marks_names);
    entry_end(out, begun);
    if (out->size - begun > LONGEST_LINE_BYTES) {
        out->size = begun;
        batch_reject(&collection->rejects, click->source, REJECT_BAD_VALUE,
                     "the click is longer than 256 KiB");
    } else {
        collection->saving->count++;
        collection->earliest = min_i64(collection->earliest, click->time.seconds);
    }
    return buffer_check(out, err) &&
           (out->size <= collection->most_bytes ||
            error_set(err, ERR_BODY_TOO_LARGE,
                      "the clicks take more than 512 MiB as JSON Lines; send them in parts"));
}

static bool collect(void *context, struct click *click, struct error *err) {
    struct collection *collection = context;
    char id[U64_HEX_DIGITS + 1 + U64_DIGITS], viewer[U64_HEX_DIGITS];
    if (!is_acceptable(collection, click)) return true;
    if (collection->redirect)
        apply_facts(click, collection->collector->format, collection->redirect);
    if (!click->id.size) click->id = make_id(collection, id);
    give_viewer(collection->viewer_key, click, viewer);
    return write_entry(collection, click, err);
}

void collection_init(struct collection *collection, struct collector *collector,
                     const struct input_rules *rules, const struct outlet *outlet,
                     struct saving *saving) {
    *collection = (struct collection){.saving = saving,
                                      .reader = {.format = collector->format,
                                                 .take = collect,
                                                 .context = collection,
                                                 .signs = &collector->signs,
                                                 .arrival_ms = clock_now_ms()},
                                      .most_bytes = MOST_SAVED_BYTES,
                                      .earliest = INT64_MAX,
                                      .collector = collector,
                                      .viewer_key = outlet->viewer_key};
    collection->now = collection->reader.arrival_ms / 1000;
    batch_init(&collection->rejects, rules->schema, TIER_MINUTE);
    click_recorder_init(&collection->recorder, &collection->reader, rules, &collection->rejects);
    collection->recorder.keeps_others = true;
}

void collection_free(struct collection *collection) {
    recorder_free(&collection->recorder);
    batch_free(&collection->rejects);
}

/* `iat` becomes the click's `shown`. */
static void replace_claims(struct collection *collection, struct record *record) {
    const struct events *events = &collection->collector->format->events;
    record->present &=
        ~(1U << INPUT_START | 1U << INPUT_EVENT | 1U << INPUT_SHOWN | 1U << INPUT_IN_DATA_CENTRE);
    record_set(record, INPUT_EVENT,
               &(struct cell){CELL_TEXT, events->kinds[events->of_redirect].name, 0});
    size_t kept = 0;
    for (size_t i = 0; i < collection->recorder.others.count; i++)
        if (!text_is(collection->recorder.others.items[i].name, "iat"))
            collection->recorder.others.items[kept++] = collection->recorder.others.items[i];
    collection->recorder.others.count = kept;
}

static bool add_claims(struct collection *collection, struct text claims,
                       const struct redirect_facts *facts, struct error *err) {
    struct object_reader reader = {.recorder = &collection->recorder};
    object_reader_start(&reader, claims);
    bool ok = (json_take(&reader.json, '{') && object_read(&reader)) ||
              error_set(err, ERR_INVALID, "its claims can't be read");
    replace_claims(collection, &reader.record);
    collection->redirect = facts;
    collection->reader.signs = NULL;
    ok = ok && recorder_add(&collection->recorder, &reader.record, row_source(claims, 1), err);
    return object_reader_finish(&reader, err) && ok;
}

/* `id` and `ad` are always claims of those names, whatever the config's fields say. */
bool collector_read_link(struct collector *collector, const struct outlet *outlet,
                         struct text claims, const struct redirect_facts *facts,
                         struct saving *saving, struct error *err) {
    const struct input_rules rules = collector->marks_names
                                         ? input_rules_standard(collector->format->rules)
                                         : collector->format->rules;
    struct collection collection;
    collection_init(&collection, collector, &rules, outlet, saving);
    bool ok = add_claims(&collection, claims, facts, err);
    const struct batch *rejects = &collection.rejects;
    if (ok && rejects->rejected > rejects->rejected_by_code[REJECT_ERASED])
        ok = rejects->rejects.count && rejects->rejects.items[0].message
                 ? error_set(err, ERR_INVALID, "the token has a bad claim: %s",
                             rejects->rejects.items[0].message)
                 : error_nomem(err);
    collection_free(&collection);
    return ok;
}

bool collection_warn(const struct collection *collection, struct warnings *warnings,
                     struct error *err) {
    struct store *store = collection->collector->store;
    const int64_t floor = store ? store_minute_floor(store) : 0;
    return warn_of_event_signs(collection->reader.varying_signs, warnings, err) &&
           (collection->earliest >= floor || warn_of_floor(floor, warnings, err));
}

/* A collector with no store has only its own log to keep them in. */
bool collection_log_rejects(struct collection *collection, struct error *err) {
    struct batch *rejects = &collection->rejects;
    if (!rejects->rejected) return true;
    if (collection->collector->store)
        return store_write(collection->collector->store, rejects, err);
    const char *first = rejects->rejects.count ? rejects->rejects.items[0].message : NULL;
    log_event(LOG_WARNING, "%s: %zu rejected; the first since %s", rejects->origin,
              rejects->rejected, first ? first : "memory ran out");
    return true;
}

void collection_report(const struct collection *collection, const struct warnings *warnings) {
    struct click_counts *counts = &collection->collector->counts;
    counts->accepted += collection->saving->count;
    for (enum reject_code code = 0; collection->rejects.rejected && code < REJECT_CODES; code++)
        counts->rejected[code] += collection->rejects.rejected_by_code[code];
    click_counts_note_warnings(counts, warnings);
}
