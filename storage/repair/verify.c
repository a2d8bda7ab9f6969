#include "storage/repair/verify.h"

#include "storage/base/fs/read_only.h"
#include "storage/base/time/instant.h"
#include "storage/durable/reject_log.h"
#include "storage/repair/audit.h"
#include "storage/repair/repair.h"
#include "storage/write/writer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum finding_kind {
    FOUND_DAMAGE,
    FOUND_LOSS, /* what a repair loses, or would */
    FOUND_REPAIRED,
};

struct check {
    const struct verify_options *options;
    struct fs *fs; /* which changes nothing, but in a repair */
    struct verdict *verdict;
    struct buffer findings;
    struct versions versions;
    bool is_open;
    struct snapshot *snapshot; /* from before any repair */

    /* Of the run in hand; NULL for the stream. */
    struct run *run;
    struct damage damage;
};

static void PRINTF_LIKE(3)
    report(struct check *check, enum finding_kind kind, const char *format, ...) {
    char message[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    const char *label = kind == FOUND_DAMAGE      ? "damaged"
                        : kind == FOUND_REPAIRED  ? "repaired"
                        : check->options->repairs ? "lost"
                                                  : "a repair would lose";
    buffer_printf(&check->findings, "%s: %s\n", label, message);
    check->verdict->faults += kind == FOUND_DAMAGE;
    check->options->report(check->options->context, label, message);
}

/* Rows that are sent again would bring back what a correction had replaced. */
static void report_corrections(struct check *check, struct span lost) {
    for (size_t i = 0; i < check->snapshot->runs->runs.count; i++) {
        const struct run *run = check->snapshot->runs->runs.items[i];
        if (run->spec.kind == RUN_CORRECTION && run->state == RUN_COMMITTED &&
            run->spec.range.from < lost.to && lost.from < run->spec.range.to)
            report(check, FOUND_LOSS,
                   "correction %.*s in that range; afterwards, stage it again under a new id",
                   TEXT_SHOWN(run->spec.id));
    }
}

static void report_loss(struct check *check, struct span lost, bool can_be_sent) {
    report(check, FOUND_LOSS, "%s to %s: the stream's figures are too low%s",
           instant_utc(lost.from).text, instant_utc(lost.to).text,
           can_be_sent ? " until those rows are sent again"
                       : ", and too old to send again; commit a final run");
    if (can_be_sent) report_corrections(check, lost);
}

/* A window of the stream can be rebuilt if the finer tier still has it. */
static bool note_lost_windows(struct check *check, const struct segment_info *info,
                              struct error *err) {
    if (repair_loses_edge(check->snapshot, info)) {
        report(check, FOUND_LOSS,
               "the local midnight in the hour from %s: the days on either side of it will have "
               "expired in that zone",
               instant_utc(window_start(info->tier, info->partition, 0)).text);
        return true;
    }
    const int64_t rebuilt_from =
        info->tier == TIER_MINUTE ? INT64_MAX : check->snapshot->floors[info->tier - 1];
    const uint64_t slots = info->slots & low_bits((int)partition_slots(info->tier));
    for (unsigned first = 0, end; first < partition_slots(info->tier); first = end + 1) {
        for (end = first;
             slots >> end & 1 && window_start(info->tier, info->partition, end) < rebuilt_from;)
            end++;
        const struct span lost = {window_start(info->tier, info->partition, first),
                                  window_start(info->tier, info->partition, end)};
        if (end > first) report_loss(check, lost, info->tier == TIER_MINUTE);
        if (!span_set_add(&check->damage.lost, lost, err)) return false;
    }
    return true;
}

static bool note_finding(void *context, struct segment *damaged, int64_t day_start,
                         const char *message, struct error *err) {
    struct check *check = context;
    if (check->run)
        report(check, FOUND_DAMAGE, "run %.*s: %s", TEXT_SHOWN(check->run->spec.id), message);
    else
        report(check, FOUND_DAMAGE, "%s", message);
    if (damaged && !check->run && !note_lost_windows(check, &damaged->info, err)) return false;
    return damage_add(&check->damage, damaged, day_start, err);
}

static bool check_levels(struct check *check, const struct audit *audit, struct error *err) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        check->verdict->segments += audit->levels->tiers[tier]->count;
        check->verdict->bytes += audit->levels->tiers[tier]->bytes;
    }
    return audit_levels(audit, err);
}

