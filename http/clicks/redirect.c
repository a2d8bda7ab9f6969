#include "http/clicks/redirect.h"

#include "http/api/reply.h"
#include "http/clicks/forwarded.h"
#include "storage/base/log.h"
#include "storage/base/time/clock.h"

const char *redirect_outcome_name(enum redirect_outcome outcome) {
    static const char *const names[REDIRECT_OUTCOMES] = {
        "saved", "expired", "unsaved", "erased", "bad_link", "prefetch", "head"};
    return names[outcome];
}

/* One request. */
struct redirect {
    struct saving saving; /* first, so that the two convert */
    struct redirector *redirector;
    struct exchange *exchange;
    int64_t began_ns;
    unsigned epoch;
    bool is_expired;
};

static void finish(const struct redirect *redirect, enum redirect_outcome outcome) {
    redirect->redirector->outcomes[outcome]++;
    meter_count(&redirect->redirector->meter, redirect->exchange->status,
                clock_steady_ns() - redirect->began_ns);
    exchange_finish(redirect->exchange);
}

static void refuse(const struct redirect *redirect, enum redirect_outcome outcome,
                   const struct error *err) {
    reply_error(redirect->exchange, err);
    finish(redirect, outcome);
}

/* The viewer is sent on all the same: a lost click costs less than a lost customer. */
static void finish_unsaved(const struct redirect *redirect, const struct error *failure) {
    if (!atomic_exchange(&redirect->redirector->is_failing, true))
        log_event(LOG_ERROR, "clicks are redirected but not saved: %s", failure->message);
    finish(redirect, REDIRECT_UNSAVED);
}

static void on_saved(struct saving *saving, const struct error *failure) {
    struct redirect *redirect = (struct redirect *)saving;
    struct redirector *redirector = redirect->redirector;
    collector_leave(redirector->collector, redirect->epoch);
    if (failure) {
        finish_unsaved(redirect, failure);
    } else {
        if (redirector->is_failing && atomic_exchange(&redirector->is_failing, false))
            log_event(LOG_INFO, "clicks are saved again");
        redirector->collector->counts.accepted++;
        finish(redirect, redirect->is_expired ? REDIRECT_EXPIRED : REDIRECT_SAVED);
    }
    buffer_free(&saving->entries);
    free(redirect);
}

static bool is_prefetch(const struct exchange *exchange) {
    static const char *const names[] = {"Sec-Purpose", "Purpose", "X-Moz", "X-Purpose"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *purpose = exchange_header(exchange, names[i]);
        if (purpose && (strcasestr(purpose, "prefetch") || strcasestr(purpose, "preview")))
            return true;
    }
    return false;
}

/* The result may lie in `room`. */
static struct text viewer_address(const struct redirect *redirect, struct ip_text *room) {
    const struct text peer = exchange_peer(redirect->exchange);
    struct forwarding forwarding = {.proxies = redirect->redirector->proxies};
    struct text header;
    size_t position = 0;
    const bool is_forwarded =
        exchange_next_header_back(redirect->exchange, "X-Forwarded-For", &position, &header);
    if ((!is_forwarded && !memchr(peer.data, ':', peer.size)) ||
        !ip_parse(peer, &forwarding.address))
        return peer;
    for (bool has_more = is_forwarded; has_more;
         has_more =
             exchange_next_header_back(redirect->exchange, "X-Forwarded-For", &position, &header))
        forwarding_follow(&forwarding, header);
    *room = ip_format(forwarding.address);
    return text_of(room->text);
}

static struct text viewer_agent(const struct exchange *exchange) {
    const char *agent = exchange_header(exchange, "User-Agent");
    const struct text value =
        agent ? text_trim((struct text){agent, strnlen(agent, LONGEST_AGENT)}) : TEXT("");
    return means_unknown(value) ? TEXT("") : value;
}

/* The saving is left empty if the click's account or ad is erased. Fails with ERR_INVALID for a bad
 * claim. */
