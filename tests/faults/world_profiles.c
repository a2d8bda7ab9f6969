#include "tests/faults/world_profiles.h"

#include "tests/faults/world_ids.h"

#include <stdio.h>

enum { PLACES = ACCOUNTS * SLOTS, LARGEST_NUMBER = 1000 };

static struct profile_place place_at(unsigned index) {
    return (struct profile_place){.account = (uint8_t)(1 + index / SLOTS), .slot = index % SLOTS};
}

static enum id_kind kind_at(struct profile_place place) {
    if (place.slot >= FIRST_AD_SLOT) return ID_AD;
    return place.slot ? ID_CAMPAIGN : ID_ACCOUNT;
}

static unsigned ad_at(struct profile_place place) { return (unsigned)place.slot - FIRST_AD_SLOT; }

static const char *id_at(struct profile_place place) {
    switch (kind_at(place)) {
    case ID_ACCOUNT: return account_names[place.account];
    case ID_AD: return ad_names[ad_at(place)];
    default: return campaign_name(place.account, (unsigned)place.slot - FIRST_CAMPAIGN_SLOT);
    }
}

static bool is_long_name(unsigned number) { return number % 2; }

static uint16_t choose_number(bool is_long, uint64_t *seed) {
    return (uint16_t)(2 + 2 * below(seed, LARGEST_NUMBER / 2 - 1) + is_long);
}

/* Planning */

static bool is_barred(const struct model *model, struct profile_place place) {
    return has_bit(model->erased_accounts, place.account) ||
           (kind_at(place) == ID_AD && has_bit(model->barred_ads, ad_at(place)));
}

/* The row of an ad goes to its owner, or makes one. */
static void plan_row(struct step *step, struct profile_row row) {
    struct model *after = &step->after;
    const bool is_ad = kind_at(row.place) == ID_AD;
    if (is_ad) row.place.account = owner_of(after, ad_at(row.place));
    step->profiles.items[step->profiles.count++] = row;
    if (is_barred(after, row.place)) {
        step->profiles.barred++;
        return;
    }
    if (is_ad) after->accounts[ad_at(row.place)] = row.place.account;
    struct profile_model *profile = &after->profiles.of[row.place.account][row.place.slot];
    profile->exists = true;
    for (enum profile_field field = 0; field < PROFILE_FIELDS; field++)
        if (row.given.of[field] || has_bit(row.cleared, field))
            profile->fields.of[field] = row.given.of[field];
}

void profiles_plan_edits(struct step *step, uint64_t *seed) {
    struct profile_place place = place_at(below(seed, PLACES));
    for (unsigned count = 1 + below(seed, 8); count > 0; count--) {
        if (below(seed, 4)) place = place_at(below(seed, PLACES));
        struct profile_row row = {.place = place};
        for (enum profile_field field = 0; field < PROFILE_FIELDS; field++) {
            if (!profile_kind_has(kind_at(place), field) || below(seed, 4) == 0) continue;
            if (below(seed, 4))
                row.given.of[field] = choose_number(below(seed, 4) == 0, seed);
            else
                row.cleared |= (uint8_t)(1U << field);
        }
        plan_row(step, row);
    }
}

void profiles_plan_renaming(struct step *step, uint64_t *seed) {
    unsigned long_names = 0;
    for (unsigned i = 0; i < PLACES; i++) {
        const struct profile_place place = place_at(i);
        long_names += is_long_name(
            step->after.profiles.of[place.account][place.slot].fields.of[PROFILE_NAME]);
    }
    for (unsigned i = 0; i < PLACES; i++) {
        struct profile_row row = {.place = place_at(i)};
        row.given.of[PROFILE_NAME] = choose_number(long_names < FIRST_AD_SLOT, seed);
        plan_row(step, row);
    }
}

void profiles_plan_erasure(struct model *model, const struct step *step) {
    struct profiles_model *profiles = &model->profiles;
    if (profiles->of[step->account][FIRST_CAMPAIGN_SLOT + OWN_CAMPAIGN].exists)
        profiles->gone_campaigns |= (uint8_t)(1U << step->account);
    for (unsigned i = 0; i < PLACES; i++) {
        const struct profile_place place = place_at(i);
        if (step->account ? place.account == step->account
                          : place.slot == FIRST_AD_SLOT + step->subject)
            profiles->of[place.account][place.slot] = (struct profile_model){0};
    }
}

/* Values */

struct name_room {
    char name[LONGEST_PROFILE_NAME], folded[LONGEST_PROFILE_NAME];
};

/* A name has its ids in it, so the search of the files for an erased id finds names too. Only its
 * first letter is a capital. Returns its size. */
