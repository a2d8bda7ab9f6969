#include "http/api/advice.h"

#include "query/plan/plan.h"
#include "storage/base/time/instant.h"

struct advisor {
    const struct snapshot *snapshot;
    const struct query_spec *spec;
    size_t most_buckets;
};

/* What decides which data a query needs. */
struct offer {
    struct bucket_options time;
    struct source source;
};

/* No advice is given unless the planner accepts it. */
static bool works(const struct advisor *advisor, const struct offer *offer) {
    struct buckets buckets = {0};
    struct plan plan = {0};
    struct error ignored;
    const struct plan_options options = {.snapshot = advisor->snapshot,
                                         .buckets = &buckets,
                                         .source = &offer->source,
                                         .zone = offer->time.zone,
                                         .most_reads = SIZE_MAX};
    const bool ok = offer->time.range.from < offer->time.range.to &&
                    buckets_cut(&buckets, &offer->time, advisor->most_buckets, &ignored) &&
                    plan_make(&plan, &options, &ignored);
    plan_free(&plan);
    free(buckets.edges);
    return ok;
}

/* The query in whole UTC windows of `tier`, from no earlier than `earliest`. It keeps its source if
 * that works, and otherwise reads the stream. */
static bool find_offer(const struct advisor *advisor, enum tier tier, int64_t earliest,
                       struct offer *offer) {
    const struct query_spec *spec = advisor->spec;
    const int64_t window = window_seconds(tier);
    *offer = (struct offer){
        .time = {.range = {max_i64(round_down(spec->time.range.from, window), earliest),
                           round_up(spec->time.range.to, window)},
                 .zone = zone_utc(),
                 .granularity =
                     max_u32(spec->time.granularity, tier == TIER_HOUR ? BY_HOUR : BY_DAY),
                 .clips = spec->time.clips},
        .source = spec->source};
    if (works(advisor, offer)) return true;
    offer->source.kind = SOURCE_STREAM;
    return spec->source.kind != SOURCE_STREAM && works(advisor, offer);
}

static void write_offer(const struct advisor *advisor, const struct offer *offer,
                        struct buffer *out) {
    buffer_printf(out, ", with from=%s&to=%s&tz=UTC", instant_utc(offer->time.range.from).text,
                  instant_utc(offer->time.range.to).text);
    if (offer->time.granularity != advisor->spec->time.granularity)
        buffer_printf(out, "&granularity=%s", granularity_name(offer->time.granularity));
    if (offer->source.kind != advisor->spec->source.kind) buffer_add_string(out, "&source=stream");
}

static void write_advice(const struct advisor *advisor, struct buffer *out) {
    const struct query_spec *spec = advisor->spec;
    struct offer offer = {.time = spec->time, .source = {.kind = SOURCE_STREAM}};
    if (works(advisor, &offer)) {
        buffer_add_string(out, "the stream alone can still be read there, with source=stream");
        return;
    }
    /* By day or coarser, whole hours are widened to days, and work though the hours are gone. */
    if (find_offer(advisor, TIER_HOUR, INT64_MIN, &offer) &&
        (offer.time.range.from >= advisor->snapshot->floors[TIER_HOUR] ||
         offer.time.granularity == BY_HOUR || offer.time.granularity == BY_TOTAL)) {
        buffer_add_string(out, "whole UTC hours can still be read there");
    } else if (find_offer(advisor, TIER_DAY, INT64_MIN, &offer)) {
        buffer_add_string(out, "whole UTC days can still be read there");
    } else if (find_offer(advisor, TIER_DAY, advisor->snapshot->floors[TIER_DAY], &offer)) {
        buffer_add_string(out, "the later days can still be read");
    } else {
        buffer_add_string(out, "ask for a later range, since only final runs outlive the stream");
        return;
    }
    write_offer(advisor, &offer, out);
}

void advise_on_expired(const struct session *session, const struct query_spec *spec,
                       struct error *err) {
    const struct advisor advisor = {.snapshot = session->snapshot,
                                    .spec = spec,
                                    .most_buckets = session->engine->limits.buckets};
    const struct error cause = *err;
    struct buffer advice = {0};
    write_advice(&advisor, &advice);
    error_format(err, ERR_EXPIRED, "%.280s; %s", cause.message, buffer_string(&advice));
    buffer_free(&advice);
}
