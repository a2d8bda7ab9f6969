#include "http/api/render/prometheus.h"

#include <inttypes.h>

void metric_declare(struct buffer *out, const char *name, const char *help) {
    const char *last_word = strrchr(name, '_');
    const bool counts = last_word && strcmp(last_word, "_total") == 0;
    const char *type = counts ? "counter" : strstr(name, "duration") ? "histogram" : "gauge";
    buffer_printf(out, "# HELP clickroll_%s %s\n# TYPE clickroll_%s %s\n", name, help, name, type);
}

void metric_add(struct buffer *out, const char *name, const char *help, int64_t value) {
    metric_declare(out, name, help);
    buffer_printf(out, "clickroll_%s %" PRId64 "\n", name, value);
}

void metric_add_labelled(struct buffer *out, const char *name, const char *label, const char *text,
                         uint64_t value) {
    buffer_printf(out, "clickroll_%s{%s=\"%s\"} %" PRIu64 "\n", name, label, text, value);
}

static void begin_sample(struct buffer *out, const char *name, const char *suffix,
                         const struct meter *meter) {
    buffer_printf(out, "clickroll_%s%s{method=\"%s\",route=\"%s\"", name, suffix, meter->method,
                  meter->route);
}

void metric_add_latencies(struct buffer *out, const char *name, const struct meter *meter) {
    uint64_t count = 0;
    for (unsigned step = 0; step <= LATENCY_STEPS; step++) {
        begin_sample(out, name, "_bucket", meter);
        if (step < LATENCY_STEPS)
            buffer_printf(out, ",le=\"%g\"", (double)latency_step_us(step) / 1e6);
        else
            buffer_add_string(out, ",le=\"+Inf\"");
        buffer_printf(out, "} %" PRIu64 "\n", count += meter->by_latency[step]);
    }
    begin_sample(out, name, "_sum", meter);
    buffer_printf(out, "} %.6f\n", (double)meter->total_ns / 1e9);
    begin_sample(out, name, "_count", meter);
    buffer_printf(out, "} %" PRIu64 "\n", count);
}

void metric_add_statuses(struct buffer *out, const char *name, const struct meter *meter) {
    for (unsigned digit = 2; digit < STATUS_CLASSES; digit++) {
        if (digit == 3) continue;
        begin_sample(out, name, "", meter);
        buffer_printf(out, ",status=\"%uxx\"} %" PRIu64 "\n", digit, meter->by_status[digit]);
    }
}