static size_t write_name(struct profile_place place, unsigned number, struct name_room *room) {
    size_t size = (size_t)snprintf(room->name, sizeof room->name, "Name %u of %s in %s", number,
                                   id_at(place), account_names[place.account]);
    if (is_long_name(number)) {
        memset(room->name + size, '.', sizeof room->name - size);
        size = sizeof room->name;
    }
    memcpy(room->folded, room->name, size);
    room->folded[0] = 'n';
    return size;
}

static union profile_value value_of(enum profile_field field, unsigned number) {
    static const char *const zones[] = {"UTC", "Asia/Kolkata"};
    static const char *const currencies[] = {"EUR", "INR", "USD"};
    /* A budget may be 0. */
    if (profile_field_is_budget(field))
        return (union profile_value){.amount = {.units = number % 50, .decimals = number % 3}};
    return (union profile_value){.text = text_of(field == PROFILE_ZONE
                                                     ? zones[number / 2 % COUNT_OF(zones)]
                                                     : currencies[number % COUNT_OF(currencies)])};
}

static struct profile_update update_of(struct profile_place place, struct profile_numbers numbers,
                                       struct name_room *room) {
    struct profile_update update = {0};
    for (enum profile_field field = 0; field < PROFILE_FIELDS; field++) {
        if (!numbers.of[field]) continue;
        update.given.present |= 1U << field;
        if (field == PROFILE_NAME) {
            const size_t size = write_name(place, numbers.of[field], room);
            update.given.values[field].text = (struct text){room->name, size};
            update.folded_name = (struct text){room->folded, size};
        } else {
            update.given.values[field] = value_of(field, numbers.of[field]);
        }
    }
    return update;
}

/* Sending and checking */

static bool add_row(struct batch *batch, const struct profile_row *row, struct error *err) {
    struct name_room *room = arena_allocate(&batch->texts, sizeof *room, err);
    if (!room) return false;
    struct row_ids ids = {.ids[ID_ACCOUNT] = account_id(row->place.account)};
    ids.ids[kind_at(row->place)] = id_named(id_at(row->place));
    struct profile_update update = update_of(row->place, row->given, room);
    update.cleared = row->cleared;
    return batch_add_profile(batch, (struct row_source){.line = 1}, &ids, &update, err);
}

bool profiles_send(struct store *store, const struct profile_rows *rows, struct error *err) {
    struct batch batch;
    batch_init(&batch, store_schema(store), TIER_MINUTE);
    bool ok = true;
    for (unsigned i = 0; ok && i < rows->count; i++) ok = add_row(&batch, &rows->items[i], err);
    ok = ok && store_write_profiles(store, &batch, err);
    if (ok && (batch.rejected != rows->barred || batch.accepted != rows->count - rows->barred))
        ok = error_set(err, ERR_MISMATCH, "%zu profiles were rejected, not %u", batch.rejected,
                       rows->barred);
    batch_free(&batch);
    return ok;
}

static bool find_entry(const struct catalog *catalog, const struct snapshot *snapshot,
                       struct profile_place place, struct profile_entry *out) {
    uint32_t account, ordinal;
    return catalog_find(catalog, ID_ACCOUNT, account_id(place.account), &account) &&
           catalog_find(catalog, kind_at(place), id_named(id_at(place)), &ordinal) &&
           profiles_find(snapshot->profiles, profile_key(kind_at(place), account, ordinal), out);
}

static bool entry_is(const struct profile_entry *entry, struct profile_place place,
                     struct profile_numbers numbers) {
    struct name_room room;
    struct buffer bytes = {0};
    const struct profile_update whole = update_of(place, numbers, &room);
    profile_encode(&whole.given, &bytes);
    const bool is_same = text_equal(entry->bytes, buffer_text(&bytes)) &&
                         text_equal(entry->folded_name, whole.folded_name);
    buffer_free(&bytes);
    return is_same;
}

bool profiles_match(const struct catalog *catalog, const struct snapshot *snapshot,
                    const struct profiles_model *model, struct error *err) {
    size_t count = 0;
    for (unsigned i = 0; i < PLACES; i++) {
        const struct profile_place place = place_at(i);
        const struct profile_model *profile = &model->of[place.account][place.slot];
        struct profile_entry entry;
        if (!profile->exists) continue;
        count++;
        if (!find_entry(catalog, snapshot, place, &entry) ||
            !entry_is(&entry, place, profile->fields))
            return error_set(err, ERR_MISMATCH, "the profile of %s in %s is lost or wrong",
                             id_at(place), account_names[place.account]);
    }
    return profiles_count(snapshot->profiles) == count ||
           error_set(err, ERR_MISMATCH, "there are %zu profiles, not %zu",
                     profiles_count(snapshot->profiles), count);
}
