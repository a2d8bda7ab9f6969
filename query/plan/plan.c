#include "query/plan/plan.h"

#include "storage/base/time/instant.h"
#include "storage/snapshot/day_edges.h"

/* Whole windows of one tier. They are in one bucket, unless each is a bucket of its own. */
struct piece {
    struct span span;
    uint32_t bucket; /* the first */
    enum tier tier;
    const struct run *run;       /* NULL for the stream */
    const struct levels *levels; /* the segments that it reads; set as it is listed */
    bool has_many_buckets;
};

struct planner {
    const struct plan_options *options;
    struct plan *plan;
    const struct run_list *runs; /* the snapshot's, or those of an earlier instant */
    LIST(struct piece) pieces;   /* in order of time */
};

static struct instant_text shown(const struct planner *planner, int64_t instant) {
    return instant_in(planner->options->zone, instant);
}

static bool stream_expired(const struct planner *planner, const struct piece *piece,
                           struct error *err) {
    return error_set(err, ERR_EXPIRED,
                     "this needs the stream's %ss at %s, but they are kept only from %s",
                     tier_name(piece->tier), shown(planner, piece->span.from).text,
                     shown(planner, planner->options->snapshot->floors[piece->tier]).text);
}

static bool run_expired(const struct run *run, struct error *err) {
    return error_set(err, ERR_EXPIRED, "the rows of run %.*s are %s", TEXT_SHOWN(run->spec.id),
                     run->spec.kind == RUN_FINAL ? "gone, through retention.final or a repair"
                                                 : "part of the stream now");
}

static bool warn_if_lost(const struct planner *planner, struct span span, struct error *err) {
    const struct span *lost = span_set_overlap(&planner->options->snapshot->lost, span);
    return !lost || planner->plan->warnings.messages[WARN_LOST] ||
           warnings_add(&planner->plan->warnings, WARN_LOST, err,
                        "the figures may be too low: damage has lost rows of this range, the first "
                        "between %s and %s. An operator can commit a correction, or send the rows "
                        "again and POST /v1/admin/lost/clear",
                        shown(planner, lost->from).text, shown(planner, lost->to).text);
}

/* The run is in force in the bucket that starts at `bucket_start`, but its windows don't fit. */
static bool warn_of_coarse_run(const struct planner *planner, const struct run *run,
                               int64_t bucket_start, struct error *err) {
    const char *grain = tier_name(run->spec.grain);
    const struct text zone = run_zone_name(&run->spec);
    return run->rows_gone || planner->plan->warnings.messages[WARN_COARSE_RUN] ||
           warnings_add(
               &planner->plan->warnings, WARN_COARSE_RUN, err,
               "run %.*s has only whole %.*s %ss, which don't fit the bucket at %s, so the "
               "stream was read there instead, and may have fewer clicks or none. To use "
               "the run, ask for whole %ss with tz=%.*s and granularity=%s",
               TEXT_SHOWN(run->spec.id), TEXT_SHOWN(zone), grain, shown(planner, bucket_start).text,
               grain, TEXT_SHOWN(zone), grain);
}

/* Format 1 kept no time of withdrawal. */
static bool warn_of_undated_withdrawals(const struct planner *planner, struct error *err) {
    const int64_t at = planner->options->source->at;
    for (size_t i = 0; i < planner->runs->runs.count; i++) {
        const struct run *run = planner->runs->runs.items[i];
        const struct run_history *history = &run->history;
        if (history->withdrawn_by_then && history->committed_at <= at && at < history->withdrawn_at)
            return warnings_add(&planner->plan->warnings, WARN_UNDATED_WITHDRAWAL, err,
                                "run %.*s was left out, but may still have been in force at %s: it "
                                "was withdrawn under an earlier release, which kept no time for "
                                "that. Its figures are under source=run:%.*s",
                                TEXT_SHOWN(run->spec.id), shown(planner, at).text,
                                TEXT_SHOWN(run->spec.id));
    }
    return true;
}

