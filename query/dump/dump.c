#include "query/dump/dump.h"

#include "query/dump/stretches.h"
#include "query/plan/plan.h"
#include "query/scan/id_filter.h"
#include "storage/segment/merger.h"

enum { EMPTY_STRETCHES_AT_ONCE = 256 };

struct dump {
    const struct dump_spec *spec;
    const struct snapshot *snapshot;
    const struct schema *schema;

    struct enforced_filters filters;
    struct id_filter ids;
    struct stretch_cutter cutter;
    struct dump_outlook outlook;

    /* The stretch in hand. It has no merger if it has no rows, or no more. */
    struct dump_stretch stretch;
    struct merger *merger;
    uint8_t *passing_codes[MOST_DIMENSIONS]; /* NULL for a dimension with no filter */
    LIST(uint8_t) flags;
};

static int64_t stretch_end(const struct dump_stretch *stretch) {
    return stretch->edges[stretch->count];
}

static bool plan_stretch(const struct dump *dump, struct dump_stretch *stretch, struct plan *plan,
                         struct error *err) {
    const struct buckets buckets = {.count = stretch->count, .edges = stretch->edges};
    const struct plan_options options = {.snapshot = dump->snapshot,
                                         .buckets = &buckets,
                                         .source = &stretch->source,
                                         .zone = dump->spec->zone,
                                         .most_reads = SIZE_MAX};
    return plan_make(plan, &options, err);
}

/* Plans every stretch once, so that whatever the source refuses is known before the first row. */
static bool look_ahead(struct dump *dump, struct error *err) {
    struct dump_outlook *outlook = &dump->outlook;
    bool ok = true;
    for (int64_t from = dump->cutter.range.from; ok && from < dump->cutter.range.to;) {
        struct dump_stretch stretch = stretch_at(&dump->cutter, from);
        struct plan plan = {0};
        ok = plan_stretch(dump, &stretch, &plan, err) &&
             warnings_add_all(&outlook->warnings, &plan.warnings, err);
        outlook->rows += plan.rows;
        if (plan.rows && !outlook->coarse_at && stretch.edges[1] - from > MINUTE_SECONDS)
            outlook->coarse_at = from;
        plan_free(&plan);
        from = stretch_end(&stretch);
    }
    return ok;
}

bool dump_open(const struct session *session, const struct dump_spec *spec, struct dump **out,
               struct error *err) {
    struct dump *dump = *out = allocate(1, sizeof *dump, err);
    if (!dump) return false;
    dump->spec = spec;
    dump->snapshot = session->snapshot;
    dump->schema = store_schema(session->engine->store);

    if (!session_enforce(session, &spec->filters, &dump->filters, err) ||
        !id_filter_make(&dump->ids, &dump->filters.all, NULL, store_catalog(session->engine->store),
                        err) ||
        !stretch_cutter_init(&dump->cutter, dump->snapshot, spec, err))
        return false;
    dump->stretch.edges[0] = dump->cutter.range.from;
    return look_ahead(dump, err);
}

static void leave_stretch(struct dump *dump) {
    merger_close(dump->merger);
    dump->merger = NULL;
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) free(dump->passing_codes[d]);
    memset(dump->passing_codes, 0, sizeof dump->passing_codes);
}

void dump_close(struct dump *dump) {
    if (!dump) return;
    leave_stretch(dump);
    free(dump->flags.items);
    warnings_free(&dump->outlook.warnings);
    stretch_cutter_free(&dump->cutter);
    id_filter_free(&dump->ids);
    enforced_filters_free(&dump->filters);
    free(dump);
}

const struct dump_outlook *dump_outlook(const struct dump *dump) { return &dump->outlook; }

bool dump_is_done(const struct dump *dump) {
    return (!dump->merger || merger_is_done(dump->merger)) &&
           stretch_end(&dump->stretch) >= dump->cutter.range.to;
}

