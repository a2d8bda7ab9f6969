/* Reads the parameters `order`, `having`, `limit` and `offset`. */
#pragma once

#include "http/api/request/parameters.h"
#include "query/report/report.h"

/* No page starts past this. */
#define LARGEST_OFFSET UINT32_MAX

/* `spec` must have its groups and its figures. Fails with ERR_INVALID. */
bool take_page(struct report_spec *spec, struct parameters *parameters, struct error *err);

/* As `groupBy`, `order` and the reply spell it. */
const char *group_name(const struct schema *schema, unsigned group);