/* Whether the piece is hours of one day whose final runs have been merged. */
static bool is_in_merged_day(const struct planner *planner, const struct piece *piece) {
    return piece->tier == TIER_HOUR && planner->options->source->kind != SOURCE_RUN &&
           !planner->options->source->at &&
           piece->span.to <= round_down(piece->span.from, DAY_SECONDS) + DAY_SECONDS &&
           snapshot_has_merged_day(planner->options->snapshot, piece->span.from);
}

/* Within a merged day and a bucket, the pieces of all its runs become one. */
static bool list_run_piece(struct planner *planner, struct piece piece, struct error *err) {
    if (!list_push(&planner->plan->runs, piece.run, err)) return false;
    const struct levels *merged = &planner->options->snapshot->merged_days;
    piece.levels = is_in_merged_day(planner, &piece) ? merged : &piece.run->levels;
    struct piece *last =
        planner->pieces.count ? &planner->pieces.items[planner->pieces.count - 1] : NULL;
    if (piece.levels != merged || !last || last->levels != merged || last->bucket != piece.bucket ||
        piece.span.from % DAY_SECONDS == 0)
        return list_push(&planner->pieces, piece, err);
    last->span.to = piece.span.to;
    if (last->span.to - last->span.from == DAY_SECONDS) last->tier = TIER_DAY;
    return true;
}

/* Below the floor, minutes can be read only up to the day edges that retention has kept. */
static bool is_kept_edge(const struct snapshot *snapshot, int64_t instant) {
    return instant % HOUR_SECONDS == 0 || instant >= snapshot->floors[TIER_MINUTE] ||
           day_edges_have(&snapshot->day_edges, instant);
}

static bool has_expired(const struct snapshot *snapshot, const struct piece *piece) {
    const int64_t floor = snapshot->floors[piece->tier];
    if (!floor || piece->span.from >= floor) return false;
    return piece->tier != TIER_MINUTE || piece->has_many_buckets ||
           piece->span.from < snapshot->floors[TIER_HOUR] ||
           !is_kept_edge(snapshot, piece->span.from) || !is_kept_edge(snapshot, piece->span.to);
}

/* Leaves the part of a piece that is above its floor. The rest may still be within the figures of
 * whole days, from which it can't be told apart. */
static bool skip_expired(const struct planner *planner, struct piece *piece, struct error *err) {
    const int64_t *floors = planner->options->snapshot->floors;
    const struct span skipped = {piece->span.from, min_i64(piece->span.to, floors[piece->tier])};
    piece->span.from = skipped.to;
    if (skipped.to <= floors[TIER_DAY])
        return warnings_add(
            &planner->plan->warnings, WARN_PARTIAL_SPEND, err,
            "total spend leaves out the stream's days before %s, which retention "
            "has dropped, so an older campaign may serve past its budget. Lower its "
            "total_budget by what it spent before then",
            shown(planner, floors[TIER_DAY]).text);
    return warnings_add(&planner->plan->warnings, WARN_PARTIAL_SPEND, err,
                        "the spend may be too low: it leaves out the stream from %s to %s, whose "
                        "%ss retention has dropped. A final run of that day would fill the gap",
                        shown(planner, skipped.from).text, shown(planner, skipped.to).text,
                        tier_name(piece->tier));
}

/* Cuts the piece into whole windows of its tier, and finer ones at its ragged edges. */
static bool add_pieces(struct planner *planner, struct piece piece, struct error *err) {
    if (piece.span.from >= piece.span.to) return true;
    while (piece.tier > TIER_MINUTE && piece.span.to - piece.span.from < window_seconds(piece.tier))
        piece.tier--;
    if (piece.tier > TIER_MINUTE) {
        const int64_t window = window_seconds(piece.tier);
        const struct span core = {round_up(piece.span.from, window),
                                  round_down(piece.span.to, window)};
        if (core.from != piece.span.from || core.to != piece.span.to) {
            struct piece before = piece, after = piece;
            before.tier = after.tier = piece.tier - 1;
            before.span.to = core.from;
            after.span.from = core.to;
            piece.span = core;
            return add_pieces(planner, before, err) && add_pieces(planner, piece, err) &&
                   add_pieces(planner, after, err);
        }
    }
    if (piece.run)
        return piece.run->rows_gone ? run_expired(piece.run, err)
                                    : list_run_piece(planner, piece, err);
    if (has_expired(planner->options->snapshot, &piece)) {
        if (!planner->options->source->skips_expired) return stream_expired(planner, &piece, err);
        return skip_expired(planner, &piece, err) && add_pieces(planner, piece, err);
    }
    piece.levels = &planner->options->snapshot->stream;
    return list_push(&planner->pieces, piece, err);
}

