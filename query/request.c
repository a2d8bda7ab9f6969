#include "query/request.h"

#include "query/range.h"
#include "storage/base/numbers.h"

enum { USUAL_TOP_SIZE = 100, LARGEST_TOP_SIZE = 10000 };

static bool not_one_of(const char *name, struct text value, const char *choices,
                       struct error *err) {
    return error_set(err, ERR_INVALID, "%s: \"%.*s\" is not %s", name, TEXT_SHOWN(value), choices);
}

static bool take_zone(struct query *query, struct parameters *parameters, struct error *err) {
    struct text name = parameters_take(parameters, "tz");
    char room[LONGEST_VALUE];
    name.size = min_u64(name.size, sizeof room);
    for (size_t i = 0; i < name.size; i++)
        room[i] = (char)(name.data[i] == ' ' ? '+' : name.data[i]); /* Etc/GMT+5 */
    return !name.data || zone_find((struct text){room, name.size}, &query->zone, err) ||
           error_wrap(err, "tz");
}

static bool take_range(struct query *query, struct parameters *parameters, int64_t now,
                       struct error *err) {
    const struct range_words words = {parameters_take(parameters, "from"),
                                      parameters_take(parameters, "to"),
                                      parameters_take(parameters, "last"), false};
    return range_parse(words, query->zone, now, &query->range, err);
}

static bool take_granularity(struct query *query, struct parameters *parameters,
                             struct error *err) {
    struct text name = parameters_take(parameters, "granularity");
    if (!name.data) return true;
    for (query->granularity = 0; query->granularity < GRANULARITY_COUNT; query->granularity++)
        if (text_is(name, granularity_name(query->granularity))) return true;
    return not_one_of("granularity", name, "minute, hour, day, week, month or total", err);
}

static bool take_named_filter(struct query *query, struct parameters *parameters,
                              const struct vocabulary *vocabulary, struct error *err) {
    struct text name = parameters_take(parameters, "filter");
    for (size_t i = 0; name.data && i < vocabulary->filter_count; i++)
        if (text_is(name, vocabulary->filters[i].name))
            return filters_parse(&query->filters, vocabulary->schema,
                                 text_of(vocabulary->filters[i].query_string), err);
    return !name.data || not_one_of("filter", name, "named under \"filters\" in the config", err);
}

static bool take_groups(struct query *query, struct parameters *parameters,
                        const struct schema *schema, struct error *err) {
    struct text list = parameters_take(parameters, "groupBy"),
                other = parameters_take(parameters, "group_by");
    if (list.data && other.data)
        return error_set(err, ERR_INVALID, "give either groupBy or group_by, not both");
    for (list = list.data ? list : other; list.data;) {
        unsigned field;
        if (!field_find(schema, "groupBy", text_trim(text_split(&list, ',')), &field, err))
            return false;
        for (unsigned g = 0; g < query->group_count; g++)
            if (query->groups[g] == field)
                return error_set(err, ERR_INVALID, "groupBy: %s is listed twice",
                                 field_name(schema, field));
        query->groups[query->group_count++] = field;
    }
    return true;
}

static bool take_ranking(struct query *query, struct parameters *parameters,
                         const struct schema *schema, struct error *err) {
    const struct text by = parameters_take(parameters, "by"), n = parameters_take(parameters, "n"),
                      sort = parameters_take(parameters, "sort");
    query->groups[query->group_count++] = ID_AD;
    if (by.data && !field_find(schema, "by", by, &query->groups[0], err)) return false;
    uint64_t size = USUAL_TOP_SIZE;
    if (n.data && (!text_to_u64(n, &size) || size < 1 || size > LARGEST_TOP_SIZE))
        return not_one_of("n", n, "a number from 1 to 10000", err);
    const int measure = sort.data ? column_defs_find(&schema->measures, sort) : MEASURE_VALID;
    if (measure < 0) return not_one_of("sort", sort, "valid, invalid or a configured measure", err);
    query->top_size = (unsigned)size;
    query->sort_measure = (unsigned)measure;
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

static bool take_source(struct query *query, struct parameters *parameters, struct error *err) {
    const struct text source = parameters_take(parameters, "source");
    return !source.data || source_parse(source, &query->source) ||
           not_one_of("source", source, "best, stream, final or run:ID", err);
}

bool query_take_ids(struct parameters *parameters, bool *as_text, struct error *err) {
    const struct text ids = parameters_take(parameters, "ids");
    *as_text = text_is(ids, "string");
    return !ids.data || *as_text || not_one_of("ids", ids, "\"string\"", err);
}

static bool take_presentation(struct query *query, struct parameters *parameters,
                              struct error *err) {
    const struct text format = parameters_take(parameters, "format");
    query->as_csv = text_is(format, "csv");
    if (format.data && !query->as_csv && !text_is(format, "json"))
        return not_one_of("format", format, "json or csv", err);
    return query_take_ids(parameters, &query->ids_as_text, err);
}

static bool check_all_taken(enum query_kind kind, const struct parameters *parameters,
                            const struct schema *schema, struct error *err) {
    static const char *const own[] = {"granularity", "granularity, groupBy", "by, n, sort"};
    if (!parameters->list.count) return true;
    struct buffer known = {0};
    buffer_printf(&known,
                  "there are from, to, last, tz, %s, filter, source, format, ids, and the filters ",
                  own[kind]);
    field_list_names(schema, &known);
    parameters_check_taken(parameters, buffer_string(&known), err);
    buffer_free(&known);
    return false;
}

/* Filters are taken first, so that a stored dimension wins over a parameter of the same name. */
static bool take_all(struct query *query, struct parameters *parameters,
                     const struct vocabulary *vocabulary, int64_t now, struct error *err) {
    const struct schema *schema = vocabulary->schema;
    return filters_take(&query->filters, schema, parameters, err) &&
           take_named_filter(query, parameters, vocabulary, err) &&
           take_zone(query, parameters, err) && take_range(query, parameters, now, err) &&
           (query->kind == QUERY_TOP ? take_ranking(query, parameters, schema, err)
                                     : take_granularity(query, parameters, err)) &&
           (query->kind != QUERY_CLICKS || take_groups(query, parameters, schema, err)) &&
           take_source(query, parameters, err) && take_presentation(query, parameters, err) &&
           check_all_taken(query->kind, parameters, schema, err);
}

bool query_parse(struct query *query, enum query_kind kind, struct text query_string,
                 const struct vocabulary *vocabulary, int64_t now, struct error *err) {
    static const enum granularity usual[] = {
        [QUERY_COUNTS] = BY_MINUTE, [QUERY_CLICKS] = BY_DAY, [QUERY_TOP] = BY_TOTAL};
    *query = (struct query){.kind = kind, .zone = zone_utc(), .granularity = usual[kind]};
    struct parameters parameters = {0};
    bool ok = parameters_parse(&parameters, query_string, err) &&
              take_all(query, &parameters, vocabulary, now, err);
    parameters_free(&parameters);
    return ok;
}

void query_free(struct query *query) { filters_free(&query->filters); }
