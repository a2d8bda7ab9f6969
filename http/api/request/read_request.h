/* Turns the query string of a read route into the spec of a report, and the few choices on
 * how to show the answer. A new query parameter is read here. */
#pragma once

#include "http/api/request/parameters.h"
#include "http/api/request/subject.h"
#include "query/report/report.h"

/* The shape of the reply, which decides what parameters there are. */
enum read_kind {
    READ_COUNTS, /* one ad over time */
    READ_CLICKS, /* by time and by group */
    READ_TOP,    /* the largest groups */
};

enum reply_format { FORMAT_JSON, FORMAT_CSV, FORMAT_COLUMNS, REPLY_FORMATS };

/* Set the first two; the rest starts zeroed. */
struct read_request {
    enum read_kind kind;
    struct read_subject subject;

    struct report_spec report;
    char zone_name[LONGEST_VALUE + 1];
    enum reply_format format;
    bool ids_as_text;
};

/* A filter that the config defines, for `filter=name`. */
struct named_filter {
    const char *name, *query_string;
};

/* What a request's words refer to. */
struct vocabulary {
    struct figures figures; /* with the schema */
    const struct named_filter *filters;
    size_t filter_count;
};

/* Fails with ERR_INVALID. The caller calls read_request_free even then. `vocabulary` must outlive
 * the request. The session is used only for tz=account. */
bool read_request_parse(struct read_request *request, struct text query_string,
                        const struct vocabulary *vocabulary, const struct session *session,
                        int64_t now, struct error *err);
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