static bool add_from_stream(struct planner *planner, struct span span, uint32_t bucket,
                            struct error *err) {
    if (span.from >= span.to) return true;
    planner->plan->final[bucket] = false;
    if (planner->options->source->kind == SOURCE_FINAL)
        return error_set(
            err, ERR_NOT_FINAL,
            "from %s to %s is not final: no committed final run has whole windows that fill it",
            shown(planner, span.from).text, shown(planner, span.to).text);
    return warn_if_lost(planner, span, err) &&
           add_pieces(planner, (struct piece){.span = span, .bucket = bucket, .tier = TIER_DAY},
                      err);
}

/* Each window of a run in force that lies wholly in the bucket, and the stream for the rest. */
static bool add_best(struct planner *planner, struct span span, uint32_t bucket,
                     struct error *err) {
    const struct run_list *runs = planner->runs;
    planner->plan->final[bucket] = true;
    for (size_t r = run_list_span_from(runs, span.from);
         r < runs->timeline.count && runs->timeline.items[r].span.from < span.to; r++) {
        const struct run_span *in_force = &runs->timeline.items[r];
        const struct run *run = run_list_numbered(runs, in_force->run);
        if (run->rows_gone && planner->options->source->skips_expired) continue;
        const struct span covered = {max_i64(span.from, in_force->span.from),
                                     min_i64(span.to, in_force->span.to)},
                          whole = run_windows_within(&run->spec, covered);
        if ((whole.from != covered.from || whole.to != covered.to) &&
            !warn_of_coarse_run(planner, run, planner->options->buckets->edges[bucket], err))
            return false;
        if (whole.from >= whole.to) continue;
        if (!add_from_stream(planner, (struct span){span.from, whole.from}, bucket, err) ||
            !add_pieces(
                planner,
                (struct piece){.span = whole, .bucket = bucket, .tier = TIER_DAY, .run = run}, err))
            return false;
        span.from = whole.to;
    }
    return add_from_stream(planner, span, bucket, err);
}

static bool add_from_run(struct planner *planner, const struct run *run, struct span span,
                         uint32_t bucket, struct error *err) {
    const struct run_spec *spec = &run->spec;
    const struct span whole = run_windows_within(spec, span);
    if (run->rows_gone) return run_expired(run, err);
    if (span.from < spec->range.from || span.to > spec->range.to || whole.from != span.from ||
        whole.to != span.to)
        return error_set(
            err, ERR_UNAVAILABLE,
            "run %.*s has whole %.*s %ss from %s to %s, and can't make the bucket from "
            "%s to %s of them",
            TEXT_SHOWN(spec->id), TEXT_SHOWN(run_zone_name(spec)), tier_name(spec->grain),
            instant_utc(spec->range.from).text, instant_utc(spec->range.to).text,
            shown(planner, span.from).text, shown(planner, span.to).text);
    planner->plan->final[bucket] = run_was_final_at(
        run, planner->options->source->at ? planner->options->source->at : INT64_MAX);
    return add_pieces(
        planner, (struct piece){.span = span, .bucket = bucket, .tier = TIER_DAY, .run = run}, err);
}

/* The instant up to which the stream is the only source, from `from` on. */
static int64_t stream_alone_until(const struct planner *planner, int64_t from) {
    const struct plan_options *options = planner->options;
    const struct run_list *runs = planner->runs;
    if (options->source->kind != SOURCE_BEST)
        return options->source->kind == SOURCE_STREAM ? INT64_MAX : from;
    const size_t next = run_list_span_from(runs, from);
    return next < runs->timeline.count ? runs->timeline.items[next].span.from : INT64_MAX;
}

