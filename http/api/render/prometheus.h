/* Writes metrics in Prometheus's text format. A name is given without its prefix `clickroll_`. */
#pragma once

#include "http/api/meter.h"
#include "storage/base/buffer.h"

/* The name tells the type: one that ends in _total is a counter, and a duration is a histogram. */
void metric_declare(struct buffer *out, const char *name, const char *help);
/* Declares it too. */
void metric_add(struct buffer *out, const char *name, const char *help, int64_t value);
void metric_add_labelled(struct buffer *out, const char *name, const char *label, const char *text,
                         uint64_t value);

/* Both label the samples with the meter's method and route. */
void metric_add_latencies(struct buffer *out, const char *name, const struct meter *meter);
void metric_add_statuses(struct buffer *out, const char *name, const struct meter *meter);
