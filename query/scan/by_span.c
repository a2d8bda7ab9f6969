/* The scan for when all the rows of an ad fall in one group, as in a top list. Rows are then never
 * looked at one by one. A span is the rows of one ad, or of adjacent ads in the same group, and a
 * kernel sums all the spans of a block at once (bench: full_scan). */
#include "query/scan/scanner_state.h"

/* Span i has the rows [starts[i], starts[i + 1]), and the sums scanner->sums[m][i]. */
struct spans {
    unsigned count;
    const uint32_t *starts, *ids[ID_KINDS];
};

static struct spans span_each(const struct directory_page *page, struct entries entries) {
    struct spans spans = {.count = entries.end - entries.first,
                          .starts = page->starts + entries.first};
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        spans.ids[kind] = page->ids[kind] + entries.first;
    return spans;
}

struct span_room {
    uint32_t starts[BLOCK_VALUES + 1], ids[ID_AD][BLOCK_VALUES];
};

/* Joins the neighbours that are equal in those `kinds` of id, of which the ad isn't one. */
VECTORISED static void join_spans(struct spans *spans, unsigned kinds, struct span_room *room) {
    const size_t count = spans->count;
    uint8_t differs[BYTES_ROOM] = {1};
    for (enum id_kind kind = 0; kind < ID_AD; kind++)
        for (size_t i = 1; kinds >> kind & 1 && i < count; i++)
            differs[i] |= spans->ids[kind][i] != spans->ids[kind][i - 1];
    struct bits bits;
    uint16_t firsts[BLOCK_VALUES];
    kernels->mark_outside(differs, spans->count, 0, 1, &bits);
    spans->count = bits_list(bits, firsts);

    for (unsigned i = 0; i < spans->count; i++) room->starts[i] = spans->starts[firsts[i]];
    room->starts[spans->count] = spans->starts[count];
    spans->starts = room->starts;
    for (enum id_kind kind = 0; kind < ID_AD; kind++) {
        for (unsigned i = 0; kinds >> kind & 1 && i < spans->count; i++)
            room->ids[kind][i] = spans->ids[kind][firsts[i]];
        spans->ids[kind] = room->ids[kind];
    }
}

/* Adds to the spans from `first` on those of their rows that are in the block in hand. */
static void sum_block(struct scanner *scanner, const uint32_t *edges, unsigned first,
                      unsigned count) {
    if (bits_next(&scanner->passing, edges[0]) >= edges[count]) return;
    const struct limbs *limbs = scanner_limbs(scanner);
    for (unsigned m = scanner->measures.first; m < scanner->measures.end; m++) {
        uint64_t *sums = scanner->sums[m] + first;
        for (unsigned l = 0; l < limbs[m].count; l++) {
            uint32_t parts[BLOCK_VALUES];
            kernels->sum_ranges(limbs[m].bytes[l], scanner->block.rows, &scanner->passing, edges,
                                count, parts);
            for (unsigned i = 0; i < count; i++)
                sums[i] = sum_add(sums[i], limb_weigh(parts[i], l));
        }
    }
}

static bool sum_spans(struct scanner *scanner, const struct spans *spans, struct error *err) {
    const uint32_t *starts = spans->starts;
    for (unsigned m = scanner->measures.first; m < scanner->measures.end; m++)
        memset(scanner->sums[m], 0, spans->count * sizeof(uint64_t));
    for (uint32_t first = 0, number = starts[0] / BLOCK_VALUES; first < spans->count; number++) {
        if (!scanner_load_block(scanner, number, err)) return false;
        const uint32_t end_row = (number + 1) * BLOCK_VALUES;
        uint32_t edges[BLOCK_VALUES + 1], count = 0;
        edges[0] = scanner_place(scanner, starts[first]);
        do {
            count++;
            edges[count] = scanner_place(scanner, starts[first + count]);
        } while (first + count < spans->count && starts[first + count] < end_row);
        sum_block(scanner, edges, first, count);
        first += count - (starts[first + count] > end_row);
    }
    return true;
}

/* The spans' sums are those from `first_sum` on. */
static bool add_sums(struct scanner *scanner, const struct spans *spans, unsigned first_sum,
                     struct error *err) {
    const struct query_spec *spec = scanner->scan->spec;
    if (scanner->scan->shortlist)
        return shortlist_offer(scanner->scan->shortlist, scanner->read, spans->ids[ID_AD],
                               scanner->sums[spec->top.measure] + first_sum, spans->count,
                               &scanner->candidates, err);
    struct rows out = rows_slice(&scanner->out, first_sum, first_sum + spans->count);
    const uint32_t bucket = scanner->read->first_bucket;
    for (size_t i = 0; i < out.count; i++) out.key[0][i] = bucket;
    for (unsigned g = 0; g < spec->group_count; g++)
        out.key[1 + g] = (uint32_t *)spans->ids[spec->groups[g]];
    return scanner_add(scanner, &out, err);
}

bool add_by_span(struct scanner *scanner, struct bits wanted, struct error *err) {
    for (struct entries entries = {0}; entries_next(&entries, &wanted);) {
        struct spans spans = span_each(&scanner->page, entries);
        struct span_room room;
        if (!(scanner->grouped_kinds >> ID_AD & 1))
            join_spans(&spans, scanner->grouped_kinds, &room);
        if (!sum_spans(scanner, &spans, err) || !add_sums(scanner, &spans, 0, err)) return false;
    }
    return true;
}

/* Takes from `wanted` the entries that can go straight to the array of groups. */
VECTORISED static void place_entries(struct scanner *scanner, struct bits *wanted) {
    const struct query_spec *spec = scanner->scan->spec;
    const size_t count = scanner->page.count;
    uint32_t cells[BLOCK_VALUES], outside = 0;
    for (size_t i = 0; i < count; i++) cells[i] = scanner->read->first_bucket;
    for (unsigned g = 0; g < spec->group_count; g++) {
        const uint32_t *ids = scanner->page.ids[spec->groups[g]];
        const uint32_t bound = scanner->scan->shape.bounds[1 + g];
        for (size_t i = 0; i < count; i++) {
            outside |= ids[i] >= bound;
            cells[i] = cells[i] * bound + ids[i];
        }
    }
    for (struct entries entries = {0}; !outside && entries_next(&entries, wanted);) {
        const struct placed_rows rows = {.cells = cells + entries.first,
                                         .measures = scanner->limbs,
                                         .first = entries.first,
                                         .count = entries.end - entries.first};
        if (!groups_add_placed(&scanner->groups, &rows)) return;
        *wanted = bits_and(*wanted, bits_between(entries.end, BLOCK_VALUES));
    }
}

bool add_directory_sums(struct scanner *scanner, struct bits wanted, struct error *err) {
    scanner->has_limbs = false;
    page_decode_sums(&scanner->page, scanner->measures, scanner->limbs);
    if (scanner->groups.cells) {
        const uint64_t before = bits_count(&wanted);
        place_entries(scanner, &wanted);
        if (!effort_spend(&scanner->left_ns, (before - bits_count(&wanted)) * ROW_NS, err))
            return false;
        if (!bits_any(&wanted)) return true;
    }
    for (unsigned m = scanner->measures.first; m < scanner->measures.end; m++)
        limbs_join(&scanner->limbs[m], scanner->page.count, scanner->sums[m]);
    for (struct entries entries = {0}; entries_next(&entries, &wanted);) {
        const struct spans spans = span_each(&scanner->page, entries);
        if (!add_sums(scanner, &spans, entries.first, err)) return false;
    }
    return true;
}
