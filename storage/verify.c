#include "storage/verify.h"

#include "storage/audit.h"
#include "storage/base/instant.h"
#include "storage/parts.h"
#include "storage/repair.h"
#include "storage/usage.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct check {
    const struct verify_order *order;
    struct verdict *verdict;
    struct store *store;
    struct snapshot *snapshot; /* from before any repair */

    /* Of the stack in hand. */
    struct run *run;
    struct damage damage;
};

static void PRINTF_LIKE(3)
    report(const struct check *check, enum finding_kind kind, const char *format, ...) {
    char message[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    check->verdict->faults += kind == FOUND_DAMAGE;
    check->order->report(check->order->context, kind, message);
}

/* A window of the stream can be rebuilt if the finer tier still has it. */
static void report_lost_windows(const struct check *check, const struct segment_info *info) {
    const int64_t rebuilt_from =
        info->tier == TIER_MINUTE ? INT64_MAX : check->snapshot->floors[info->tier - 1];
    const uint64_t slots = info->slots & low_bits((int)partition_slots(info->tier));
    for (unsigned first = 0, end; first < partition_slots(info->tier); first = end + 1) {
        for (end = first;
             slots >> end & 1 && window_start(info->tier, info->partition, end) < rebuilt_from;)
            end++;
        if (end > first)
            report(check, FOUND_LOSS, "%s to %s: %s",
                   instant_utc(window_start(info->tier, info->partition, first)).text,
                   instant_utc(window_start(info->tier, info->partition, end)).text,
                   info->tier == TIER_MINUTE
                       ? "the stream's figures are too low until those rows are sent again"
                       : "the stream's figures are too low, and too old to send again; commit a "
                         "final run");
    }
}

static bool note_finding(void *context, struct segment *damaged, int64_t day_start,
                         const char *message, struct error *err) {
    struct check *check = context;
    if (check->run)
        report(check, FOUND_DAMAGE, "run %.*s: %s", TEXT_SHOWN(check->run->spec.id), message);
    else
        report(check, FOUND_DAMAGE, "%s", message);
    if (damaged && !check->run) report_lost_windows(check, &damaged->info);
    return damage_add(&check->damage, damaged, day_start, err);
}

static bool check_stream(struct check *check, struct error *err) {
    struct audit audit = {
        .stack = &check->snapshot->stream, .visit = note_finding, .context = check};
    memcpy(audit.floors, check->snapshot->floors, sizeof audit.floors);
    bool ok = audit_stack(&audit, err);
    if (ok && check->order->repairs && check->damage.days.count) {
        ok = repair_stream(check->store, &check->damage, err);
        for (size_t i = 0; ok && i < check->damage.days.count; i++)
            report(check, FOUND_REPAIRED, "the stream's hours and days of %.10s",
                   instant_utc(check->damage.days.items[i]).text);
    }
    damage_free(&check->damage);
    return ok;
}

static bool check_run(struct check *check, struct run *run, struct error *err) {
    struct audit audit = {.stack = &run->stack, .visit = note_finding, .context = check};
    for (enum tier tier = 0; tier < run->spec.grain; tier++) audit.floors[tier] = INT64_MAX;
    check->run = run;
    bool ok = audit_stack(&audit, err);
    if (ok && repair_loses_run(run, &check->damage))
        report(check, FOUND_LOSS, "%s to %s: the rows of run %.*s; stage the range again",
               instant_utc(run->spec.range.from).text, instant_utc(run->spec.range.to).text,
               TEXT_SHOWN(run->spec.id));
    if (ok && check->order->repairs && check->damage.days.count) {
        ok = repair_run(check->store, run, &check->damage, err);
        if (ok) report(check, FOUND_REPAIRED, "run %.*s", TEXT_SHOWN(run->spec.id));
    }
    damage_free(&check->damage);
    return ok;
}

static bool check_rejects(struct check *check, struct error *err) {
    static const char *const names[] = {"rejects", "rejects.old"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct path path = path_format("%s/%s", check->order->directory, names[i]);
        if (reject_log_check_file(check->order->fs, path.text, err) || err->code == ERR_NOT_FOUND)
            continue;
        if (err->code != ERR_CORRUPT) return false;
        report(check, FOUND_DAMAGE, "%s", err->message);
        if (!check->order->repairs) continue;
        if (!aside_move(check->order->fs, check->order->directory, path.text, err)) return false;
        report(check, FOUND_REPAIRED, "the reject log, which has lost that file's rows");
    }
    return true;
}

static void find_manifest(void *found, const char *name) {
    *(bool *)found |= strcmp(name, "manifest") == 0;
}

static bool open_store(struct check *check, uint64_t *damaged_log, struct error *err) {
    const struct store_options options = {.fs = check->order->fs,
                                          .directory = check->order->directory,
                                          .schema.schema = schema_default(),
                                          .damaged_log = damaged_log};
    return store_open(&options, &check->store, err);
}

/* Without a repair, the store stays shut. */
static bool mend_log(struct check *check, uint64_t number, struct error *err) {
    const struct verify_order *order = check->order;
    report(check, FOUND_DAMAGE, "%s", err->message);
    if (order->repairs &&
        (!wal_salvage(order->fs, order->directory, number, err) || !open_store(check, NULL, err)))
        return false;
    report(check, FOUND_LOSS,
           "every write that came after that place in the log, whatever its minutes; Kafka's "
           "offsets go back "
           "with it, but other rows must be sent again");
    if (!order->repairs) return true;
    struct snapshot *snapshot = store_snapshot(check->store);
    report(check, FOUND_REPAIRED, "the log; the stream has now reached %s",
           snapshot->newest_minute ? instant_utc(snapshot->newest_minute).text : "no minute");
    snapshot_release(snapshot);
    return true;
}

/* Opening reads the manifest, the catalog and the log through. */
static bool check_journals(struct check *check, struct error *err) {
    const struct verify_order *order = check->order;
    bool found = false;
    uint64_t damaged_log = 0;
    if (!fs_list(order->fs, order->directory, find_manifest, &found, err)) return false;
    if (!found)
        return error_set(err, ERR_NOT_FOUND, "%s is no data directory: it has no manifest",
                         order->directory);
    if (open_store(check, &damaged_log, err)) return true;
    if (damaged_log) return mend_log(check, damaged_log, err);
    return err->code == ERR_CORRUPT || err->code == ERR_NOT_FOUND
               ? (err->code = ERR_CORRUPT, error_wrap(err, "only a backup can mend this"))
               : false;
}

bool verify_directory(const struct verify_order *order, struct verdict *verdict,
                      struct error *err) {
    struct check check = {.order = order, .verdict = verdict};
    *verdict = (struct verdict){0};
    if (!check_journals(&check, err)) return false;
    if (!check.store) return true;
    check.snapshot = store_snapshot(check.store);
    struct usage usages[USAGE_KINDS];
    usage_measure(check.snapshot, usages);
    for (unsigned kind = 0; kind < USAGE_KINDS; kind++) {
        verdict->segments += usages[kind].segments;
        verdict->bytes += usages[kind].bytes;
    }
    bool ok = check_rejects(&check, err) && check_stream(&check, err);
    for (size_t i = 0; ok && i < check.snapshot->runs->runs.count; i++)
        ok = check_run(&check, check.snapshot->runs->runs.items[i], err);
    snapshot_release(check.snapshot);
    store_close(check.store);
    return ok;
}
