/* Each input keeps a few blocks decoded. No input can still hold a row below the least of their
 * last decoded rows, so all rows up to that one are gathered, sorted and summed.
 *
 * Combining slots keeps the order of ads but not that of an ad's rows, so then only whole ads are
 * given out. An ad whose key changes leaves its place in the order, so it is read by a second input
 * over the same segment. */
#include "storage/segment/merger.h"

#include "storage/model/recode.h"
#include "storage/model/sort.h"
#include "storage/segment/reader.h"

/* Sorting is quickest while the rows fit in the cache. */
enum { DECODED_ROWS = 4 * BLOCK_VALUES, GATHERED_ROWS = 4096 };

struct input {
    struct reader reader;
    const uint32_t *codes[MOST_DIMENSIONS]; /* the output's code for each of its own */
    uint32_t slots[MOST_SLOTS];
    bool drops_slots, changes_slots;
    struct rows decoded;
    size_t taken;
    bool reads_moved_ad;
};

struct merger {
    struct merger_options options;
    struct input *inputs;
    size_t input_count;
    bool combines_slots;
    struct text_list values[MOST_DIMENSIONS]; /* borrowed from the inputs' dictionaries */
    uint32_t *codes[MOST_DIMENSIONS];         /* the inputs' maps, one after another */
    struct rows gathered;
    size_t lent; /* of those */
    struct sorter sorter;
    bool is_done;
};

static bool is_rising(const uint32_t *codes, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (codes[i] <= codes[i - 1]) return false;
    return true;
}

/* Makes the output's list of one dimension's values, and each input's map to it. */
static bool unite_dictionaries(struct merger *merger, unsigned d, struct error *err) {
    struct input *const end = merger->inputs + merger->input_count;
    struct text_list listed = {0};
    bool ok = true;
    for (struct input *input = merger->inputs; ok && input < end; input++) {
        struct open_segment *opened = input->reader.opened;
        ok = segment_confirm(opened, dictionary_list(&opened->dictionaries[d], &listed, err), err);
    }
    uint32_t *codes = merger->codes[d] = ok ? allocate_raw(listed.count, sizeof *codes, err) : NULL;
    ok = codes && recode_unite(&listed, &merger->values[d], codes, err);
    for (struct input *input = merger->inputs; ok && input < end; input++) {
        const struct dictionary *dictionary = &input->reader.opened->dictionaries[d];
        ok = is_rising(codes, dictionary->count) ||
             checked_file_damaged(dictionary->file, "unsorted values", err);
        input->codes[d] = codes;
        codes += dictionary->count;
    }
    free(listed.items);
    return ok;
}

static void map_slots(struct merger *merger, struct input *input, const struct merger_input *from) {
    for (uint32_t slot = 0, last = DROPPED_SLOT; slot < MOST_SLOTS; slot++) {
        const uint32_t next = input->slots[slot] = from->slots[slot];
        if (!(from->segment->info.slots >> slot & 1)) continue;
        input->drops_slots |= next == DROPPED_SLOT;
        input->changes_slots |= next != slot;
        if (next == DROPPED_SLOT) continue;
        merger->combines_slots |= next == last;
        last = next;
    }
}

bool merger_open(const struct merger_options *options, struct merger **out, struct error *err) {
    struct merger *merger = *out = allocate(1, sizeof *merger, err);
    if (!merger) return false;
    const size_t count = options->key_change ? 2 * options->count : options->count;
    *merger = (struct merger){.options = *options,
                              .inputs = allocate(count, sizeof *merger->inputs, err),
                              .gathered = rows_for(options->schema)};
    if (!merger->inputs) return false;
    merger->input_count = count;
    uint64_t all_rows = 0;
    for (size_t i = 0; i < count; i++) {
        struct input *input = &merger->inputs[i];
        input->reads_moved_ad = i >= options->count;
        const struct merger_input *from =
            &options->inputs[input->reads_moved_ad ? i - options->count : i];
        input->decoded = rows_like(&merger->gathered);
        map_slots(merger, input, from);
        const uint32_t rows = from->segment->info.rows;
        all_rows += rows;
        if (!reader_open(&input->reader, from->segment, err) ||
            !rows_reserve(&input->decoded, min_u32(rows, DECODED_ROWS) + BLOCK_ROOM, err))
            return false;
    }
    /* Reserving ahead matters when there are thousands of tiny merges, as in a load that is sorted
     * by ad (bench: sorted). */
    if (!rows_reserve(&merger->gathered, min_u64(all_rows, GATHERED_ROWS), err)) return false;
    for (unsigned d = 0; d < options->schema->dimensions.count; d++)
        if (!unite_dictionaries(merger, d, err)) return false;
    return true;
}

