#include "http/api/request/read_request.h"

#include "http/api/request/filter_parse.h"
#include "http/api/request/page_parse.h"
#include "http/api/request/range.h"
#include "storage/base/numbers.h"
#include "storage/base/text/suggest.h"

enum { USUAL_TOP_SIZE = 100, LARGEST_TOP_SIZE = 10000 };

static bool not_one_of(const char *name, struct text value, const char *choices,
                       struct error *err) {
    return error_set(err, ERR_INVALID, "%s: \"%.*s\" is not %s", name, TEXT_SHOWN(value), choices);
}

/* `parameter` is where `name` was found, for the message. */
static bool find_group(const struct schema *schema, const char *parameter, struct text name,
                       bool allows_clock, unsigned *group, struct error *err) {
    const unsigned fields = field_count(schema);
    const char *names[GROUP_KINDS];
    unsigned count = 0;
    for (; count < fields; count++) names[count] = field_name(schema, count);
    for (unsigned clock = MOST_FIELDS; allows_clock && clock < GROUP_KINDS; clock++)
        names[count++] = group_name(schema, clock);
    if (!choose_word(name, names, count, group, err)) return error_wrap(err, "%s", parameter);
    if (*group >= fields) *group += MOST_FIELDS - fields;
    return true;
}

/* A + that isn't escaped, as in Etc/GMT+5, arrives as a space. */
static bool find_zone(struct text name, char spelling[LONGEST_VALUE + 1], const struct zone **zone,
                      struct error *err) {
    name.size = min_u64(name.size, LONGEST_VALUE);
    for (size_t i = 0; i < name.size; i++)
        spelling[i] = (char)(name.data[i] == ' ' ? '+' : name.data[i]);
    spelling[name.size] = '\0';
    if (!zone_find(text_of(spelling), zone, err)) return error_wrap(err, "tz");
    if (*zone == zone_utc()) stpcpy(spelling, "UTC");
    return true;
}

bool take_zone(struct parameters *parameters, const struct zone **zone, struct error *err) {
    const struct text name = parameters_take(parameters, "tz");
    return !name.data || find_zone(name, (char[LONGEST_VALUE + 1]){0}, zone, err);
}

static bool take_report_zone(struct read_request *request, struct parameters *parameters,
                             const struct session *session, struct error *err) {
    struct query_spec *query = &request->report.query;
    struct text name = parameters_take(parameters, "tz");
    struct suggestion suggestion = {.typed = name};
    if (name.data && !text_is(name, "account")) suggestion_consider(&suggestion, "account");
    if (suggestion.best)
        return error_set(err, ERR_INVALID, "tz: \"%.*s\" is not a time zone; %s", TEXT_SHOWN(name),
                         suggestion_hint(&suggestion, ""));
    return (!text_is(name, "account") ||
            subject_find_zone(session, request->subject, &query->filters, &name, err)) &&
           find_zone(name.data ? name : TEXT("UTC"), request->zone_name, &query->time.zone, err);
}

static bool take_range(struct bucket_options *time, struct parameters *parameters, int64_t now,
                       struct error *err) {
    const struct range_words words = {.from = parameters_take(parameters, "from"),
                                      .to = parameters_take(parameters, "to"),
                                      .last = parameters_take(parameters, "last"),
                                      .period = parameters_take(parameters, "period")};
    return range_parse(words, time->zone, now, &time->range, err);
}

static bool take_buckets(struct read_request *request, struct parameters *parameters,
                         struct error *err) {
    struct bucket_options *time = &request->report.query.time;
    const char *names[GRANULARITY_COUNT + 1] = {[GRANULARITY_COUNT] = "auto"};
    for (unsigned i = 0; i < GRANULARITY_COUNT; i++) names[i] = granularity_name(i);
    unsigned chosen = request->kind == READ_COUNTS ? BY_MINUTE : BY_DAY;
    if (!parameters_take_word(parameters, "granularity", names, COUNT_OF(names), &chosen, err))
        return false;
    request->report.chooses_granularity = chosen == GRANULARITY_COUNT;
    time->granularity = request->report.chooses_granularity ? BY_MINUTE : chosen;
    return parameters_take_switch(parameters, "clip", &time->clips, err);
}