/* A chart's buckets are mostly the stream's own windows, and one piece can then stand for them all
 * (bench: ad_day_by_minute). Returns how many there are like that from `piece->bucket` on, and
 * sets the piece's tier. */
static uint32_t count_window_buckets(const struct planner *planner, struct piece *piece) {
    const struct plan_options *options = planner->options;
    const int64_t *edges = options->buckets->edges + piece->bucket, window = edges[1] - edges[0];
    while (piece->tier < TIER_DAY && window_seconds(piece->tier) != window) piece->tier++;
    if (window_seconds(piece->tier) != window || edges[0] % window) return 0;
    const int64_t until = stream_alone_until(planner, edges[0]);
    uint32_t count = 0;
    while (piece->bucket + count < options->buckets->count && edges[count + 1] <= until &&
           edges[count + 1] - edges[count] == window)
        count++;
    return count;
}

static bool cut_pieces(struct planner *planner, struct error *err) {
    const struct plan_options *options = planner->options;
    const enum source_kind kind = options->source->kind;
    struct run *run = NULL;
    bool ok = kind != SOURCE_RUN ||
              run_list_find(options->snapshot->runs, text_of(options->source->run), &run, err);
    for (uint32_t bucket = 0, count; ok && bucket < options->buckets->count; bucket += count) {
        struct piece many = {.bucket = bucket, .has_many_buckets = true};
        count = max_u32(count_window_buckets(planner, &many), 1);
        const struct span span = many.span =
            (struct span){options->buckets->edges[bucket], options->buckets->edges[bucket + count]};
        ok = count > 1 ? warn_if_lost(planner, span, err) && add_pieces(planner, many, err)
             : run     ? add_from_run(planner, run, span, bucket, err)
             : kind == SOURCE_STREAM ? add_from_stream(planner, span, bucket, err)
                                     : add_best(planner, span, bucket, err);
    }
    return ok;
}

/* Adjacent pieces that read the same levels. */
struct stretch {
    const struct piece *begin, *end;
    unsigned tiers; /* a bit for each that one of them has */
};

/* Gives the read the piece's windows in the partition that begins at `start`. */
static void add_slots(struct read *read, const struct piece *piece, enum tier tier, int64_t start) {
    const int64_t from = max_i64(piece->span.from, start);
    const unsigned first = window_at(tier, from).slot;
    const unsigned end =
        window_at(tier, min_i64(piece->span.to, start + partition_seconds(tier)) - 1).slot + 1;
    /* A partition lies within one window of any coarser tier. */
    const uint32_t step = piece->has_many_buckets && piece->tier == tier;
    uint32_t bucket = piece->bucket;
    if (piece->has_many_buckets)
        bucket += (uint32_t)((from - piece->span.from) / window_seconds(piece->tier));
    if (!read->slots) read->first_bucket = bucket;
    for (unsigned slot = first, offset = bucket - read->first_bucket; slot < end; slot++)
        read->bucket_offsets[slot] = (uint8_t)(offset + step * (slot - first));
    read->slots |= low_bits((int)end) & ~low_bits((int)first);
}

/* A piece reads the segments of its own tier, and those of finer tiers that aren't folded yet. */
static bool add_read(struct planner *planner, const struct level_entry *item, enum tier tier,
                     struct stretch stretch, struct error *err) {
    struct read read = {0};
    const int64_t start = window_start(tier, item->partition, 0),
                  end = start + partition_seconds(tier);
    for (const struct piece *piece = stretch.begin; piece < stretch.end && piece->span.from < end;
         piece++) {
        if (piece->tier == tier || (piece->tier > tier && !item->folded))
            add_slots(&read, piece, tier, start);
    }
    read.slots &= item->segment->info.slots;
    if (!read.slots) return true;
    read.segment = item->segment;
    read.slot_count = (unsigned)__builtin_popcountll(read.slots);
    read.rows = 1 + (uint64_t)item->segment->info.rows * read.slot_count /
                        (uint64_t)__builtin_popcountll(item->segment->info.slots);
    planner->plan->rows += read.rows;
    const uint8_t first_offset = read.bucket_offsets[__builtin_ctzll(read.slots)];
    read.one_bucket = first_offset == read.bucket_offsets[bit_width(read.slots) - 1];
    if (read.one_bucket) read.first_bucket += first_offset;
    read.is_merged_day = stretch.begin->levels == &planner->options->snapshot->merged_days;
    if (planner->plan->reads.count == planner->options->most_reads)
        return error_set(err, ERR_WOULD_BLOCK, "many segments");
    return list_push(&planner->plan->reads, read, err);
}