/* Each slot that is read becomes the number of its window in the stretch. */
static bool open_merger(struct dump *dump, const struct plan *plan, struct error *err) {
    struct merger_input *inputs = allocate(plan->reads.count, sizeof *inputs, err);
    if (!inputs) return false;
    for (size_t i = 0; i < plan->reads.count; i++) {
        const struct read *read = &plan->reads.items[i];
        inputs[i].segment = read->segment;
        for (unsigned slot = 0; slot < MOST_SLOTS; slot++) {
            const uint32_t offset = read->one_bucket ? 0 : read->bucket_offsets[slot];
            inputs[i].slots[slot] =
                (uint8_t)(read->slots >> slot & 1 ? read->first_bucket + offset : DROPPED_SLOT);
        }
    }
    const struct merger_options options = {
        .schema = dump->schema, .inputs = inputs, .count = plan->reads.count};
    const bool ok = merger_open(&options, &dump->merger, err);
    free(inputs);
    return ok;
}

static bool mark_passing_codes(struct dump *dump, const struct filter *filter, struct error *err) {
    const unsigned d = filter->field - ID_KINDS;
    const struct text_list *values = &merger_values(dump->merger)[d];
    if (!dump->passing_codes[d]) {
        if (!(dump->passing_codes[d] = allocate(values->count, 1, err))) return false;
        memset(dump->passing_codes[d], 1, values->count);
    }
    for (size_t code = 0; code < values->count; code++) {
        char room[LONGEST_VALUE];
        const struct text value =
            apply_case(field_case(dump->schema, filter->field), values->items[code], room);
        if (interner_find(&filter->values, value, &(uint32_t){0}) == filter->negated)
            dump->passing_codes[d][code] = 0;
    }
    return true;
}

static bool enter_next_stretch(struct dump *dump, struct error *err) {
    leave_stretch(dump);
    dump->stretch = stretch_at(&dump->cutter, stretch_end(&dump->stretch));
    struct plan plan = {0};
    bool ok = plan_stretch(dump, &dump->stretch, &plan, err) &&
              (!plan.reads.count || open_merger(dump, &plan, err));
    plan_free(&plan);
    for (size_t i = 0; ok && dump->merger && i < dump->filters.all.count; i++)
        if (!field_is_id(dump->filters.all.items[i].field))
            ok = mark_passing_codes(dump, &dump->filters.all.items[i], err);
    return ok;
}

static void flag_by_ids(const struct dump *dump, const struct rows *rows, uint8_t *flags) {
    for (size_t i = 0; i < rows->count; i++) {
        const struct ad_key key = rows_ad_key(rows, i);
        flags[i] = i > 0 && ad_key_compare(key, rows_ad_key(rows, i - 1)) == 0
                       ? flags[i - 1]
                       : id_filter_passes(&dump->ids, key);
    }
}

static bool keep_wanted(struct dump *dump, struct rows *rows, struct error *err) {
    if (!rows->count) return true;
    if (!list_reserve(&dump->flags, rows->count, err)) return false;
    uint8_t *flags = dump->flags.items;
    flag_by_ids(dump, rows, flags);
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++)
        for (size_t i = 0; dump->passing_codes[d] && i < rows->count; i++)
            flags[i] &= dump->passing_codes[d][rows->key[KEY_DIMENSIONS + d][i]];
    rows_keep(rows, flags);
    bool drops_measures = false;
    for (unsigned m = 0; m < rows->measures; m++) {
        if (dump->spec->measures >> m & 1) continue;
        memset(rows->measure[m], 0, rows->count * sizeof(uint64_t));
        drops_measures = true;
    }
    return !drops_measures || rows_drop_zeros(rows, err);
}

bool dump_next(struct dump *dump, struct dump_rows *out, struct error *err) {
    *out = (struct dump_rows){.rows = rows_for(dump->schema), .starts = dump->stretch.edges};
    for (unsigned i = 0; !dump->merger || merger_is_done(dump->merger); i++) {
        if (dump_is_done(dump) || i == EMPTY_STRETCHES_AT_ONCE) return true;
        if (!enter_next_stretch(dump, err)) return false;
        out->starts_stretch = dump->merger != NULL;
    }
    out->values = merger_values(dump->merger);
    return merger_next(dump->merger, &out->rows, err) && keep_wanted(dump, &out->rows, err);
}
