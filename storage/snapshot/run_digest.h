/* A run's digest lets two nodes prove that they hold the same rows. It depends only on the run's
 * range, grain, zone and rows: not on their order or their segments, on ordinals, or on columns in
 * which they have nothing. It guards against accidents, not against forgery.
 *
 * It is a sum, over each row and measure, of the value times a hash of the key and the measure's
 * name. Digests are compared across releases, so this must never change. */
#pragma once

#include "storage/base/threads/jobs.h"
#include "storage/catalog/catalog.h"
#include "storage/snapshot/run_list.h"

struct run_summary {
    uint64_t digest, totals[MOST_MEASURES];
};

/* Reads all of the run's rows, and checks their files. Fails as jobs_check does. */
bool run_summarise(const struct run *run, const struct schema *schema,
                   const struct catalog *catalog, const struct jobs *jobs, struct run_summary *out,
                   struct error *err);

/* The first run that lacks a digest, and still has the rows to make one from; or NULL. */
struct run *run_list_lacking_digest(const struct run_list *list);

/* A hash of the final runs that are in force over `range`: where each is, its digest, and its
 * totals, which an erasure changes. It is equal on nodes whose final figures are. Runs whose rows
 * are gone don't count. */
uint64_t run_list_fingerprint(const struct run_list *list, const struct schema *schema,
                              struct span range);
