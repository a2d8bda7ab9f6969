/* Drops what is older than the config keeps. Age counts from the retention clock or the newest
 * stored minute, whichever is earlier, so neither a wrong clock nor a stopped stream can empty the
 * store. Safe from any thread. */
#pragma once

#include "storage/compact/retention_clock.h"
#include "storage/durable/claims.h"
#include "storage/durable/reserve.h"
#include "storage/write/arrivals.h"
#include "storage/write/writer.h"

/* Set the first five, and call retention_init. */
struct retention {
    struct retention_policy policy;
    struct versions *versions;
    struct claims *claims;
    struct writer *writer;
    struct arrivals *arrivals;

    struct reserve reserve;
    struct retention_clock clock;
    int64_t saved_time; /* by retention_save_clock */
};

void retention_init(struct retention *retention);

/* Drops the oldest partitions of one tier, or the rows of one final run, if any are due and no
 * other job has them. */
bool retention_step(struct retention *retention, bool *dropped, struct error *err);
/* Drops all that is due, waiting for other jobs if need be. */
bool retention_finish(struct retention *retention, struct job *job, struct error *err);

/* How far the retention clock is behind the wall clock; 0 if nothing ever expires. */
int64_t retention_lag(struct retention *retention);
/* Sets the retention clock to the wall clock, durably. */
bool retention_accept_clock(struct retention *retention, struct error *err);
/* Saves the clock hourly, for a store with nothing else to commit. For one thread at a time. */
bool retention_save_clock(struct retention *retention, struct error *err);
