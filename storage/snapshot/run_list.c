#include "storage/snapshot/run_list.h"

struct run_list *run_list_hold(struct run_list *list) {
    list->references++;
    return list;
}

void run_list_release(struct run_list *list) {
    if (!list || --list->references > 0) return;
    for (size_t i = 0; i < list->runs.count; i++) run_release(list->runs.items[i]);
    free(list->runs.items);
    free(list->timeline.items);
    free(list);
}

bool run_list_find(const struct run_list *list, struct text id, struct run **out,
                   struct error *err) {
    for (size_t i = list->runs.count; i-- > 0;) {
        *out = list->runs.items[i];
        if (text_equal((*out)->spec.id, id)) return true;
    }
    return error_set(err, ERR_NOT_FOUND, "there is no run \"%.*s\"", TEXT_SHOWN(id));
}

static int compare_number(const void *number, const void *run) {
    return compare_u64(*(const uint64_t *)number, (*(struct run *const *)run)->number);
}

struct run *run_list_numbered(const struct run_list *list, uint64_t number) {
    /* Numbers count up from 1, with a gap only where a staged run was dropped. */
    if (number - 1 < list->runs.count && list->runs.items[number - 1]->number == number)
        return list->runs.items[number - 1];
    struct run **found =
        bsearch(&number, list->runs.items, list->runs.count, sizeof *found, compare_number);
    return found ? *found : NULL;
}

size_t run_list_span_from(const struct run_list *list, int64_t instant) {
    size_t low = 0, high = list->timeline.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (list->timeline.items[middle].span.to <= instant)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Puts `run` over whatever is in force in its range. */
static bool put_in_force(struct run_list *list, const struct run *run, struct error *err) {
    if (!list_reserve(&list->timeline, 2, err)) return false;
    const struct span range = run->spec.range;
    struct run_span *const timeline = list->timeline.items, pieces[3];
    const size_t first = run_list_span_from(list, range.from);
    size_t end = first, count = 0;
    while (end < list->timeline.count && timeline[end].span.from < range.to) end++;
    if (end > first && timeline[first].span.from < range.from)
        pieces[count++] =
            (struct run_span){{timeline[first].span.from, range.from}, timeline[first].run};
    pieces[count++] = (struct run_span){range, run->number};
    if (end > first && timeline[end - 1].span.to > range.to)
        pieces[count++] =
            (struct run_span){{range.to, timeline[end - 1].span.to}, timeline[end - 1].run};
    memmove(timeline + first + count, timeline + end,
            (list->timeline.count - end) * sizeof *timeline);
    memcpy(timeline + first, pieces, count * sizeof *timeline);
    list->timeline.count += count - (end - first);
    return true;
}

static int compare_commits(const void *a, const void *b) {
    return compare_u64((*(struct run *const *)a)->commit_order,
                       (*(struct run *const *)b)->commit_order);
}

static bool rebuild_timeline(struct run_list *list, int64_t instant, struct error *err) {
    LIST(struct run *) in_force = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < list->runs.count; i++)
        if (run_was_final_at(list->runs.items[i], instant))
            ok = list_push(&in_force, list->runs.items[i], err);
    list_sort(&in_force, compare_commits);
    for (size_t i = 0; ok && i < in_force.count; i++)
        ok = put_in_force(list, in_force.items[i], err);
    free(in_force.items);
    return ok;
}

static struct run_list *new_list(size_t run_count, size_t span_count, struct error *err) {
    struct run_list *list = allocate(1, sizeof *list, err);
    if (!list) return NULL;
    list->references = 1;
    if (list_reserve(&list->runs, run_count, err) &&
        list_reserve(&list->timeline, span_count + 2, err))
        return list;
    run_list_release(list);
    return NULL;
}

static void put(struct run_list *list, struct run *run) {
    if (!run) return;
    list->runs.items[list->runs.count++] = run_hold(run);
    list->last_commit_order = max_u64(list->last_commit_order, run->commit_order);
}

bool run_list_create(struct run *const *runs, size_t count, struct run_list **out,
                     struct error *err) {
    struct run_list *list = new_list(count, count, err);
    for (size_t i = 0; list && i < count; i++) put(list, runs[i]);
    if (!list || !rebuild_timeline(list, INT64_MAX, err)) {
        run_list_release(list);
        return false;
    }
    *out = list;
    return true;
}

bool run_list_at(const struct run_list *list, int64_t instant, struct span range,
                 struct run_list **out, struct error *err) {
    struct run_list *then = new_list(list->runs.count, 0, err);
    for (size_t i = 0; then && i < list->runs.count; i++) {
        struct run *run = list->runs.items[i];
        if (run->spec.range.from < range.to && range.from < run->spec.range.to) put(then, run);
    }
    if (!then || !rebuild_timeline(then, instant, err)) {
        run_list_release(then);
        return false;
    }
    *out = then;
    return true;
}

/* Only a withdrawal needs the spans worked out afresh. */
static bool update_timeline(struct run_list *next, const struct run_list *old,
                            const struct run *before, const struct run *after, struct error *err) {
    const bool was_in_force = before && run_is_committed_final(before),
               is_in_force = after && run_is_committed_final(after);
    if (was_in_force && !is_in_force) return rebuild_timeline(next, INT64_MAX, err);
    memcpy(next->timeline.items, old->timeline.items,
           old->timeline.count * sizeof *old->timeline.items);
    next->timeline.count = old->timeline.count;
    return was_in_force || !is_in_force || put_in_force(next, after, err);
}

bool run_list_replace(struct run_list **list, const struct run *before, struct run *after,
                      struct error *err) {
    struct run_list *old = *list, *next = new_list(old->runs.count + 1, old->timeline.count, err);
    if (!next) return false;
    for (size_t i = 0; i < old->runs.count; i++)
        put(next, old->runs.items[i] == before ? after : old->runs.items[i]);
    if (!before) put(next, after);
    const bool ok = update_timeline(next, old, before, after, err);
    *list = ok ? next : old;
    run_list_release(ok ? old : next);
    return ok;
}
