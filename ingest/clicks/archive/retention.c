/* Removes the archive's old days; see upkeep.h. */
#include "ingest/clicks/archive/upkeep.h"

static bool forget_days(struct archive_state *state, const void *first_kept, struct error *err) {
    (void)err;
    size_t kept = 0;
    state->first_kept_day = max_i64(state->first_kept_day, *(const int64_t *)first_kept);
    for (size_t i = 0; i < state->days.count; i++)
        if (state->days.items[i].day >= state->first_kept_day)
            state->days.items[kept++] = state->days.items[i];
    state->days.count = kept;
    return true;
}

/* The state comes first, so that a recount never takes what is left of a day for all of it. */
bool archive_drop_days(struct archive *archive, int64_t ended_by, struct error *err) {
    struct day_list days = {0};
    bool ok = archive_list_days(&archive->root, &days, err);
    while (days.count && days.items[days.count - 1] >= divide_down(ended_by, DAY_SECONDS))
        days.count--;
    ok = ok &&
         (!days.count || archive_change_state(archive, forget_days,
                                              &(int64_t){days.items[days.count - 1] + 1}, err));
    for (size_t i = 0; ok && i < days.count; i++)
        ok = jobs_check(archive->jobs, err) && archive_drop_day(archive, days.items[i], err);
    free(days.items);
    return ok;
}
