/* GET /v1/dump: stored totals as JSON Lines, sent as they are read. A whole dump ends with an empty
 * line; one that fails part of the way ends with a line that has the error. */
#include "http/api/render/dump_lines.h"
#include "http/api/reply.h"
#include "http/api/request/filter_parse.h"
#include "http/api/request/range.h"
#include "http/api/request/read_request.h"
#include "http/api/route.h"
#include "storage/base/log.h"
#include "storage/base/time/clock.h"

/* Each holds a snapshot and some megabytes for as long as its client takes. */
enum { MOST_DUMPS = 8 };
enum { PART_BYTES = 512 << 10, PART_MS = 20 };

struct dump_reply {
    struct reply_stream stream;
    atomic_uint *under_way; /* the count that it is in */
    struct snapshot *snapshot;
    struct dump_spec spec;
    struct dump *dump;
    struct dump_lines lines;
};

static void close_reply(struct reply_stream *stream) {
    struct dump_reply *reply = (struct dump_reply *)stream;
    dump_lines_free(&reply->lines);
    dump_close(reply->dump);
    filters_free(&reply->spec.filters);
    snapshot_release(reply->snapshot);
    --*reply->under_way;
    free(reply);
}

static bool write_part(struct dump_reply *reply, struct buffer *out, struct error *err) {
    const int64_t deadline_ms = clock_steady_ms() + PART_MS;
    while (!dump_is_done(reply->dump) && out->size < PART_BYTES &&
           clock_steady_ms() < deadline_ms) {
        struct dump_rows part;
        if (!dump_next(reply->dump, &part, err) ||
            !dump_lines_write(&reply->lines, &part, out, err))
            return false;
    }
    return true;
}

static bool next_part(struct reply_stream *stream, bool is_stopping, struct buffer *out,
                      bool *is_last) {
    struct dump_reply *reply = (struct dump_reply *)stream;
    struct error err;
    if (is_stopping ? error_set(&err, ERR_CANCELLED, "the server is stopping")
                    : write_part(reply, out, &err)) {
        *is_last = dump_is_done(reply->dump);
        if (*is_last) buffer_add_char(out, '\n');
        return true;
    }
    log_event(LOG_WARNING, "a dump was cut short: %s", err.message);
    json_open_object(out, NULL);
    json_add_error(out, reply_error_code(&err), err.message);
    json_end_line(out);
    return false;
}

static bool take_grain(struct parameters *parameters, unsigned *grain, struct error *err) {
    const struct text name = parameters_take(parameters, "grain");
    for (*grain = TIER_MINUTE; *grain < TIER_COUNT; ++*grain)
        if (!name.data || text_is(name, tier_name(*grain))) return true;
    return text_is(name, "stored") ||
           error_set(err, ERR_INVALID, "grain: \"%.*s\" is not minute, hour, day or stored",
                     TEXT_SHOWN(name));
}

static bool take_measures(struct parameters *parameters, const struct column_defs *defs,
                          unsigned *measures, struct error *err) {
    struct text list = parameters_take(parameters, "measures");
    for (*measures = list.data ? 0 : (1U << defs->count) - 1; list.data;) {
        const struct text name = text_trim(text_split(&list, ','));
        const int measure = column_defs_find(defs, name);
        if (measure < 0)
            return error_set(err, ERR_INVALID, "measures: \"%.*s\" is not a measure",
                             TEXT_SHOWN(name));
        *measures |= 1U << measure;
    }
    return true;
}

static bool take_range(struct parameters *parameters, const struct snapshot *snapshot,
                       struct dump_spec *spec, struct error *err) {
    const struct range_words words = {.from = parameters_take(parameters, "from"),
                                      .to = parameters_take(parameters, "to")};
    if (words.from.data && words.to.data)
        return range_parse(words, spec->zone, clock_now(), &spec->range, err);
    if (words.from.data || words.to.data || spec->source.kind != SOURCE_RUN)
        return error_set(err, ERR_INVALID, "a dump needs from and to, unless it is of a whole run");
    struct run *run;
    if (!run_list_find(snapshot->runs, text_of(spec->source.run), &run, err)) return false;
    spec->range = run->spec.range;
    return true;
}

static bool read_spec(const struct call *call, struct dump_reply *reply, struct error *err) {
    const struct schema *schema = store_schema(call->store);
    struct dump_spec *spec = &reply->spec;
    struct parameters parameters = {0};
    *spec = (struct dump_spec){.zone = zone_utc(), .source.kind = SOURCE_STREAM};
    bool ok = parameters_parse(&parameters, call->exchange->query, err) &&
              filters_take(&spec->filters, schema, &parameters, err);
    parameters_strip_prefixes(&parameters);
    ok = ok && take_zone(&parameters, &spec->zone, err) &&
         take_source(&parameters, spec->zone, &spec->source, err) &&
         take_range(&parameters, reply->snapshot, spec, err) &&
         take_grain(&parameters, &spec->grain, err) &&
         take_measures(&parameters, &schema->measures, &spec->measures, err) &&
         parameters_check_taken(
             &parameters,
             "there are from, to, tz, grain, source, at, measures, and filters on "
             "the ids and the dimensions",
             err);
    parameters_free(&parameters);
    return ok;
}

static bool open_reply(struct call *call, struct dump_reply *reply, struct error *err) {
    const struct session session = call_session(call, reply->snapshot);
    if (!read_spec(call, reply, err) || !dump_open(&session, &reply->spec, &reply->dump, err))
        return false;
    reply->lines = (struct dump_lines){.schema = store_schema(call->store),
                                       .catalog = store_catalog(call->store),
                                       .measures = reply->spec.measures};
    const struct dump_outlook *outlook = dump_outlook(reply->dump);
    /* The count is of every account's rows. */
    if (call->grant->all_accounts && !reply->spec.filters.count)
        exchange_add_header(call->exchange, "Clickroll-Likely-Rows",
                            count_text(outlook->rows).text);
    return reply_warnings_header(call->exchange, &outlook->warnings, err);
}

bool route_dump(struct call *call, struct error *err) {
    struct dump_reply *reply = allocate(1, sizeof *reply, err);
    if (!reply) return false;
    *reply = (struct dump_reply){
        .stream = {.next = next_part, .close = close_reply, .item.priority = PRIORITY_REPORT},
        .under_way = &call->api->dumps[call->grant->all_accounts],
        .snapshot = store_snapshot(call->store)};
    if (++*reply->under_way > MOST_DUMPS
            ? error_set(err, ERR_BUSY, "too many dumps are under way; try again shortly")
            : open_reply(call, reply, err)) {
        call->exchange->content_type = "application/x-ndjson";
        call->exchange->stream = &reply->stream;
        return true;
    }
    close_reply(&reply->stream);
    return false;
}
