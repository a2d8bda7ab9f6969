#include "storage/snapshot/run.h"

#include "storage/base/time/instant.h"

enum {
    HAD_REJECTS = 1,
    ROWS_GONE = 2,
    HAS_RULES = 4,
    HAS_DRIFT = 8,
    IS_FORMAT_2 = 16,
    HAS_DIGEST = 32,
    WITHDRAWN_BY_THEN = 64,
    IS_ERASED = 128,
    HAD_COLLISION = 256,
};

const char *run_state_name(enum run_state state) {
    return state == RUN_STAGED ? "staged" : state == RUN_COMMITTED ? "committed" : "withdrawn";
}

static char *keep_text(char *room, struct text *text) {
    if (text->data) text->data = memcpy(room, text->data, text->size);
    return room + text->size;
}

/* The texts follow the run, in the same allocation. */
bool run_create(const struct run_spec *spec, uint64_t number, struct run **out, struct error *err) {
    const size_t text_bytes = spec->id.size + spec->rules.size + spec->cutoff.size +
                              spec->zone.size + spec->midnights.size;
    struct run *run = allocate(1, sizeof *run + text_bytes, err);
    if (!run) return false;
    *run = (struct run){.references = 1, .number = number, .spec = *spec, .levels = levels_empty()};
    struct text *const texts[] = {&run->spec.id, &run->spec.rules, &run->spec.cutoff,
                                  &run->spec.zone, &run->spec.midnights};
    char *room = (char *)(run + 1);
    for (size_t i = 0; i < COUNT_OF(texts); i++) room = keep_text(room, texts[i]);
    *out = run;
    return true;
}

static bool set_days(struct run *run, struct text days, struct error *err) {
    if (!days.size) return true;
    if (!reallocate(&run->days, days.size, 1, err)) return false;
    memcpy(run->days, days.data, days.size);
    run->day_bytes = days.size;
    return true;
}

static struct text days_of(const struct run *run) {
    return (struct text){(const char *)run->days, run->day_bytes};
}

bool run_copy(const struct run *run, struct run **out, struct error *err) {
    struct run *copy;
    if (!run_create(&run->spec, run->number, &copy, err)) return false;
    if (!set_days(copy, days_of(run), err)) {
        run_release(copy);
        return false;
    }
    copy->state = run->state;
    copy->commit_order = run->commit_order;
    copy->staged_at = run->staged_at;
    copy->history = run->history;
    copy->carried = run->carried;
    copy->drift = run->drift;
    copy->had_rejects = run->had_rejects;
    copy->had_collision = run->had_collision;
    copy->rows_gone = run->rows_gone;
    memcpy(copy->totals, run->totals, sizeof run->totals);
    levels_release(&copy->levels);
    copy->levels = levels_hold(&run->levels);
    *out = copy;
    return true;
}

struct run *run_hold(struct run *run) {
    atomic_fetch_add_explicit(&run->references, 1, memory_order_relaxed);
    return run;
}

void run_release(struct run *run) {
    if (!run || --run->references > 0) return;
    levels_release(&run->levels);
    free(run->days);
    free(run);
}

bool run_conflict(const struct run *run, const char *why, struct error *err) {
    return error_set(err, ERR_CONFLICT, "run %.*s is %s, %s", TEXT_SHOWN(run->spec.id),
                     run_state_name(run->state), why);
}

bool run_check_staged(const struct run *run, struct error *err) {
    return run->state == RUN_STAGED ||
           run_conflict(run, "so it takes no more rows; stage another", err);
}

void run_drop_rows(struct run *run) {
    levels_release(&run->levels);
    run->levels = levels_empty();
    run->rows_gone = true;
}

/* Huge for a day before the first. A local day may be some hours longer or shorter than others. */
static size_t day_index(const struct run *run, int64_t instant) {
    const struct run_spec *spec = &run->spec;
    const int64_t first = run_day_at(spec, max_i64(spec->range.from, EARLIEST_START)).from;
    return (size_t)divide_down(run_day_at(spec, instant).from - first + DAY_SECONDS / 2,
                               DAY_SECONDS);
}

bool run_note_day(struct run *run, int64_t instant, struct error *err) {
    const size_t day = day_index(run, instant);
    if (day / 8 >= run->day_bytes) {
        if (!reallocate(&run->days, day / 8 + 1, 1, err)) return false;
        memset(run->days + run->day_bytes, 0, day / 8 + 1 - run->day_bytes);
        run->day_bytes = day / 8 + 1;
    }
    run->days[day / 8] |= (uint8_t)(1U << day % 8);
    return true;
}

bool run_has_day(const struct run *run, int64_t instant) {
    const size_t day = day_index(run, instant);
    return day / 8 < run->day_bytes && run->days[day / 8] >> day % 8 & 1;
}

