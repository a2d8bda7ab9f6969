/* A run's record, as the routes under /v1/runs reply with it. */
#pragma once

#include "http/api/route.h"

/* `warnings` may be NULL. */
void write_run_record(struct buffer *out, const struct schema *schema, const struct run *run,
                      const struct warnings *warnings);
/* The same without its braces. */
void write_run_members(struct buffer *out, const struct schema *schema, const struct run *run);
/* Makes the record the reply, and releases `run`. */
bool reply_with_run(struct call *call, struct run *run, const struct warnings *warnings,
                    struct error *err);

/* Gives the runs of format 1 their digests, before a reply needs them. If that fails, on a full
 * disk say, they go without. It fails only with ERR_WOULD_BLOCK, on a worker for small queries. */
bool await_digests(struct call *call, struct error *err);
