/* A month of hourly final runs is 720 segments where the stream has 30. So the runs that are in
 * force on one UTC day are merged into a copy: one segment of hours, and one for the day. Queries
 * read that in their place (bench: runs).
 *
 * The runs keep their own segments, so a merged day may be dropped at any time. Any commit that
 * changes a final run drops those in its range (change_drop_merged_days), and they are made anew.
 * A damaged one is made anew too. Backups leave them out.
 */
#pragma once

#include "storage/durable/claims.h"

/* Merges and commits one day that is due, if there is one. With `job` NULL, it is for the
 * background: it waits for no other job, and passes over a day that has lately changed or failed.
 */
bool merge_next_day(struct claims *claims, struct job *job, bool *merged, struct error *err);
