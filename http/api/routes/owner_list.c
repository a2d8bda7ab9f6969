/* /v1/owners: lists the owners of the stream's ads, and compares another node's list. */
#include "http/api/reply.h"
#include "http/api/request/control.h"
#include "http/api/request/parameters.h"

enum { LONGEST_OWNER_PAGE = 10000 };

/* False if the stream has no rows of the ad, or if any of its ids has been erased. */
static bool find_owner(const struct catalog *catalog, uint32_t ad, struct id ids[ID_KINDS]) {
    struct ad_key key;
    if (!catalog_owner(catalog, ad, &key)) return false;
    ids[ID_ACCOUNT] = catalog_id(catalog, ID_ACCOUNT, key.account);
    ids[ID_CAMPAIGN] = catalog_id(catalog, ID_CAMPAIGN, key.campaign);
    ids[ID_AD] = catalog_id(catalog, ID_AD, ad);
    return !id_is_erased(ids[ID_ACCOUNT]) && !id_is_erased(ids[ID_AD]);
}

/* A page's token is the ordinal that it starts at. */
bool route_list_owners(struct call *call, struct error *err) {
    const struct catalog *catalog = store_catalog(call->store);
    struct buffer *out = &call->exchange->reply;
    struct parameters parameters = {0};
    uint64_t first = 1, limit = LONGEST_OWNER_PAGE;
    const bool ok =
        parameters_parse(&parameters, call->exchange->query, err) &&
        parameters_take_number(&parameters, "page", 1, UINT32_MAX, &first, err) &&
        parameters_take_number(&parameters, "limit", 1, LONGEST_OWNER_PAGE, &limit, err) &&
        parameters_check_taken(&parameters, "there are limit and page", err);
    parameters_free(&parameters);
    if (!ok) return false;
    const uint64_t count = catalog_count(catalog, ID_AD), end = min_u64(first + limit, count);
    json_open_object(out, NULL);
    json_open_array(out, "owners");
    for (uint64_t ad = first; ad < end; ad++) {
        struct id ids[ID_KINDS];
        if (find_owner(catalog, (uint32_t)ad, ids)) json_write_owner(out, ids);
    }
    json_close_array(out);
    json_end_line(out);
    exchange_add_header(call->exchange, "Clickroll-Next-Page",
                        end < count ? count_text(end).text : "none");
    return buffer_check(out, err);
}

/* Counts in `unknown` an ad that the stream has no rows of. */
static bool write_if_other(const struct catalog *catalog, json_t *listed, struct arena *texts,
                           struct buffer *out, uint64_t *unknown, struct error *err) {
    struct id theirs[ID_KINDS], ours[ID_KINDS];
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        if (!control_id(listed, kind, texts, &theirs[kind], err)) return false;
    if (id_is_null(theirs[ID_AD])) return error_set(err, ERR_INVALID, "each owner needs an ad");
    char digits[U64_DIGITS];
    uint32_t ordinal;
    if (catalog_find_erased(catalog, ID_ACCOUNT, id_text(theirs[ID_ACCOUNT], digits), &ordinal) ||
        catalog_find_erased(catalog, ID_AD, id_text(theirs[ID_AD], digits), &ordinal))
        return true;
    if (!catalog_find(catalog, ID_AD, theirs[ID_AD], &ordinal) ||
        !catalog_owner(catalog, ordinal, &(struct ad_key){0}))
        ++*unknown;
    else if (!find_owner(catalog, ordinal, ours) ||
             !id_equal(ours[ID_ACCOUNT], theirs[ID_ACCOUNT]) ||
             !id_equal(ours[ID_CAMPAIGN], theirs[ID_CAMPAIGN]))
        json_write_owner(out, theirs);
    return true;
}

bool route_diff_owners(struct call *call, struct error *err) {
    enum { LONGEST_OWNER_BYTES = 1024 };
    struct buffer *out = &call->exchange->reply;
    struct text text;
    if (call->exchange->body_size > (size_t)LONGEST_OWNER_PAGE * LONGEST_OWNER_BYTES)
        return error_set(err, ERR_BODY_TOO_LARGE, "send one page of owners at a time");
    if (!exchange_body(call->exchange, &text, err)) return false;
    json_t *body = json_loadb(text.data, text.size, 0, NULL),
           *list = json_object_get(body, "owners");
    struct arena texts = {0};
    uint64_t unknown = 0;
    bool ok = json_is_array(list) ||
              error_set(err, ERR_BAD_BODY, "the body must be a page of GET /v1/owners");
    json_open_object(out, NULL);
    json_open_array(out, "owners");
    for (size_t i = 0; ok && i < json_array_size(list); i++)
        ok = write_if_other(store_catalog(call->store), json_array_get(list, i), &texts, out,
                            &unknown, err);
    json_close_array(out);
    json_add_number(out, "unknown", unknown);
    json_end_line(out);
    arena_free(&texts);
    json_decref(body);
    return ok && buffer_check(out, err);
}
