#include "storage/snapshot/run.h"

#include "storage/base/time/instant.h"

enum { HAD_REJECTS = 1, ROWS_GONE = 2, HAS_RULES = 4, HAS_DRIFT = 8 };

const char *run_kind_name(enum run_kind kind) { return kind == RUN_FINAL ? "final" : "correction"; }

const char *run_state_name(enum run_state state) {
    return state == RUN_STAGED ? "staged" : state == RUN_COMMITTED ? "committed" : "withdrawn";
}

bool is_run_id(struct text id) {
    for (size_t i = 0; i < id.size; i++) {
        const char c = id.data[i];
        if (!is_digit(c) && ascii_lower(c) == ascii_upper(c) &&
            (i == 0 || (c != '.' && c != '_' && c != '-')))
            return false;
    }
    return id.size >= 1 && id.size <= LONGEST_RUN_ID;
}

static bool check_edge(const struct run_spec *spec, const char *name, int64_t edge,
                       struct error *err) {
    const enum tier window = spec->kind == RUN_CORRECTION ? TIER_HOUR : spec->grain;
    if (edge < 0)
        return error_set(err, ERR_INVALID, "%s %s is before 1970", name, instant_utc(edge).text);
    return edge % window_seconds(window) == 0 ||
           error_set(err, ERR_INVALID, "%s %s is not a whole %s in UTC, as it must be for %s", name,
                     instant_utc(edge).text, tier_name(window),
                     spec->kind == RUN_CORRECTION ? "a correction" : "this grain");
}

bool run_spec_check(const struct run_spec *spec, struct error *err) {
    if (!is_run_id(spec->id))
        return error_set(
            err, ERR_INVALID,
            "\"%.*s\" is not a run id: use 1 to %d of A-Za-z0-9._-, a letter or digit first",
            TEXT_SHOWN(spec->id), LONGEST_RUN_ID);
    if (spec->kind == RUN_CORRECTION && spec->grain != TIER_MINUTE)
        return error_set(err, ERR_INVALID, "the grain of a correction must be minute");
    if (spec->rules.size > LONGEST_RULES)
        return error_set(err, ERR_INVALID, "rules is longer than %d bytes", LONGEST_RULES);
    return check_edge(spec, "from", spec->range.from, err) &&
           check_edge(spec, "to", spec->range.to, err);
}

bool run_spec_equal(const struct run_spec *a, const struct run_spec *b) {
    return text_equal(a->id, b->id) && a->kind == b->kind && a->grain == b->grain &&
           a->range.from == b->range.from && a->range.to == b->range.to &&
           !a->rules.data == !b->rules.data && text_equal(a->rules, b->rules);
}

/* The texts follow the run, in the same allocation. */
bool run_create(const struct run_spec *spec, uint64_t number, struct run **out, struct error *err) {
    struct run *run =
        allocate(1, sizeof *run + spec->id.size + spec->rules.size + spec->cutoff.size, err);
    if (!run) return false;
    *run = (struct run){.references = 1, .number = number, .spec = *spec, .levels = levels_empty()};
    char *texts = (char *)(run + 1);
    run->spec.id.data = memcpy(texts, spec->id.data, spec->id.size);
    if (spec->rules.data)
        run->spec.rules.data = memcpy(texts + spec->id.size, spec->rules.data, spec->rules.size);
    if (spec->cutoff.size)
        run->spec.cutoff.data =
            memcpy(texts + spec->id.size + spec->rules.size, spec->cutoff.data, spec->cutoff.size);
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
    copy->committed_at = run->committed_at;
    copy->drift = run->drift;
    copy->had_rejects = run->had_rejects;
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

/* Huge for a day before the first. */
static size_t day_index(const struct run *run, int64_t instant) {
    return (size_t)(instant / DAY_SECONDS -
                    max_i64(run->spec.range.from, EARLIEST_START) / DAY_SECONDS);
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
    const unsigned flags = (run->had_rejects ? HAD_REJECTS : 0) | (run->rows_gone ? ROWS_GONE : 0) |
                           (spec->rules.data ? HAS_RULES : 0) |
                           (run->drift.is_known ? HAS_DRIFT : 0);
    const uint64_t fields[] = {run->number,
                               spec->kind,
                               spec->grain,
                               (uint64_t)spec->range.from,
                               (uint64_t)spec->range.to,
                               run->state,
                               run->commit_order,
                               (uint64_t)run->staged_at,
                               (uint64_t)run->committed_at,
                               flags};
    for (size_t i = 0; i < COUNT_OF(fields); i++) buffer_add_varint(out, fields[i]);
    for (unsigned m = 0; m < MOST_MEASURES; m++) buffer_add_varint(out, run->totals[m]);
    for (unsigned i = 0; i < DRIFT_SCOPES * DRIFT_CLICKS; i++)
        buffer_add_varint(out, run->drift.billionths[i / DRIFT_CLICKS][i % DRIFT_CLICKS]);
    buffer_add_sized(out, spec->id);
    buffer_add_sized(out, spec->rules);
    buffer_add_sized(out, spec->cutoff);
    buffer_add_sized(out, days_of(run));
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
    read.committed_at = (int64_t)cursor_varint(in);
    const unsigned flags = cursor_bounded(in, HAD_REJECTS | ROWS_GONE | HAS_RULES | HAS_DRIFT);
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
    const bool sound = !in->failed && read.number && spec->range.from < spec->range.to &&
                       run_spec_check(spec, err);
    const bool ok = sound ? run_copy(&read, out, err) : error_set(err, ERR_CORRUPT, "bad run");
    levels_release(&read.levels);
    return ok;
}
