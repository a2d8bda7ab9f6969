/* What the replies of all routes have in common: the status and body of an error, and how instants,
 * ids and warnings are spelled in JSON. The json_ functions add to those of json_writer.h. */
#pragma once

#include "http/server/server.h"
#include "storage/base/text/json_writer.h"
#include "storage/base/time/zone.h"
#include "storage/base/warning.h"
#include "storage/model/id.h"

#define JSON_TYPE "application/json"

/* Replaces the reply with the error, and logs those that are the server's own. */
void reply_error(struct exchange *exchange, const struct error *err);
/* The code of an error, as the API spells it. */
const char *reply_error_code(const struct error *err);
/* How many errors have been `corrupt`. */
uint64_t reply_damage_errors(void);
/* For a reply that isn't JSON: lists the codes in the header Clickroll-Warnings, if there are any.
 */
bool reply_warnings_header(struct exchange *exchange, const struct warnings *warnings,
                           struct error *err);

void json_add_instant(struct buffer *out, const char *name, const struct zone *zone,
                      int64_t instant);
/* The same, for something that may not have happened yet: null for 0. */
void json_add_moment(struct buffer *out, const char *name, const struct zone *zone,
                     int64_t instant);
void json_add_error(struct buffer *out, const char *code, const char *message);
/* Writes nothing if there are none. */
void json_add_warnings(struct buffer *out, const struct warnings *warnings);
/* A number if JavaScript can hold it exactly, unless `as_text`. */
void json_write_id(struct buffer *out, struct id id, bool as_text);
/* An object with a member for each measure. */
void json_add_sums(struct buffer *out, const char *name, const struct schema *schema,
                   const uint64_t *sums);

/* The names of its dimensions and its measures, and `columns`, which has the rest. */
void json_add_schema(struct buffer *out, const struct schema *schema);

/* An object with an ad, and its account and campaign. */
void json_write_owner(struct buffer *out, const struct id ids[ID_KINDS]);
