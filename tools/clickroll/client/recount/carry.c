#include "tools/clickroll/client/recount/carry.h"

#include "http/api/request/exact_json.h"
#include "tools/clickroll/print/complain.h"

/* A second try must use the figures of the first, though the stream may have moved since. */
static struct replica *choose_donor(struct replica *nodes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (nodes[i].is_committed) return &nodes[i];
    for (size_t i = 0; i < count; i++)
        if (nodes[i].has_carried) return &nodes[i];
    return nodes;
}

/* The caller frees the run's record. */
static json_t *ask_to_carry(struct replica *node, unsigned measures, const char *source,
                            struct error *err) {
    if (node->is_committed) return replica_ask(node, "GET", "", NULL, err);
    json_t *names = json_array();
    for (unsigned m = 0; m < node->schema->measures.count; m++)
        if (measures >> m & 1)
            json_array_append_new(names, json_string(node->schema->measures.items[m].name));
    json_t *run = replica_ask(node, "POST", "/carry",
                              json_pack("{s:o, s:s}", "measures", names, "source", source), err);
    if (!run && err->code != ERR_BUSY)
        error_wrap(err, "carrying measures over, which --no-carry would leave at 0");
    return run;
}

static void report(const struct replica *donor, const struct column_def *def, uint64_t total) {
    complain("no click has %s, so its %s is carried over from %s", def->name,
             amount_text(total, def->decimals).text, donor->client.server);
    if (def->money == MONEY_YES && total)
        complain("warning: %s is money, but verdicts can't lower it unless the clicks have it",
                 def->name);
}

/* Lists in `names` those that aren't 0. */
static bool read_totals(const struct replica *donor, json_t *run, unsigned measures,
                        uint64_t *totals, struct buffer *names, struct error *err) {
    for (unsigned m = 0; m < donor->schema->measures.count; m++) {
        const struct column_def *def = &donor->schema->measures.items[m];
        if (!(measures >> m & 1)) continue;
        if (!exact_json_amount(json_object_get(json_object_get(run, "totals"), def->name),
                               def->decimals, &totals[m]))
            return client_not_clickroll(&donor->client, err);
        report(donor, def, totals[m]);
        if (totals[m]) buffer_printf(names, "%s%s", names->size ? "," : "", def->name);
    }
    return buffer_check(names, err);
}

bool carry_to_nodes(struct replica *nodes, size_t count, unsigned measures, const char *source,
                    uint64_t *totals, struct progress *progress, struct error *err) {
    struct replica *donor = choose_donor(nodes, count);
    struct buffer names = {0};
    progress_begin(progress, "carrying measures over", 0, false);
    json_t *run = ask_to_carry(donor, measures, source, err);
    bool ok = run && read_totals(donor, run, measures, totals, &names, err);
    for (struct replica *node = nodes; ok && node < nodes + count; node++) {
        if (node == donor || node->is_committed) continue;
        json_decref(run);
        ok =
            !names.size || replica_copy(node, &donor->client, buffer_string(&names), progress, err);
        run = ok ? ask_to_carry(node, measures, "copy", err) : NULL;
        ok = run != NULL;
    }
    json_decref(run);
    buffer_free(&names);
    return ok;
}