static bool take_named_filter(struct query_spec *spec, struct parameters *parameters,
                              const struct vocabulary *vocabulary, struct error *err) {
    struct text name = parameters_take(parameters, "filter");
    for (size_t i = 0; name.data && i < vocabulary->filter_count; i++)
        if (text_is(name, vocabulary->filters[i].name))
            return filters_parse(&spec->filters, vocabulary->figures.schema,
                                 text_of(vocabulary->filters[i].query_string), err);
    return !name.data || not_one_of("filter", name, "named under \"filters\" in the config", err);
}

static bool add_group(struct query_spec *spec, const struct schema *schema, struct text name,
                      struct error *err) {
    unsigned group;
    if (!find_group(schema, "groupBy", name, true, &group, err)) return false;
    if (spec_group_of(spec, group) >= 0)
        return error_set(err, ERR_INVALID, "groupBy: %s is listed twice",
                         group_name(schema, group));
    if (group_is_clock(group) && spec->time.granularity != BY_TOTAL)
        return error_set(err, ERR_INVALID, "groupBy: %s needs granularity=total",
                         group_name(schema, group));
    bool has_clock = group_is_clock(group);
    for (unsigned g = 0; g < spec->group_count; g++) has_clock |= group_is_clock(spec->groups[g]);
    if (has_clock && spec->group_count >= MOST_GROUPS_WITH_CLOCK)
        return error_set(err, ERR_INVALID,
                         "groupBy: with an hour or a weekday, there may be at most %d groups",
                         MOST_GROUPS_WITH_CLOCK);
    spec->groups[spec->group_count++] = group;
    return true;
}

static bool take_groups(struct query_spec *spec, struct parameters *parameters,
                        const struct schema *schema, struct error *err) {
    struct text list = parameters_take(parameters, "groupBy"),
                other = parameters_take(parameters, "group_by");
    if (list.data && other.data)
        return error_set(err, ERR_INVALID, "give either groupBy or group_by, not both");
    for (list = list.data ? list : other; list.data;)
        if (!add_group(spec, schema, text_trim(text_split(&list, ',')), err)) return false;
    return true;
}

static bool take_comparison(struct report_spec *spec, struct parameters *parameters,
                            struct error *err) {
    const struct bucket_options *time = &spec->query.time;
    const struct text word = parameters_take(parameters, "compare");
    spec->compares = word.data;
    if (!spec->compares) return true;
    if (!text_is(word, "previous")) return not_one_of("compare", word, "\"previous\"", err);
    if (time->granularity != BY_TOTAL)
        return error_set(err, ERR_INVALID, "compare needs granularity=total");
    return range_previous_start(time->range, time->zone, &spec->previous_from, err);
}

static bool take_ranking(struct query_spec *spec, struct parameters *parameters,
                         const struct schema *schema, struct error *err) {
    const struct text by = parameters_take(parameters, "by"),
                      sort = parameters_take(parameters, "sort");
    uint64_t size = USUAL_TOP_SIZE;
    spec->time.granularity = BY_TOTAL;
    spec->groups[spec->group_count++] = ID_AD;
    if ((by.data && !find_group(schema, "by", by, false, &spec->groups[0], err)) ||
        !parameters_take_number(parameters, "n", 1, LARGEST_TOP_SIZE, &size, err))
        return false;
    spec->top = (struct top){.size = (unsigned)size, .measure = MEASURE_VALID};
    return !sort.data || schema_find_measure(schema, sort, &spec->top.measure, err) ||
           error_wrap(err, "sort");
}

/* The parameters that only some routes have. */
static bool take_shape(struct read_request *request, struct parameters *parameters,
                       struct error *err) {
    struct report_spec *spec = &request->report;
    const struct schema *schema = spec->figures->schema;
    if (request->kind == READ_TOP) return take_ranking(&spec->query, parameters, schema, err);
    if (!take_buckets(request, parameters, err)) return false;
    return request->kind == READ_COUNTS ||
           (take_groups(&spec->query, parameters, schema, err) &&
            take_comparison(spec, parameters, err) && take_page(spec, parameters, err));
}

