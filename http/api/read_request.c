#include "http/api/read_request.h"

#include "http/api/filter_parse.h"
#include "http/api/range.h"
#include "storage/base/numbers.h"

enum { USUAL_TOP_SIZE = 100, LARGEST_TOP_SIZE = 10000 };

static bool not_one_of(const char *name, struct text value, const char *choices,
                       struct error *err) {
    return error_set(err, ERR_INVALID, "%s: \"%.*s\" is not %s", name, TEXT_SHOWN(value), choices);
}

static void field_list_names(const struct schema *schema, struct buffer *out) {
    for (unsigned field = 0; field < field_count(schema); field++)
        buffer_printf(out, "%s%s", field ? ", " : "", field_name(schema, field));
}

/* `parameter` is where `name` was found, for the message. */
static bool field_find(const struct schema *schema, const char *parameter, struct text name,
                       unsigned *field, struct error *err) {
    for (*field = 0; *field < field_count(schema); ++*field)
        if (text_is(name, field_name(schema, *field))) return true;
    struct buffer names = {0};
    field_list_names(schema, &names);
    error_set(err, ERR_INVALID, "%s: \"%.*s\" is not one of %s", parameter, TEXT_SHOWN(name),
              buffer_string(&names));
    buffer_free(&names);
    return false;
}

bool take_zone(struct parameters *parameters, const struct zone **zone, struct error *err) {
    struct text name = parameters_take(parameters, "tz");
    char room[LONGEST_VALUE];
    name.size = min_u64(name.size, sizeof room);
    for (size_t i = 0; i < name.size; i++)
        room[i] = (char)(name.data[i] == ' ' ? '+' : name.data[i]); /* Etc/GMT+5 */
    return !name.data || zone_find((struct text){room, name.size}, zone, err) ||
           error_wrap(err, "tz");
}

static bool take_range(struct query_spec *spec, struct parameters *parameters, int64_t now,
                       struct error *err) {
    const struct range_words words = {.from = parameters_take(parameters, "from"),
                                      .to = parameters_take(parameters, "to"),
                                      .last = parameters_take(parameters, "last")};
    return range_parse(words, spec->zone, now, &spec->range, err);
}

static bool take_granularity(struct query_spec *spec, struct parameters *parameters,
                             struct error *err) {
    struct text name = parameters_take(parameters, "granularity");
    if (!name.data) return true;
    for (spec->granularity = 0; spec->granularity < GRANULARITY_COUNT; spec->granularity++)
        if (text_is(name, granularity_name(spec->granularity))) return true;
    return not_one_of("granularity", name, "minute, hour, day, week, month or total", err);
}

static bool take_named_filter(struct query_spec *spec, struct parameters *parameters,
                              const struct vocabulary *vocabulary, struct error *err) {
    struct text name = parameters_take(parameters, "filter");
    for (size_t i = 0; name.data && i < vocabulary->filter_count; i++)
        if (text_is(name, vocabulary->filters[i].name))
            return filters_parse(&spec->filters, vocabulary->schema,
                                 text_of(vocabulary->filters[i].query_string), err);
    return !name.data || not_one_of("filter", name, "named under \"filters\" in the config", err);
}

static bool take_groups(struct query_spec *spec, struct parameters *parameters,
                        const struct schema *schema, struct error *err) {
    struct text list = parameters_take(parameters, "groupBy"),
                other = parameters_take(parameters, "group_by");
    if (list.data && other.data)
        return error_set(err, ERR_INVALID, "give either groupBy or group_by, not both");
    for (list = list.data ? list : other; list.data;) {
        unsigned field;
        if (!field_find(schema, "groupBy", text_trim(text_split(&list, ',')), &field, err))
            return false;
        for (unsigned g = 0; g < spec->group_count; g++)
            if (spec->groups[g] == field)
                return error_set(err, ERR_INVALID, "groupBy: %s is listed twice",
                                 field_name(schema, field));
        spec->groups[spec->group_count++] = field;
    }
    return true;
}

static bool take_ranking(struct query_spec *spec, struct parameters *parameters,
                         const struct schema *schema, struct error *err) {
    const struct text by = parameters_take(parameters, "by"), n = parameters_take(parameters, "n"),
                      sort = parameters_take(parameters, "sort");
    spec->groups[spec->group_count++] = ID_AD;
    if (by.data && !field_find(schema, "by", by, &spec->groups[0], err)) return false;
    uint64_t size = USUAL_TOP_SIZE;
    if (n.data && (!text_to_u64(n, &size) || size < 1 || size > LARGEST_TOP_SIZE))
        return not_one_of("n", n, "a number from 1 to 10000", err);
    const int measure = sort.data ? column_defs_find(&schema->measures, sort) : MEASURE_VALID;
    if (measure < 0) return not_one_of("sort", sort, "valid, invalid or a configured measure", err);
    spec->top = (struct top){.size = (unsigned)size, .measure = (unsigned)measure};
    return true;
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
    const struct text format = parameters_take(parameters, "format");
    request->as_csv = text_is(format, "csv");
    if (format.data && !request->as_csv && !text_is(format, "json"))
        return not_one_of("format", format, "json or csv", err);
    return take_id_format(parameters, &request->ids_as_text, err);
}

static bool check_all_taken(enum read_kind kind, const struct parameters *parameters,
                            const struct schema *schema, struct error *err) {
    static const char *const own[] = {"granularity", "granularity, groupBy", "by, n, sort"};
    if (!parameters->list.count) return true;
    struct buffer known = {0};
    buffer_printf(
        &known,
        "there are from, to, last, tz, %s, filter, source, at, format, ids, and the filters ",
        own[kind]);
    field_list_names(schema, &known);
    parameters_check_taken(parameters, buffer_string(&known), err);
    buffer_free(&known);
    return false;
}

/* Filters are taken first, so that a stored dimension wins over a parameter of the same name. */
static bool take_all(struct read_request *request, struct parameters *parameters,
                     const struct vocabulary *vocabulary, int64_t now, struct error *err) {
    const struct schema *schema = vocabulary->schema;
    struct query_spec *spec = &request->spec;
    if (!filters_take(&spec->filters, schema, parameters, err)) return false;
    parameters_strip_prefixes(parameters);
    return take_named_filter(spec, parameters, vocabulary, err) &&
           take_zone(parameters, &spec->zone, err) && take_range(spec, parameters, now, err) &&
           (request->kind == READ_TOP ? take_ranking(spec, parameters, schema, err)
                                      : take_granularity(spec, parameters, err)) &&
           (request->kind != READ_CLICKS || take_groups(spec, parameters, schema, err)) &&
           take_source(parameters, spec->zone, &spec->source, err) &&
           take_presentation(request, parameters, err) &&
           check_all_taken(request->kind, parameters, schema, err);
}

bool read_request_parse(struct read_request *request, enum read_kind kind, struct text query_string,
                        const struct vocabulary *vocabulary, int64_t now, struct error *err) {
    static const enum granularity usual[] = {
        [READ_COUNTS] = BY_MINUTE, [READ_CLICKS] = BY_DAY, [READ_TOP] = BY_TOTAL};
    *request = (struct read_request){.kind = kind,
                                     .spec = {.zone = zone_utc(), .granularity = usual[kind]}};
    struct parameters parameters = {0};
    bool ok = parameters_parse(&parameters, query_string, err) &&
              take_all(request, &parameters, vocabulary, now, err);
    parameters_free(&parameters);
    return ok;
}

void read_request_free(struct read_request *request) { filters_free(&request->spec.filters); }
