#include "storage/repair/audit.h"

#include "storage/base/time/instant.h"
#include "storage/segment/key_filter.h"
#include "storage/segment/reader.h"

#include <stdlib.h>

enum { DAY_HOURS = DAY_SECONDS / HOUR_SECONDS };

/* A print is the sum of each row's measures times a hash of its key, less the time. Rows that add
 * up to the same figures therefore have the same print, however they are merged or folded. */
struct day_prints {
    uint64_t folded_minutes[DAY_HOURS], hours[DAY_HOURS];
    uint64_t folded_hours, day;
    bool has_damage;
};

static void add_prints(struct rows *rows, const struct text_list *values,
                       uint64_t by_slot[MOST_SLOTS]) {
    uint32_t slots[BLOCK_VALUES];
    uint64_t hashes[BLOCK_VALUES];
    memcpy(slots, rows->key[KEY_SLOT], rows->count * sizeof *slots);
    memset(rows->key[KEY_SLOT], 0, rows->count * sizeof *slots);
    key_hashes(rows, values, hashes);
    for (size_t i = 0; i < rows->count; i++) {
        const struct ad_key key = rows_ad_key(rows, i);
        const uint64_t hash = hashes[i] + mix_bits((uint64_t)key.account << 32 | key.campaign);
        for (unsigned m = 0; m < rows->measures; m++)
            by_slot[slots[i]] += (mix_bits(hash + m) | 1) * rows->measure[m][i];
    }
}

static bool read_prints(struct segment *segment, uint64_t by_slot[MOST_SLOTS], struct error *err) {
    struct reader reader = {0};
    struct text_list values[MOST_DIMENSIONS] = {0};
    struct rows rows = {0};
    bool ok = reader_open(&reader, segment, err);
    if (ok) {
        const struct table *table = &reader.opened->table;
        rows =
            (struct rows){.keys = KEY_DIMENSIONS + table->dimensions, .measures = table->measures};
        for (unsigned d = 0; ok && d < table->dimensions; d++)
            ok = dictionary_list(&reader.opened->dictionaries[d], &values[d], err);
    }
    for (; ok && !reader_done(&reader); rows.count = 0) {
        ok = reader_next(&reader, &rows, err);
        if (ok) add_prints(&rows, values, by_slot);
    }
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) free(values[d].items);
    rows_free(&rows);
    reader_close(&reader);
    return ok;
}

static bool audit_segment(const struct audit *audit, const struct level_entry *item,
                          int64_t day_start, struct day_prints *prints, struct error *err) {
    uint64_t by_slot[MOST_SLOTS] = {0}, whole = 0;
    struct error damage;
    if (!read_prints(item->segment, by_slot, &damage)) {
        *err = damage;
        prints->has_damage = true;
        return damage.code == ERR_CORRUPT &&
               audit->visit(audit->context, item->segment, day_start, damage.message, err);
    }
    const enum tier tier = item->segment->info.tier;
    for (unsigned slot = 0; slot < partition_slots(tier); slot++) {
        whole += by_slot[slot];
        if (tier == TIER_HOUR) prints->hours[slot] += by_slot[slot];
    }
    if (tier == TIER_DAY) prints->day += whole;
    if (tier == TIER_HOUR && item->folded) prints->folded_hours += whole;
    if (tier == TIER_MINUTE && item->folded)
        prints->folded_minutes[item->partition % DAY_HOURS] += whole;
    return true;
}

static bool tiers_agree(const struct audit *audit, int64_t day_start,
                        const struct day_prints *prints) {
    for (int64_t hour = 0; hour < DAY_HOURS; hour++)
        if ((day_start + hour * HOUR_SECONDS >= audit->floors[TIER_MINUTE] ||
             prints->folded_minutes[hour]) &&
            prints->folded_minutes[hour] != prints->hours[hour])
            return false;
    return day_start < audit->floors[TIER_HOUR] || prints->folded_hours == prints->day;
}

/* INT64_MAX past the tier's last segment. */
static int64_t day_at(const struct audit *audit, enum tier tier, size_t index) {
    const struct level *level = audit->levels->tiers[tier];
    return index < level->count
               ? round_down(window_start(tier, level->items[index].partition, 0), DAY_SECONDS)
               : INT64_MAX;
}

bool audit_levels(const struct audit *audit, struct error *err) {
    for (size_t next[TIER_COUNT] = {0};;) {
        int64_t day_start = INT64_MAX;
        for (enum tier tier = 0; tier < TIER_COUNT; tier++)
            day_start = min_i64(day_start, day_at(audit, tier, next[tier]));
        if (day_start == INT64_MAX) return true;

        struct day_prints prints = {0};
        for (enum tier tier = 0; tier < TIER_COUNT; tier++)
            for (; day_at(audit, tier, next[tier]) == day_start; next[tier]++)
                if (!audit_segment(audit, &audit->levels->tiers[tier]->items[next[tier]], day_start,
                                   &prints, err))
                    return false;
        if (prints.has_damage || tiers_agree(audit, day_start, &prints)) continue;
        struct error finding;
        error_format(&finding, ERR_CORRUPT, "the tiers disagree on %.10s",
                     instant_utc(day_start).text);
        if (!audit->visit(audit->context, NULL, day_start, finding.message, err)) return false;
    }
}
