#include "storage/durable/inventory.h"

#include "storage/base/log.h"
#include "storage/durable/quarantine.h"

enum { MOST_LOGGED_NAMES = 20 };

struct listed_file {
    uint64_t number;
    bool is_named; /* by the manifest */
};

struct inventory {
    const struct inventory_options *options;
    LIST(struct listed_file) listed; /* in order of number */
    bool out_of_memory;
    size_t missing;
};

static void list_file(void *context, const char *name) {
    struct inventory *inventory = context;
    struct listed_file file = {0};
    struct error ignored;
    if (segment_is_file_name(name, &file.number))
        inventory->out_of_memory |= !list_push(&inventory->listed, file, &ignored);
}

static void check_segment(struct inventory *inventory, struct segment *segment) {
    segment_files_skip_number(inventory->options->files, segment->info.number);
    if (segment->is_inline) return;
    struct listed_file *file = bsearch(&segment->info.number, inventory->listed.items,
                                       inventory->listed.count, sizeof *file, compare_u64_at);
    if (file) {
        file->is_named = true;
        return;
    }
    segment->is_damaged = true;
    if (inventory->missing++ < MOST_LOGGED_NAMES)
        log_event(LOG_ERROR, "%s is missing", segment_path(segment).text);
}

static void check_levels(struct inventory *inventory, const struct levels *levels) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        for (size_t i = 0; i < levels->tiers[tier]->count; i++)
            check_segment(inventory, levels->tiers[tier]->items[i].segment);
}

/* On a full disk the files stay where they are, so that the store can still be read. */
static bool clear_unnamed(const struct inventory *inventory, struct error *err) {
    const struct inventory_options *options = inventory->options;
    size_t set_aside = 0;
    for (size_t i = 0; i < inventory->listed.count; i++) {
        const struct listed_file *file = &inventory->listed.items[i];
        if (file->is_named) continue;
        const struct path path = segment_files_path(options->files, file->number);
        if (quarantine_move(options->fs, options->directory, path.text, err))
            set_aside++;
        else if (err->code == ERR_DISK_FULL)
            segment_files_skip_number(options->files, file->number);
        else
            return false;
    }
    if (set_aside)
        log_event(
            LOG_WARNING,
            "%zu segment files that the manifest doesn't name are now in %s/" DAMAGED_DIRECTORY
            ". After a crash they are unfinished work, and may be deleted; but if older files were "
            "copied into the directory, the figures lack their rows",
            set_aside, options->directory);
    return true;
}

bool inventory_take(const struct inventory_options *options, const struct snapshot *snapshot,
                    struct error *err) {
    struct inventory inventory = {.options = options};
    const struct path directory = path_format("%s/" SEGMENT_DIRECTORY, options->directory);
    bool ok = list_reserve(&inventory.listed, 1, err) &&
              fs_list(options->fs, directory.text, list_file, &inventory, err) &&
              (!inventory.out_of_memory || error_nomem(err));
    if (ok) {
        list_sort(&inventory.listed, compare_u64_at);
        check_levels(&inventory, &snapshot->stream);
        check_levels(&inventory, &snapshot->merged_days);
        for (size_t i = 0; i < snapshot->runs->runs.count; i++)
            check_levels(&inventory, &snapshot->runs->runs.items[i]->levels);
        ok = clear_unnamed(&inventory, err);
    }
    if (inventory.missing)
        log_event(LOG_ERROR,
                  "segment files missing: %zu. Whatever needs one fails as corrupt, until the file "
                  "is put back or clickroll verify --repair is run",
                  inventory.missing);
    free(inventory.listed.items);
    return ok;
}