static bool add_reads(struct planner *planner, const struct level *level, enum tier tier,
                      struct stretch stretch, struct error *err) {
    const int64_t to = stretch.end[-1].span.to;
    for (size_t i =
             level_find(level, window_at(tier, max_i64(stretch.begin->span.from, 0)).partition);
         i < level->count; i++) {
        const int64_t start = window_start(tier, level->items[i].partition, 0);
        if (start >= to) break;
        if (level->items[i].folded && !(stretch.tiers >> tier & 1)) continue;
        while (stretch.begin->span.to <= start) stretch.begin++;
        if (!add_read(planner, &level->items[i], tier, stretch, err)) return false;
    }
    return true;
}

static bool read_stretch(struct planner *planner, struct stretch stretch, struct error *err) {
    for (const struct piece *piece = stretch.begin; piece < stretch.end; piece++)
        stretch.tiers |= 1U << piece->tier;
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        if (!add_reads(planner, stretch.begin->levels->tiers[tier], tier, stretch, err))
            return false;
    return stretch.begin->run ||
           add_reads(planner, planner->options->snapshot->fresh, TIER_MINUTE, stretch, err);
}

static int compare_runs(const void *a, const void *b) {
    return compare_u64((*(const struct run *const *)a)->number,
                       (*(const struct run *const *)b)->number);
}

static void list_runs_once(struct plan *plan) {
    size_t kept = 0, sorted = 1;
    const struct run **runs = plan->runs.items;
    while (sorted < plan->runs.count && runs[sorted - 1]->number <= runs[sorted]->number) sorted++;
    if (sorted < plan->runs.count) list_sort(&plan->runs, compare_runs);
    for (size_t i = 0; i < plan->runs.count; i++)
        if (!kept || plan->runs.items[i] != plan->runs.items[kept - 1])
            plan->runs.items[kept++] = plan->runs.items[i];
    plan->runs.count = kept;
}

bool plan_make(struct plan *plan, const struct plan_options *options, struct error *err) {
    const struct source *source = options->source;
    struct run_list *then = NULL;
    if (source->at && (source->kind == SOURCE_BEST || source->kind == SOURCE_FINAL) &&
        !run_list_at(options->snapshot->runs, source->at, buckets_range(options->buckets), &then,
                     err))
        return false;
    struct planner planner = {
        .options = options, .plan = plan, .runs = then ? then : options->snapshot->runs};
    plan->final = allocate(options->buckets->count, sizeof *plan->final, err);
    bool ok = plan->final && (!then || warn_of_undated_withdrawals(&planner, err)) &&
              cut_pieces(&planner, err);
    if (!ok && then && err->code == ERR_NOT_FINAL)
        error_wrap(err, "as the runs stood at %s", shown(&planner, source->at).text);
    const struct piece *const pieces = planner.pieces.items;
    for (size_t begin = 0, end = 0; ok && begin < planner.pieces.count; begin = end) {
        while (end < planner.pieces.count && pieces[end].levels == pieces[begin].levels) end++;
        ok = read_stretch(&planner, (struct stretch){pieces + begin, pieces + end, 0}, err);
    }
    list_runs_once(plan);
    free(planner.pieces.items);
    run_list_release(then); /* the snapshot holds its runs too */
    return ok;
}

void plan_free(struct plan *plan) {
    free(plan->reads.items);
    free(plan->runs.items);
    free(plan->final);
    warnings_free(&plan->warnings);
}