void merger_close(struct merger *merger) {
    if (!merger) return;
    for (size_t i = 0; i < merger->input_count; i++) {
        reader_close(&merger->inputs[i].reader);
        rows_free(&merger->inputs[i].decoded);
    }
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) {
        free(merger->values[d].items);
        free(merger->codes[d]);
    }
    free(merger->inputs);
    rows_free(&merger->gathered);
    sorter_free(&merger->sorter);
    free(merger);
}

const struct text_list *merger_values(const struct merger *merger) { return merger->values; }

bool merger_is_done(const struct merger *merger) { return merger->is_done; }

static void drop_and_move(const struct merger_options *options, struct input *input) {
    const struct key_change *change = options->key_change;
    struct rows *rows = &input->decoded;
    uint8_t kept[DECODED_ROWS];
    for (size_t i = 0; i < rows->count; i++) {
        const struct ad_key key = rows_ad_key(rows, i);
        const bool moved = change && ad_key_compare(key, change->from) == 0;
        kept[i] = moved == input->reads_moved_ad && !erased_key_matches(options->left_out, key) &&
                  input->slots[rows->key[KEY_SLOT][i]] != DROPPED_SLOT;
        if (!moved) continue;
        rows->key[KEY_ACCOUNT][i] = change->to.account;
        rows->key[KEY_CAMPAIGN][i] = change->to.campaign;
    }
    rows_keep(rows, kept);
}

/* Leaves no rows only if the input has no more. */
static bool refill(const struct merger_options *options, struct input *input, struct error *err) {
    struct rows *rows = &input->decoded;
    for (rows->count = input->taken = 0; !rows->count && !reader_done(&input->reader);) {
        while (rows->count < DECODED_ROWS && !reader_done(&input->reader))
            if (!reader_next(&input->reader, rows, err)) return false;
        if (options->key_change || options->left_out.ordinal || input->drops_slots)
            drop_and_move(options, input);
    }
    if (!rows->count) return true;
    memset(rows->key[KEY_PARTITION], 0, rows->count * sizeof(uint32_t));
    if (input->changes_slots) recode_column(rows->key[KEY_SLOT], rows->count, input->slots);
    for (unsigned d = 0; d < rows->keys - KEY_DIMENSIONS; d++)
        recode_column(rows->key[KEY_DIMENSIONS + d], rows->count, input->codes[d]);
    return true;
}

/* How many of the key columns the inputs' rows are still sorted by. */
static unsigned ordered_keys(const struct merger *merger) {
    return merger->combines_slots ? KEY_AD + 1 : merger->gathered.keys;
}

/* Gathers the rows up to the last of `*limit`, which nothing undecoded can precede. If there is
 * nothing undecoded, it is NULL. */
static bool gather(struct merger *merger, const struct rows **limit, struct error *err) {
    struct input *const end = merger->inputs + merger->input_count;
    const unsigned keys = ordered_keys(merger);
    const struct rows *least = NULL;
    for (struct input *input = merger->inputs; input < end; input++) {
        const struct rows *rows = &input->decoded;
        if (input->taken == rows->count && !refill(&merger->options, input, err)) return false;
        if (!reader_done(&input->reader) &&
            (!least || rows_compare(rows, rows->count - 1, least, least->count - 1, keys) < 0))
            least = rows;
    }
    for (struct input *input = merger->inputs; input < end; input++) {
        struct rows ready = rows_slice(&input->decoded, input->taken, input->decoded.count);
        if (least && least != &input->decoded)
            ready.count = rows_count_below(&ready, least, least->count - 1, keys, true);
        if (!rows_append(&merger->gathered, &ready, err)) return false;
        input->taken += ready.count;
    }
    *limit = least;
    return true;
}

bool merger_next(struct merger *merger, struct rows *rows, struct error *err) {
    struct rows *gathered = &merger->gathered;
    rows_drop_first(gathered, merger->lent);
    merger->lent = 0;
    const size_t enough = GATHERED_ROWS + 2 * gathered->count;
    const struct rows *limit;
    do {
        if (!gather(merger, &limit, err)) return false;
    } while (limit && gathered->count < enough);
    const bool is_sorted = merger->input_count == 1 && !merger->combines_slots;
    if (!is_sorted && !sort_rows(&merger->sorter, gathered, COMBINE_SUM, err)) return false;
    merger->is_done = !limit;
    merger->lent =
        limit && merger->combines_slots
            ? rows_count_below(gathered, limit, limit->count - 1, ordered_keys(merger), false)
            : gathered->count;
    *rows = rows_slice(gathered, 0, merger->lent);
    return true;
}
