/* Turns the query string of a read route into a query spec for the engine, and the few choices on
 * how to show the answer. A new query parameter is read here. */
#pragma once

#include "http/api/parameters.h"
#include "query/spec.h"

/* The shape of the reply, which decides what parameters there are. */
enum read_kind {
    READ_COUNTS, /* one ad over time */
    READ_CLICKS, /* by time and by group */
    READ_TOP,    /* the largest groups */
};

struct read_request {
    enum read_kind kind;
    struct query_spec spec;
    bool as_csv, ids_as_text;
};

/* A filter that the config defines, for `filter=name`. */
struct named_filter {
    const char *name, *query_string;
};

/* What a request's words refer to. */
struct vocabulary {
    const struct schema *schema;
    const struct named_filter *filters;
    size_t filter_count;
};

/* Fails with ERR_INVALID. The caller calls read_request_free even then. */
bool read_request_parse(struct read_request *request, enum read_kind kind, struct text query_string,
                        const struct vocabulary *vocabulary, int64_t now, struct error *err);
void read_request_free(struct read_request *request);

/* best, stream, final or run:ID. */
bool source_parse(struct text text, struct source *source);
/* Each takes its parameters if they are there: `tz`; `source` and `at`; an instant such as `at`. */
bool take_zone(struct parameters *parameters, const struct zone **zone, struct error *err);
bool take_source(struct parameters *parameters, const struct zone *zone, struct source *source,
                 struct error *err);
bool take_moment(struct parameters *parameters, const char *name, const struct zone *zone,
                 int64_t *out, struct error *err);
/* Takes the parameter `ids`. */
bool take_id_format(struct parameters *parameters, bool *as_text, struct error *err);
