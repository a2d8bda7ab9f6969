#include "query/scan/estimate.h"

#include "query/effort.h"

static bool groups_by_value(const struct query_spec *spec) {
    for (unsigned g = 0; g < spec->group_count; g++)
        if (!field_is_id(spec->groups[g])) return true;
    return false;
}

static bool filters_by_value(const struct query_spec *spec) {
    for (size_t i = 0; i < spec->filters.count; i++)
        if (!field_is_id(spec->filters.items[i].field)) return true;
    return false;
}

/* As in the scanner: the directory's sums may be enough, or else the blocks are summed by ad, or
 * else row by row. */
void estimate_add_read(struct estimate *estimate, const struct query_spec *spec,
                       const struct read *read, struct extent extent) {
    const uint64_t all_slots = read->segment->info.slots;
    const bool by_ad = read->one_bucket && !groups_by_value(spec);
    const bool reads_blocks = !by_ad || read->slots != all_slots || filters_by_value(spec);
    const uint64_t summed =
        by_ad ? extent.entries
              : extent.rows * read->slot_count / (uint64_t)__builtin_popcountll(all_slots);
    estimate->scan_ns += extent.pages * PAGE_NS + summed * ROW_NS;
    if (reads_blocks) estimate->scan_ns += divide_up(extent.rows, BLOCK_VALUES) * BLOCK_NS;
    estimate->ads += extent.entries;
    estimate->summed += summed;
}

/* A filter that ignores case tries every value of each dictionary. Grouping clears a table of them
 * all, but numbers only those that it meets. */
static uint64_t dictionaries_ns(const struct estimate *estimate, const struct query_spec *spec,
                                const struct schema *schema, const struct tasks *tasks) {
    uint64_t ns = 0;
    for (size_t i = 0; i < spec->filters.count; i++) {
        const unsigned field = spec->filters.items[i].field;
        if (field_case(schema, field) != CASE_KEPT)
            ns += tasks->all_codes[field - ID_KINDS] * CODE_NS;
    }
    for (unsigned g = 0; g < spec->group_count; g++) {
        if (field_is_id(spec->groups[g])) continue;
        const uint64_t codes = tasks->all_codes[spec->groups[g] - ID_KINDS];
        ns += codes + min_u64(codes, estimate->summed) * CODE_NS;
    }
    return ns;
}

/* a × b, but no more than `most`. */
static uint64_t product_within(uint64_t a, uint64_t b, uint64_t most) {
    return b && a > most / b ? most : a * b;
}

/* An ad has one account and one campaign, so there are no more combinations of ids than ads. */
static uint64_t most_groups(const struct estimate *estimate, const struct query_spec *spec,
                            const struct group_shape *shape) {
    uint64_t ids = 1, others = shape->bounds[0];
    for (unsigned g = 0; g < spec->group_count; g++) {
        if (field_is_id(spec->groups[g]))
            ids = product_within(ids, shape->bounds[1 + g], estimate->ads);
        else
            others = product_within(others, shape->bounds[1 + g], estimate->summed);
    }
    return product_within(ids, others, estimate->summed);
}

uint64_t estimate_total_ns(const struct estimate *estimate, const struct query_spec *spec,
                           const struct schema *schema, const struct tasks *tasks,
                           const struct group_shape *shape) {
    return estimate->scan_ns + dictionaries_ns(estimate, spec, schema, tasks) +
           groups_array_cells(shape) * CELL_NS +
           estimate_reply_ns(spec, most_groups(estimate, spec, shape));
}

/* Without groups, the rows of the reply are the buckets, which are paid for already. */
uint64_t estimate_reply_ns(const struct query_spec *spec, uint64_t groups) {
    if (spec->top.size) return groups * CANDIDATE_NS + min_u64(groups, spec->top.size) * GROUP_NS;
    return spec->group_count ? groups * GROUP_NS : 0;
}
