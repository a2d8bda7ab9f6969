/* GET /v1/profiles lists and searches; GET /v1/profiles/stored gives all of them, for a sync. */
#include "http/api/reply.h"
#include "http/api/request/filter_parse.h"
#include "http/api/request/page_parse.h"
#include "http/api/route.h"
#include "query/report/listing.h"

enum { USUAL_PAGE = 100, LONGEST_PAGE = 10000 };

/* Every field of its kind is written, so that posting the row gives just this profile. */
static void write_profile(const struct listed_profile *listed, bool ids_as_text,
                          struct buffer *out) {
    const struct profile *profile = &listed->profile;
    json_open_object(out, NULL);
    for (enum id_kind kind = 0; kind <= listed->kind; kind++) {
        json_key(out, id_kind_name(kind));
        json_write_id(out, listed->ids[kind], ids_as_text);
    }
    for (enum profile_field field = 0; field < PROFILE_FIELDS; field++) {
        if (!profile_kind_has(listed->kind, field)) continue;
        const struct amount *budget = &profile->values[field].amount;
        if (profile_field_is_budget(field) && profile_has(profile, field))
            json_add_amount(out, profile_field_name(field), budget->units, budget->decimals);
        else
            json_add_text(out, profile_field_name(field), profile_text(profile, field));
    }
    json_close_object(out);
}

static bool take_listing(struct listing_spec *spec, const struct call *call,
                         struct parameters *parameters, struct error *err) {
    const char *const kinds[] = {id_kind_name(ID_ACCOUNT), id_kind_name(ID_CAMPAIGN),
                                 id_kind_name(ID_AD)};
    unsigned kind = ID_KINDS;
    if (!parameters_take_word(parameters, "kind", kinds, ID_KINDS, &kind, err)) return false;
    spec->kinds = kind < ID_KINDS ? 1U << kind : (1U << ID_KINDS) - 1;
    spec->search = parameters_take(parameters, "q");
    if (spec->search.size > LONGEST_PROFILE_NAME)
        return error_set(err, ERR_INVALID, "q is longer than any name, at over 512 bytes");
    return filters_take_owners(&spec->filters, store_schema(call->store), parameters, err) &&
           parameters_take_number(parameters, "n", 1, LONGEST_PAGE, &spec->limit, err) &&
           parameters_take_number(parameters, "offset", 0, LARGEST_OFFSET, &spec->offset, err);
}

bool route_list_profiles(struct call *call, struct error *err) {
    struct snapshot *snapshot = store_snapshot(call->store);
    const struct session session = call_session(call, snapshot);
    struct buffer *out = &call->exchange->reply;
    struct parameters parameters = {0};
    struct listing_spec spec = {.limit = USUAL_PAGE};
    struct profile_listing listing = {0};
    bool ids_as_text = false;
    const bool ok =
        parameters_parse(&parameters, call->exchange->query, err) &&
        take_listing(&spec, call, &parameters, err) &&
        take_id_format(&parameters, &ids_as_text, err) &&
        parameters_check_taken(&parameters,
                               "there are kind, account, campaign, q, n, offset and ids", err) &&
        listing_make(&session, &spec, &listing, err);
    if (ok) {
        json_open_object(out, NULL);
        json_open_array(out, "profiles");
        for (size_t i = 0; i < listing.count; i++)
            write_profile(&listing.items[i], ids_as_text, out);
        json_close_array(out);
        json_end_line(out);
    }
    free(listing.items);
    filters_free(&spec.filters);
    parameters_free(&parameters);
    snapshot_release(snapshot);
    return ok && buffer_check(out, err);
}

static bool write_stored(const struct catalog *catalog, const struct profile_entry *entry,
                         struct buffer *out, struct error *err) {
    const struct ad_key key = listed_key(catalog, entry->key);
    struct listed_profile listed = {.kind = profile_key_kind(entry->key)};
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        listed.ids[kind] = catalog_id(catalog, kind, ad_key_ordinal(key, kind));
        if (id_is_erased(listed.ids[kind])) return erased_meanwhile(err);
    }
    profile_decode(entry->bytes, &listed.profile);
    write_profile(&listed, false, out);
    buffer_add_char(out, '\n');
    return true;
}

/* A page's token is the key that it starts at. The route's scope has all accounts. */
bool route_stored_profiles(struct call *call, struct error *err) {
    struct parameters parameters = {0};
    uint64_t first = 0, limit = LONGEST_PAGE;
    bool ok = parameters_parse(&parameters, call->exchange->query, err) &&
              parameters_take_number(&parameters, "page", 1, INT64_MAX, &first, err) &&
              parameters_take_number(&parameters, "limit", 1, LONGEST_PAGE, &limit, err) &&
              parameters_check_taken(&parameters, "there are limit and page", err);
    parameters_free(&parameters);
    struct snapshot *snapshot = store_snapshot(call->store);
    struct profile_scan scan = profiles_scan(snapshot->profiles, first, UINT64_MAX);
    struct profile_entry entry;
    for (; ok && limit > 0 && profile_scan_next(&scan, &entry); limit--)
        ok = write_stored(store_catalog(call->store), &entry, &call->exchange->reply, err);
    if (ok)
        exchange_add_header(call->exchange, "Clickroll-Next-Page",
                            profile_scan_next(&scan, &entry) ? count_text(entry.key).text : "none");
    call->exchange->content_type = "application/x-ndjson";
    snapshot_release(snapshot);
    return ok && buffer_check(&call->exchange->reply, err);
}