static bool collect_click(struct redirect *redirect, const struct link *link, struct error *err) {
    const struct redirector *redirector = redirect->redirector;
    struct ip_text address;
    const struct redirect_facts facts = {.ip = viewer_address(redirect, &address),
                                         .agent = viewer_agent(redirect->exchange),
                                         .shown = link->shown,
                                         .is_expired = link->is_expired};
    return collector_read_link(redirector->collector, redirector->outlet,
                               buffer_text(&link->claims.bytes), &facts, &redirect->saving, err);
}

static void point_on(struct exchange *exchange, const struct link *link) {
    const bool is_beacon = strcmp(exchange->method, "POST") == 0;
    exchange->status = is_beacon ? 202 : 302;
    exchange_add_header(exchange, is_beacon ? "Access-Control-Allow-Origin" : "Location",
                        is_beacon ? "*" : link->location.data);
}

/* Returns whether the outlet has the click, and will finish the exchange. */
static bool submit(struct redirect *redirect, struct error *err) {
    struct redirect *lasting = allocate_raw(1, sizeof *lasting, err);
    if (!lasting) return false;
    *lasting = *redirect;
    lasting->saving.on_done = on_saved;
    redirect->redirector->outlet->submit(redirect->redirector->outlet->context, &lasting->saving);
    return true;
}

static void follow(struct redirect *redirect, const struct link *link) {
    struct collector *collector = redirect->redirector->collector;
    struct error err;
    redirect->is_expired = link->is_expired;
    redirect->epoch = collector_enter(collector);
    const bool is_read = collect_click(redirect, link, &err),
               is_refused = !is_read && err.code == ERR_INVALID;
    const bool is_wanted = redirect->saving.count && !redirect->exchange->is_head;
    if (!is_refused) point_on(redirect->exchange, link);
    if (is_read && is_wanted && submit(redirect, &err)) return;

    collector_leave(collector, redirect->epoch);
    buffer_free(&redirect->saving.entries);
    if (is_refused)
        refuse(redirect, REDIRECT_BAD_LINK, &err);
    else if (!is_read || is_wanted)
        finish_unsaved(redirect, &err);
    else
        finish(redirect, redirect->exchange->is_head ? REDIRECT_HEAD : REDIRECT_ERASED);
}

/* A page on any site may send a beacon. */
static void answer_other_method(struct exchange *exchange) {
    struct error err;
    exchange_add_header(exchange, "Allow", "GET, POST");
    if (strcmp(exchange->method, "OPTIONS") == 0) {
        exchange->status = 204;
        exchange_add_header(exchange, "Access-Control-Allow-Origin", "*");
        exchange_add_header(exchange, "Access-Control-Allow-Headers", "*");
    } else {
        error_set(&err, ERR_METHOD, "a link takes GET or POST, not %s", exchange->method);
        reply_error(exchange, &err);
    }
    exchange_finish(exchange);
}

void redirect_handle(struct redirector *redirector, struct exchange *exchange) {
    exchange_add_header(exchange, "Cache-Control", "no-store");
    if (strcmp(exchange->method, "GET") != 0 && strcmp(exchange->method, "POST") != 0) {
        answer_other_method(exchange);
        return;
    }
    struct redirect redirect = {
        .redirector = redirector, .exchange = exchange, .began_ns = clock_steady_ns()};
    struct link link = {0};
    struct error err;
    if (!link_verify(redirector->keys, text_after(exchange->path, strlen(LINK_PREFIX)), clock_now(),
                     &link, &err)) {
        refuse(&redirect, REDIRECT_BAD_LINK, &err);
    } else if (is_prefetch(exchange)) {
        error_set(&err, ERR_FORBIDDEN, "a link is not to be fetched before it is clicked");
        refuse(&redirect, REDIRECT_PREFETCH, &err);
    } else {
        follow(&redirect, &link);
    }
    link_free(&link);
}
