#include "query/dump/carry.h"

#include "query/dump/dump.h"
#include "storage/base/time/instant.h"

enum { BATCH_ROWS = 64 << 10 };

struct carry {
    struct session session;
    struct dump_spec spec;
    struct snapshot *snapshot;
    struct dump *dump;
    struct warnings *warnings;
};

static bool start_dump(struct carry *carry, struct snapshot *snapshot, const struct run *run,
                       struct error *err) {
    carry->session.snapshot = carry->snapshot = snapshot_hold(snapshot);
    carry->spec.range = run->spec.range;
    if (!dump_open(&carry->session, &carry->spec, &carry->dump, err))
        return error_wrap(err, "the figures to carry can't be read");
    const struct dump_outlook *outlook = dump_outlook(carry->dump);
    return warnings_add_all(carry->warnings, &outlook->warnings, err) &&
           (!outlook->coarse_at ||
            warnings_add(
                carry->warnings, WARN_COARSE_CARRY, err,
                "the carried figures at %s are stored only by hour or by day, so each lies "
                "in the first minute of its window; whole windows add up rightly, but the "
                "days of another zone may not",
                instant_utc(outlook->coarse_at).text));
}

static bool add_row(const struct catalog *catalog, const struct dump_rows *part, size_t i,
                    struct batch *batch, struct error *err) {
    const struct rows *rows = &part->rows;
    struct total total = {.start = part->starts[rows->key[KEY_SLOT][i]]};
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        total.ids.ids[kind] = catalog_id(catalog, kind, rows->key[KEY_ACCOUNT + kind][i]);
    for (unsigned d = 0; d < rows->keys - KEY_DIMENSIONS; d++)
        if (!interner_add(&batch->values[d],
                          part->values[d].items[rows->key[KEY_DIMENSIONS + d][i]], &total.codes[d],
                          err))
            return false;
    for (unsigned m = 0; m < rows->measures; m++) {
        total.measures[m] = rows->measure[m][i];
        if (total.measures[m] > LARGEST_TOTAL)
            return error_set(err, ERR_OVERFLOW, "the %s of one key at %s is too large to carry",
                             batch->schema->measures.items[m].name, instant_utc(total.start).text);
    }
    return batch_add(batch, &total, err);
}

static bool fill(void *context, struct snapshot *snapshot, const struct run *run,
                 struct batch *batch, bool *is_last, struct error *err) {
    struct carry *carry = context;
    const struct catalog *catalog = store_catalog(carry->session.engine->store);
    if (!carry->dump && !start_dump(carry, snapshot, run, err)) return false;
    while (batch->rows.count < BATCH_ROWS && !dump_is_done(carry->dump)) {
        struct dump_rows part;
        if (!dump_next(carry->dump, &part, err)) return false;
        for (size_t i = 0; i < part.rows.count; i++)
            if (!add_row(catalog, &part, i, batch, err)) return false;
    }
    *is_last = dump_is_done(carry->dump);
    return true;
}

bool carry_measures(const struct session *session, struct text run_id, unsigned measures,
                    enum source_kind source, struct run **out, struct warnings *warnings,
                    struct error *err) {
    struct carry carry = {.session = {.engine = session->engine},
                          .spec = {.grain = GRAIN_STORED,
                                   .zone = zone_utc(),
                                   .source.kind = source,
                                   .measures = measures},
                          .warnings = warnings};
    const struct run_feed feed = {.measures = measures, .fill = fill, .context = &carry};
    const bool ok = store_carry_to_run(session->engine->store, run_id, &feed, out, err);
    dump_close(carry.dump);
    snapshot_release(carry.snapshot);
    return ok;
}