void run_encode(const struct run *run, struct buffer *out) {
    const struct run_spec *spec = &run->spec;
    const unsigned flags =
        (run->had_rejects ? HAD_REJECTS : 0) | (run->rows_gone ? ROWS_GONE : 0) |
        (spec->rules.data ? HAS_RULES : 0) | (run->drift.is_known ? HAS_DRIFT : 0) | IS_FORMAT_2 |
        (run->history.has_digest ? HAS_DIGEST : 0) |
        (run->history.withdrawn_by_then ? WITHDRAWN_BY_THEN : 0) |
        (run->history.is_erased ? IS_ERASED : 0) | (run->had_collision ? HAD_COLLISION : 0);
    const uint64_t fields[] = {run->number,
                               spec->kind,
                               spec->grain,
                               (uint64_t)spec->range.from,
                               (uint64_t)spec->range.to,
                               run->state,
                               run->commit_order,
                               (uint64_t)run->staged_at,
                               (uint64_t)run->history.committed_at,
                               flags};
    for (size_t i = 0; i < COUNT_OF(fields); i++) buffer_add_varint(out, fields[i]);
    for (unsigned m = 0; m < MOST_MEASURES; m++) buffer_add_varint(out, run->totals[m]);
    for (unsigned i = 0; i < DRIFT_SCOPES * DRIFT_CLICKS; i++)
        buffer_add_varint(out, run->drift.billionths[i / DRIFT_CLICKS][i % DRIFT_CLICKS]);
    buffer_add_sized(out, spec->id);
    buffer_add_sized(out, spec->rules);
    buffer_add_sized(out, spec->cutoff);
    buffer_add_sized(out, days_of(run));
    buffer_add_varint(out, run->history.digest);
    buffer_add_varint(out, (uint64_t)run->history.withdrawn_at);
    buffer_add_varint(out, run->carried);
    buffer_add_sized(out, spec->zone);
    buffer_add_sized(out, spec->midnights);
}

static void decode_format_2(struct run *run, unsigned flags, struct cursor *in) {
    run->history.has_digest = flags & HAS_DIGEST;
    run->history.withdrawn_by_then = flags & WITHDRAWN_BY_THEN;
    run->history.is_erased = flags & IS_ERASED;
    run->history.digest = cursor_varint(in);
    run->history.withdrawn_at = (int64_t)cursor_varint(in);
    run->carried = cursor_bounded(in, (1U << MOST_MEASURES) - 1);
    run->spec.zone = cursor_sized(in);
    run->spec.midnights = cursor_sized(in);
}

bool run_decode(struct cursor *in, struct run **out, struct error *err) {
    struct run read = {.number = cursor_varint(in), .levels = levels_empty()};
    struct run_spec *spec = &read.spec;
    spec->kind = cursor_bounded(in, RUN_KINDS - 1);
    spec->grain = cursor_bounded(in, TIER_COUNT - 1);
    spec->range.from = (int64_t)cursor_varint(in);
    spec->range.to = (int64_t)cursor_varint(in);
    read.state = cursor_bounded(in, RUN_STATES - 1);
    read.commit_order = cursor_varint(in);
    read.staged_at = (int64_t)cursor_varint(in);
    read.history.committed_at = (int64_t)cursor_varint(in);
    const unsigned flags = cursor_bounded(in, 2 * HAD_COLLISION - 1);
    read.had_collision = flags & HAD_COLLISION;
    read.drift.is_known = flags & HAS_DRIFT;
    read.had_rejects = flags & HAD_REJECTS;
    read.rows_gone = flags & ROWS_GONE;
    for (unsigned m = 0; m < MOST_MEASURES; m++) read.totals[m] = cursor_varint(in);
    for (unsigned i = 0; i < DRIFT_SCOPES * DRIFT_CLICKS; i++)
        read.drift.billionths[i / DRIFT_CLICKS][i % DRIFT_CLICKS] = cursor_bounded(in, BILLION);
    spec->id = cursor_sized(in);
    spec->rules = cursor_sized(in);
    if (!(flags & HAS_RULES)) spec->rules = (struct text){0};
    spec->cutoff = cursor_sized(in);
    const struct text days = cursor_sized(in);
    read.days = (uint8_t *)days.data;
    read.day_bytes = days.size;
    if (flags & IS_FORMAT_2) decode_format_2(&read, flags, in);
    const bool sound = !in->failed && read.number && spec->range.from < spec->range.to &&
                       run_spec_check(spec, err);
    const bool ok = sound ? run_copy(&read, out, err) : error_set(err, ERR_CORRUPT, "bad run");
    levels_release(&read.levels);
    return ok;
}
