/* What a read route was asked. */
#pragma once

#include "query/filter.h"
#include "query/plan/plan.h"

enum query_kind { QUERY_COUNTS, QUERY_CLICKS, QUERY_TOP };

struct query {
    enum query_kind kind;
    struct span range;
    const struct zone *zone;
    enum granularity granularity;
    struct filters filters;
    unsigned group_count, groups[MOST_FIELDS];
    unsigned top_size, sort_measure;
    struct source source;
    bool as_csv, ids_as_text;
};

struct named_filter {
    const char *name, *query_string;
};

/* What a request's words refer to. */
struct vocabulary {
    const struct schema *schema;
    const struct named_filter *filters;
    size_t filter_count;
};

/* Fails with ERR_INVALID. The caller calls query_free even then. */
bool query_parse(struct query *query, enum query_kind kind, struct text query_string,
                 const struct vocabulary *vocabulary, int64_t now, struct error *err);
void query_free(struct query *query);

/* best, stream, final or run:ID. */
bool source_parse(struct text text, struct source *source);
/* Takes the parameter `ids`. */
bool query_take_ids(struct parameters *parameters, bool *as_text, struct error *err);
