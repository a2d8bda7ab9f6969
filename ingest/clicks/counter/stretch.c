#include "ingest/clicks/counter/stretch.h"

#include "ingest/clicks/log/record.h"
#include "storage/base/numbers.h"

enum { SMALLEST_SHARE_CLICKS = 2048 };

void stretch_free(struct stretch *stretch) {
    for (size_t i = 0; i < stretch->records.count; i++)
        buffer_free(&stretch->records.items[i].bytes);
    free(stretch->records.items);
}

bool stretch_add(struct stretch *stretch, struct buffer record, struct error *err) {
    if (!list_push(&stretch->records, ((struct stretch_record){record, stretch->clicks}), err)) {
        buffer_free(&record);
        return false;
    }
    stretch->bytes += record.size;
    for (struct text rest = buffer_text(&record); entry_next(&rest, &(struct click_entry){0});)
        stretch->clicks++;
    return true;
}

struct sharing {
    const struct stretch *stretch;
    struct text decisions;
    size_t count;
    struct increments *all, *others; /* of the first share, and of those after it */
};

static bool count_share(void *context, size_t number, struct error *err) {
    const struct sharing *sharing = context;
    const struct stretch *stretch = sharing->stretch;
    struct increments *increments = number ? &sharing->others[number - 1] : sharing->all;
    for (size_t i = 0; i < stretch->records.count; i++) {
        const struct stretch_record *record = &stretch->records.items[i];
        struct text decisions = text_after(sharing->decisions, record->clicks_before);
        if (record->clicks_before * sharing->count / (stretch->clicks + 1) == number &&
            !increments_add(increments, buffer_text(&record->bytes), &decisions, err))
            return false;
    }
    return true;
}

bool stretch_count(const struct stretch *stretch, struct text decisions,
                   struct judge judges[MOST_SHARES], struct pool *pool, struct increments *all,
                   struct error *err) {
    const size_t helpers =
        min_u64(min_u64(pool_size(pool), MOST_SHARES - 1), stretch->clicks / SMALLEST_SHARE_CLICKS);
    struct sharing sharing = {stretch, decisions, helpers + 1, all, NULL};
    if (helpers && !(sharing.others = allocate_raw(helpers, sizeof *sharing.others, err)))
        return false;
    bool ok = true;
    for (size_t i = 0; i < helpers; i++) {
        increments_init(&sharing.others[i], all->clicks.format, &judges[i + 1], all->floor);
        ok = ok && judge_use(&judges[i + 1], judges->rules, err);
    }
    ok = ok && pool_for_each(pool, sharing.count, count_share, &sharing, err);
    for (size_t i = 0; i < helpers; i++) {
        ok = ok && increments_append(all, &sharing.others[i], err);
        increments_free(&sharing.others[i]);
    }
    free(sharing.others);
    return ok;
}