static bool check_stream(struct check *check, struct error *err) {
    struct audit audit = {
        .levels = &check->snapshot->stream, .visit = note_finding, .context = check};
    memcpy(audit.floors, check->snapshot->floors, sizeof audit.floors);
    bool ok = check_levels(check, &audit, err);
    if (ok && check->options->repairs && check->damage.days.count) {
        ok = repair_stream(&check->versions, &check->damage, err);
        for (size_t i = 0; ok && i < check->damage.days.count; i++)
            report(check, FOUND_REPAIRED, "the stream's hours and days of %.10s",
                   instant_utc(check->damage.days.items[i]).text);
    }
    damage_free(&check->damage);
    return ok;
}

static bool check_run(struct check *check, struct run *run, struct error *err) {
    struct audit audit = {.levels = &run->levels, .visit = note_finding, .context = check};
    repair_floors_of(run, audit.floors);
    check->run = run;
    bool ok = check_levels(check, &audit, err);
    if (ok && repair_loses_run(run, &check->damage))
        report(check, FOUND_LOSS,
               "%s to %s: the rows of run %.*s; stage the range again under a new id",
               instant_utc(run->spec.range.from).text, instant_utc(run->spec.range.to).text,
               TEXT_SHOWN(run->spec.id));
    if (ok && check->options->repairs && check->damage.days.count) {
        ok = repair_run(&check->versions, run, &check->damage, err);
        if (ok) report(check, FOUND_REPAIRED, "run %.*s", TEXT_SHOWN(run->spec.id));
    }
    damage_free(&check->damage);
    return ok;
}

static bool note_merged_day(void *context, struct segment *damaged, int64_t day_start,
                            const char *message, struct error *err) {
    struct check *check = context;
    report(check, FOUND_DAMAGE, "a copy of a day's final runs: %s", message);
    check->verdict->faulty_copies++;
    return damage_add(&check->damage, damaged, day_start, err);
}

static bool check_merged_days(struct check *check, struct error *err) {
    const struct audit audit = {.levels = &check->snapshot->merged_days,
                                .floors = {[TIER_MINUTE] = INT64_MAX},
                                .visit = note_merged_day,
                                .context = check};
    bool ok = check_levels(check, &audit, err);
    if (ok && check->options->repairs && check->damage.days.count) {
        ok = repair_merged_days(&check->versions, &check->damage, err);
        if (ok) report(check, FOUND_REPAIRED, "the copies of final runs; no row is lost");
    }
    damage_free(&check->damage);
    return ok;
}

static bool check_rejects(struct check *check, struct error *err) {
    static const char *const names[] = {"rejects", "rejects.old"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct path path = path_format("%s/%s", check->options->directory, names[i]);
        if (reject_log_check_file(check->fs, path.text, err) || err->code == ERR_NOT_FOUND)
            continue;
        if (err->code != ERR_CORRUPT) return false;
        report(check, FOUND_DAMAGE, "%s", err->message);
        if (!check->options->repairs) continue;
        if (!quarantine_move(check->fs, check->options->directory, path.text, err)) return false;
        report(check, FOUND_REPAIRED, "the reject log, which has lost that file's rows");
    }
    return true;
}

/* Reads the manifest, the catalog and the log through. If the damage is in a log, `damaged_log`
 * gets its number. */