bool source_parse(struct text text, struct source *source) {
    static const char *const names[] = {
        [SOURCE_BEST] = "best", [SOURCE_STREAM] = "stream", [SOURCE_FINAL] = "final"};
    for (*source = (struct source){0}; source->kind < SOURCE_RUN; source->kind++)
        if (text_is(text, names[source->kind])) return true;
    if (!text_skip(&text, "run:") || !text.size || text.size > LONGEST_RUN_ID) return false;
    memcpy(source->run, text.data, text.size);
    return true;
}

bool take_moment(struct parameters *parameters, const char *name, const struct zone *zone,
                 int64_t *out, struct error *err) {
    const struct text text = parameters_take(parameters, name);
    return !text.data || moment_parse(name, text, zone, out, err);
}

bool take_source(struct parameters *parameters, const struct zone *zone, struct source *source,
                 struct error *err) {
    const struct text text = parameters_take(parameters, "source");
    return (!text.data || source_parse(text, source) ||
            not_one_of("source", text, "best, stream, final or run:ID", err)) &&
           take_moment(parameters, "at", zone, &source->at, err);
}

bool take_id_format(struct parameters *parameters, bool *as_text, struct error *err) {
    const struct text ids = parameters_take(parameters, "ids");
    *as_text = text_is(ids, "string");
    return !ids.data || *as_text || not_one_of("ids", ids, "\"string\"", err);
}

static bool take_presentation(struct read_request *request, struct parameters *parameters,
                              struct error *err) {
    static const char *const formats[] = {
        [FORMAT_JSON] = "json", [FORMAT_CSV] = "csv", [FORMAT_COLUMNS] = "columns"};
    return parameters_take_word(parameters, "format", formats, REPLY_FORMATS, &request->format,
                                err) &&
           parameters_take_switch(parameters, "names", &request->report.has_names, err) &&
           take_id_format(parameters, &request->ids_as_text, err);
}

static bool check_all_taken(enum read_kind kind, const struct parameters *parameters,
                            const struct schema *schema, struct error *err) {
    static const char *const own[] = {
        [READ_COUNTS] = "granularity, clip",
        [READ_CLICKS] = "granularity, clip, groupBy, compare, order, having, limit, offset",
        [READ_TOP] = "by, n, sort"};
    if (!parameters->list.count) return true;
    struct buffer known = {0};
    buffer_printf(&known,
                  "there are from, to, last, period, tz, %s, filter, source, at, format, names, "
                  "ids, and the filters ",
                  own[kind]);
    for (unsigned field = 0; field < field_count(schema); field++)
        buffer_printf(&known, "%s%s", field ? ", " : "", field_name(schema, field));
    parameters_check_taken(parameters, buffer_string(&known), err);
    buffer_free(&known);
    return false;
}

/* They are taken first, so that a stored dimension wins over a parameter of the same name. */
static bool take_filters(struct read_request *request, struct parameters *parameters,
                         const struct vocabulary *vocabulary, struct error *err) {
    struct query_spec *query = &request->report.query;
    const struct read_subject subject = request->subject;
    if (!filters_take(&query->filters, vocabulary->figures.schema, parameters, err)) return false;
    parameters_strip_prefixes(parameters);
    return take_named_filter(query, parameters, vocabulary, err) &&
           (subject.kind == NO_SUBJECT ||
            filters_require_id(&query->filters, subject.kind, subject.id, err));
}

bool read_request_parse(struct read_request *request, struct text query_string,
                        const struct vocabulary *vocabulary, const struct session *session,
                        int64_t now, struct error *err) {
    struct query_spec *query = &request->report.query;
    struct parameters parameters = {0};
    request->report.figures = &vocabulary->figures;
    const bool ok = parameters_parse(&parameters, query_string, err) &&
                    take_filters(request, &parameters, vocabulary, err) &&
                    take_report_zone(request, &parameters, session, err) &&
                    take_range(&query->time, &parameters, now, err) &&
                    take_shape(request, &parameters, err) &&
                    take_source(&parameters, query->time.zone, &query->source, err) &&
                    take_presentation(request, &parameters, err) &&
                    check_all_taken(request->kind, &parameters, vocabulary->figures.schema, err);
    parameters_free(&parameters);
    return ok;
}

void read_request_free(struct read_request *request) {
    filters_free(&request->report.query.filters);
}
