/* Reads filters from a URL's parameters, such as country=US,CA or country!=null. The functions
 * append to `filters`, and fail with ERR_INVALID. */
#pragma once

#include "http/api/request/parameters.h"
#include "query/filter.h"

/* Takes those parameters that are filters. */
bool filters_take(struct filters *filters, const struct schema *schema,
                  struct parameters *parameters, struct error *err);
/* Takes just those on accounts and campaigns. */
bool filters_take_owners(struct filters *filters, const struct schema *schema,
                         struct parameters *parameters, struct error *err);
/* From a query string that holds filters and nothing else, as a named filter does. */
bool filters_parse(struct filters *filters, const struct schema *schema, struct text query_string,
                   struct error *err);