static bool open_store(struct check *check, uint64_t *damaged_log, struct error *err) {
    struct versions *versions = &check->versions;
    struct writer writer = {0};
    *versions = (struct versions){0};
    check->is_open = versions_open(versions, check->fs, check->options->directory,
                                   &(struct schema_wish){0}, err) &&
                     writer_open(&writer, versions, NULL, err);
    *damaged_log = !check->is_open && err->code == ERR_CORRUPT ? writer.wal.number : 0;
    if (check->is_open && check->options->repairs)
        check->is_open = versions_start(versions, wal_position(&writer.wal), err);
    writer_close(&writer);
    if (!check->is_open) versions_close(versions);
    return check->is_open;
}

/* Without a repair, the store stays shut. */
static bool mend_log(struct check *check, uint64_t number, struct error *err) {
    const char *directory = check->options->directory;
    report(check, FOUND_DAMAGE, "%s", err->message);
    if (!wal_is_whole(check->fs, directory, number))
        report(check, FOUND_LOSS,
               "every write after that place in the log, whatever its minutes. "
               "Kafka's rows come again by themselves; others must be sent again");
    if (!check->options->repairs) return true;
    if (!repair_log(check->fs, directory, number, err)) return false;
    report(check, FOUND_REPAIRED, "the log");
    return true;
}

static bool check_is_store(const struct check *check, struct error *err) {
    const char *directory = check->options->directory;
    struct names names = {0};
    bool has_manifest = false, has_catalog = false;
    const bool ok = fs_has(check->fs, directory, TEXT("manifest"), &has_manifest, err) &&
                    fs_names(check->fs, directory, &names, err);
    for (size_t i = 0; ok && i < names.list.count; i++)
        has_catalog |= text_starts_with(names.list.items[i], "catalog");
    names_free(&names);
    if (!ok || has_manifest) return ok;
    return has_catalog
               ? error_set(err, ERR_CORRUPT,
                           "%s has lost its manifest; only a backup can mend this", directory)
               : error_set(err, ERR_NOT_FOUND, "%s is no data directory: it has no manifest",
                           directory);
}

static bool check_journals(struct check *check, struct error *err) {
    for (uint64_t mended = 0, damaged = 0; !open_store(check, &damaged, err); mended = damaged) {
        if (!damaged || damaged == mended)
            return err->code == ERR_CORRUPT ? error_wrap(err, "only a backup can mend this")
                                            : false;
        if (!mend_log(check, damaged, err)) return false;
        if (!check->options->repairs) break;
    }
    return true;
}

static bool check_the_rest(struct check *check, struct error *err) {
    check->verdict->is_complete = true;
    check->snapshot = versions_snapshot(&check->versions);
    if (check->snapshot->erasing.ordinal)
        check->options->report(check->options->context, "note",
                               "an erasure was cut short, and the server's next start finishes it");
    bool ok =
        check_rejects(check, err) && check_stream(check, err) && check_merged_days(check, err);
    for (size_t i = 0; ok && i < check->snapshot->runs->runs.count; i++)
        ok = check_run(check, check->snapshot->runs->runs.items[i], err);
    snapshot_release(check->snapshot);
    return ok;
}

bool verify_directory(const struct verify_options *options, struct verdict *verdict,
                      struct error *err) {
    struct read_only_fs read_only = fs_read_only(options->fs);
    struct check check = {.options = options,
                          .fs = options->repairs ? options->fs : &read_only.fs,
                          .verdict = verdict};
    *verdict = (struct verdict){0};
    int lock;
    if (!check_is_store(&check, err) ||
        !lock_data_directory(check.fs, options->directory, &lock, err))
        return false;
    const bool ok = check_journals(&check, err) &&
                    (!check.is_open || check_the_rest(&check, err)) &&
                    buffer_check(&check.findings, err) &&
                    (!verdict->faults || quarantine_write(check.fs, options->directory, "findings",
                                                          buffer_text(&check.findings), err));
    if (check.is_open) versions_close(&check.versions);
    check.fs->close(check.fs, lock);
    buffer_free(&check.findings);
    return ok;
}
