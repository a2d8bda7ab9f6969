/* Query strings, each taken all the way to its reply on the sample store. An input is a byte of
 * choices, and then the query string. */
#include "http/api/render/render.h"
#include "storage/base/time/clock.h"
#include "tests/faults/disk.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/sample.h"

#include <jansson.h>

static struct error err;

enum { AD_COUNTS, ACCOUNT_CLICKS, CLICKS, TOP, ROUTES };
enum { ONE_ACCOUNT = ROUTES, OTHER_AD = 2 * ROUTES, SEARCHES = 0xF0 };

static struct {
    struct store *store;
    struct engine engine;
    struct vocabulary vocabulary;
    struct account_set one_account;
} server;

static void start_server(void) {
    static const struct named_filter filter = {"001", "country!=US"};
    server.store = sample_open(disk_fs(disk_create()));
    engine_init(&server.engine, server.store, NULL, (struct query_limits){1500, 1000, 10000});
    server.vocabulary = (struct vocabulary){
        .figures.schema = store_schema(server.store), .filters = &filter, .filter_count = 1};
    server.one_account = ACCOUNT_SET_EMPTY;
    struct figures *figures = &server.vocabulary.figures;
    require(figures_add_ratio(figures, "share", TEXT("100*invalid/valid"), &err) &&
            figures_add_ratio(figures, "cpc", TEXT("cost/valid"), &err) &&
            interner_add(&server.one_account.ids, TEXT(SAMPLE_ACCOUNT), &(uint32_t){0}, &err));
}

static struct read_request request_for(uint8_t choice) {
    const struct read_request requests[ROUTES] = {
        [AD_COUNTS] = {.kind = READ_COUNTS,
                       .subject = {ID_AD, text_of(choice & OTHER_AD ? "9" : "7")}},
        [ACCOUNT_CLICKS] = {.kind = READ_CLICKS, .subject = {ID_ACCOUNT, TEXT(SAMPLE_ACCOUNT)}},
        [CLICKS] = {.kind = READ_CLICKS, .subject.kind = NO_SUBJECT},
        [TOP] = {.kind = READ_TOP, .subject.kind = NO_SUBJECT}};
    return requests[choice % ROUTES];
}

static void check_json(struct text reply) {
    json_t *json = json_loadb(reply.data, reply.size, JSON_REJECT_DUPLICATES, NULL);
    require(json_is_object(json));
    json_decref(json);
}

/* Every line has as many cells as the header. */
static void check_csv(struct text reply) {
    size_t header_cells = 0, cells = 1;
    bool is_quoted = false;
    for (size_t i = 0; i < reply.size; i++) {
        is_quoted ^= reply.data[i] == '"';
        cells += !is_quoted && reply.data[i] == ',';
        if (is_quoted || reply.data[i] != '\n') continue;
        if (!header_cells) header_cells = cells;
        require(cells == header_cells);
        cells = 1;
    }
    require(header_cells && !is_quoted && cells == 1);
}

static void render_each_format(const struct session *session, struct read_request *request,
                               const struct report *report) {
    struct answer answer = {.request = request, .report = report};
    if (request->report.has_names && request->subject.kind != NO_SUBJECT)
        require(subject_find_name(session, request->subject, &request->report.query.filters,
                                  &answer.subject_name, &err));
    for (request->format = 0; request->format < REPLY_FORMATS; request->format++) {
        struct buffer reply = {0};
        (request->format == FORMAT_CSV ? render_csv : render_json)(&answer, &reply);
        (request->format == FORMAT_CSV ? check_csv : check_json)(buffer_text(&reply));
        require(!session->accounts || !strstr(buffer_string(&reply), SAMPLE_FOREIGN_WORD));
        buffer_free(&reply);
    }
}

static void answer(const struct session *session, struct read_request request, struct text words) {
    struct report report = {0};
    if (read_request_parse(&request, words, &server.vocabulary, session, SAMPLE_NOW, &err) &&
        report_make(session, &request.report, &report, &err)) {
        const struct buckets *buckets = &report.sums.buckets;
        const uint64_t limit = request.report.page.limit;
        for (size_t i = 0; i < buckets->count; i++)
            require(buckets->edges[i] < buckets->edges[i + 1]);
        require(!limit || report.sums.rows.count <= min_u64(limit, report.matched));
        render_each_format(session, &request, &report);
    }
    report_free(&report);
    read_request_free(&request);
}

void fuzz_queries(struct text input) {
    if (!server.store) start_server();
    const uint8_t choice = take_choice(&input);
    struct snapshot *snapshot = store_snapshot(server.store);
    const struct session session = {.engine = &server.engine,
                                    .snapshot = snapshot,
                                    .began_ms = clock_steady_ms(),
                                    .accounts = choice & ONE_ACCOUNT ? &server.one_account : NULL};
    if (choice >= SEARCHES)
        read_profiles(&session, input);
    else
        answer(&session, request_for(choice), input);
    snapshot_release(snapshot);
}

void seed_queries(const char *corpus) {
    static const struct {
        uint8_t choice;
        const char *words;
    } seeds[] = {
        {AD_COUNTS, "period=yesterday&tz=account&granularity=auto&names=true"},
        {AD_COUNTS | OTHER_AD | ONE_ACCOUNT, "last=2d&granularity=hour&tz=account&names=true"},
        {ACCOUNT_CLICKS, "period=this_month&tz=account&groupBy=campaign,ad&names=true&clip=true"},
        {CLICKS, "period=last_7_days&groupBy=ad&order=-cpc,ad&having=valid>=2&limit=3&offset=1"},
        {CLICKS, "period=today&granularity=total&groupBy=campaign&compare=previous&names=true"},
        {CLICKS | ONE_ACCOUNT, "last=30d&granularity=total&groupBy=weekday,hour_of_day,ad"},
        {TOP, "from=2026-10-14&to=2026-10-15&by=campaign&sort=cost&names=true&ids=string"},
        {SEARCHES, "BOOTS"}};
    struct seeding seeding = {.corpus = corpus};
    for (size_t i = 0; i < COUNT_OF(seeds); i++)
        write_seed(&seeding, (struct text){(const char *)&seeds[i].choice, 1},
                   text_of(seeds[i].words));
}
