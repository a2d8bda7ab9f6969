#include "ingest/kafka/feed.h"

#include "ingest/kafka/group.h"
#include "ingest/kafka/intake.h"
#include "ingest/kafka/replay_cutoff.h"
#include "ingest/kafka/reread.h"
#include "ingest/kafka/topic_probe.h"
#include "storage/base/checksum.h"
#include "storage/base/log.h"
#include "storage/base/threads/periodic_task.h"
#include "storage/base/threads/semaphore.h"
#include "storage/base/time/clock.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum { PROBE_PERIOD_MS = 2000, IDLE_POLL_MS = 50, REREAD_WAIT_MS = 5000, REREAD_POLL_MS = 10 };

/* Who waits for whom: the probe turn, the intake turn, `lock`. A task has its turn for each step,
 * and a request takes it in between. */
struct feed {
    struct periodic_task probe_task;
    struct semaphore probe_turn;
    struct connection prober;
    struct group group;
    unsigned doubts; /* probes in a row that have missed a partition */

    struct periodic_task intake_task;
    struct semaphore intake_turn;
    struct intake intake;

    pthread_mutex_t lock;
    struct offsets offsets;  /* changing it takes the intake turn too; reading it, either */
    enum feed_state contact; /* connecting, running or unreachable */
    struct error trouble;
};

const char *feed_state_name(enum feed_state state) {
    static const char *const names[] = {"connecting", "running", "stopped", "unreachable",
                                        "waiting"};
    return names[state];
}

const char *feed_topic(const struct feed *feed) { return feed->intake.settings->topic; }

static bool copy_offsets(struct feed *feed, struct offsets *copy, struct error *err) {
    pthread_mutex_lock(&feed->lock);
    const bool ok = offsets_copy(copy, &feed->offsets, err);
    pthread_mutex_unlock(&feed->lock);
    return ok;
}

static void log_stop(const struct feed *feed, size_t partition, const struct position *position) {
    log_event(LOG_ERROR, "partition %zu of topic %s is stopped at offset %" PRId64 " (%s): %s",
              partition, feed->intake.settings->topic, position->next,
              stop_cause_name(position->stop), stop_cause_advice(position->stop));
}

/* Swaps in a checkpoint that the store has. The caller has the intake turn. */
static void adopt(struct feed *feed, struct offsets *next) {
    const struct offsets old = feed->offsets;
    bool restarts = next->partitions.count != old.partitions.count;
    for (size_t p = 0; p < min_u64(next->partitions.count, old.partitions.count); p++) {
        const struct position *is = &next->partitions.items[p], *was = &old.partitions.items[p];
        if (is->stop && is->stop != was->stop) log_stop(feed, p, is);
        restarts |= position_is_readable(is) != position_is_readable(was) ||
                    position_fetch_offset(is) < position_fetch_offset(was);
    }
    pthread_mutex_lock(&feed->lock);
    feed->offsets = *next;
    pthread_mutex_unlock(&feed->lock);
    *next = old;
    if (restarts) intake_restart(&feed->intake);
}

static bool save_and_adopt(struct feed *feed, struct offsets *next, struct error *err) {
    if (!intake_save(&feed->intake, next, err)) return false;
    adopt(feed, next);
    return true;
}

static bool has_readable_partition(const struct offsets *offsets) {
    for (size_t p = 0; p < offsets->partitions.count; p++)
        if (position_is_readable(&offsets->partitions.items[p])) return true;
    return false;
}

/* Clicks add, so none is ever read again for a correction. */
static bool plan_reread(const struct feed *feed, struct offsets *offsets) {
    return !feed->intake.clicks && reread_plan(feed->intake.store, offsets);
}

static bool intake_step(void *context, int *rest_ms, struct error *err) {
    struct feed *feed = context;
    struct offsets next = {0};
    semaphore_enter(&feed->intake_turn, 1);
    bool ok = offsets_copy(&next, &feed->offsets, err);
    if (ok && plan_reread(feed, &next)) {
        ok = save_and_adopt(feed, &next, err);
    } else if (ok && has_readable_partition(&next)) {
        ok = intake_take(&feed->intake, &next, err);
        if (ok) adopt(feed, &next);
    } else {
        *rest_ms = IDLE_POLL_MS;
    }
    semaphore_leave(&feed->intake_turn, 1);
    offsets_free(&next);
    return ok;
}

/* `before` is the checkpoint that the probe was checked against. A broker's view may be a
 * moment old, so a partition must be missed twice. */
static bool apply_probe(struct feed *feed, const struct topic_probe *probe,
                        const struct offsets *before, struct error *err) {
    if (offsets_is_replaced(before)) return true;
    feed->doubts = probe->count < before->partitions.count ? feed->doubts + 1 : 0;
    const bool replaced = feed->doubts > 1 || probe->contradicts;
    if (feed->doubts && !replaced) return true;

    struct offsets next = {0};
    semaphore_enter(&feed->intake_turn, 1);
    bool ok = offsets_copy(&next, &feed->offsets, err);
    for (size_t p = 0; ok && p < before->partitions.count; p++)
        next.partitions.items[p].older_anchor = before->partitions.items[p].anchor;
    if (replaced) offsets_mark_replaced(&next);
    ok = ok && (replaced || topic_probe_update_offsets(probe, &next, err)) &&
         save_and_adopt(feed, &next, err);
    semaphore_leave(&feed->intake_turn, 1);
    offsets_free(&next);
    return ok;
}

/* A broker may come back with a shorter log, so nothing more is read until a probe has looked. */
static void suspend_reading(struct feed *feed) {
    semaphore_enter(&feed->intake_turn, 1);
    pthread_mutex_lock(&feed->lock);
    for (size_t p = 0; p < feed->offsets.partitions.count; p++)
        feed->offsets.partitions.items[p].is_verified = false;
    pthread_mutex_unlock(&feed->lock);
    intake_restart(&feed->intake);
    semaphore_leave(&feed->intake_turn, 1);
}

static void note_contact(struct feed *feed, bool reached, const struct error *err) {
    pthread_mutex_lock(&feed->lock);
    const enum feed_state contact = reached ? FEED_RUNNING : FEED_UNREACHABLE;
    if (contact != feed->contact && reached)
        log_event(LOG_INFO, "reading topic %s", feed->intake.settings->topic);
    feed->contact = contact;
    feed->trouble = reached ? (struct error){ERR_NONE, ""} : *err;
    pthread_mutex_unlock(&feed->lock);
}

/* Fails unless the topic exists and every partition has answered. */
static bool check_reached(struct feed *feed, const struct topic_probe *probe, struct error *err) {
    const struct kafka_settings *settings = feed->intake.settings;
    if (!probe->count)
        return error_set(err, ERR_BUSY, "there is no topic %s at %s", settings->topic,
                         settings->brokers);
    return topic_probe_check_complete(&feed->prober, probe, err);
}

/* The caller has the probe turn, and frees `probe`. */
static bool probe_again(struct feed *feed, struct topic_probe *probe, struct error *err) {
    struct offsets before = {0};
    struct error missing;
    const bool asked =
        copy_offsets(feed, &before, err) && topic_probe_take(&feed->prober, &before, probe, err);
    if (!asked && err->code != ERR_CANCELLED) suspend_reading(feed);
    const bool ok = asked && apply_probe(feed, probe, &before, err);
    note_contact(feed, asked && check_reached(feed, probe, &missing), asked ? &missing : err);
    offsets_free(&before);
    return ok;
}

static bool probe_step(void *context, int *rest_ms, struct error *err) {
    struct feed *feed = context;
    struct topic_probe probe = {0};
    struct offsets offsets = {0};
    *rest_ms = PROBE_PERIOD_MS;
    semaphore_enter(&feed->probe_turn, 1);
    bool ok = probe_again(feed, &probe, err) && copy_offsets(feed, &offsets, err);
    if (ok && probe.count) group_commit(&feed->group, &offsets);
    ok = ok && check_reached(feed, &probe, err);
    semaphore_leave(&feed->probe_turn, 1);
    offsets_free(&offsets);
    topic_probe_free(&probe);
    return ok;
}

static bool restore_offsets(struct feed *feed, struct text stored, struct error *err) {
    struct offsets *offsets = &feed->offsets;
    const char *topic = feed->intake.settings->topic;
    const uint64_t topic_hash = checksum(text_of(topic), 0);
    if (stored.size && !offsets_decode(offsets, stored, err)) return false;
    if (stored.size && offsets->topic_hash != topic_hash) {
        log_event(LOG_WARNING, "the stored offsets are another topic's; reading %s from its start",
                  topic);
        offsets_mark_replaced(offsets);
        offsets->partitions.count = 0;
    }
    offsets->topic_hash = topic_hash;
    /* A checkpoint of format 1 must be stored anew before a correction can be committed. A
     * full disk must not keep the server from starting, though; the first probe stores it then. */
    struct error failure;
    if (plan_reread(feed, offsets) && stored.size && !intake_save(&feed->intake, offsets, &failure))
        log_event(LOG_WARNING, "could not store the Kafka offsets: %s", failure.message);
    for (size_t p = 0; p < offsets->partitions.count; p++)
        if (offsets->partitions.items[p].stop) log_stop(feed, p, &offsets->partitions.items[p]);
    return intake_hold(&feed->intake, offsets, err);
}

bool feed_open(const struct feed_options *options, struct feed **out, struct error *err) {
    const struct kafka_settings *settings = options->settings;
    struct feed *feed = allocate(1, sizeof *feed, err);
    if (!feed) return false;
    feed->intake = (struct intake){.store = options->store,
                                   .settings = settings,
                                   .rules = options->rules,
                                   .clicks = options->clicks};
    pthread_mutex_init(&feed->lock, NULL);
    periodic_task_init(&feed->probe_task, "kafka check", PRIORITY_FEED, probe_step, feed);
    periodic_task_init(&feed->intake_task, "kafka intake", PRIORITY_FEED, intake_step, feed);
    kafka_settings_warn(settings);
    semaphore_init(&feed->probe_turn, 1);
    semaphore_init(&feed->intake_turn, 1);
    struct buffer stored = {0};
    const bool ok = intake_read_checkpoint(&feed->intake, &stored, err) &&
                    restore_offsets(feed, buffer_text(&stored), err) &&
                    connection_open(&feed->prober, settings, FOR_PROBE, err) &&
                    connection_open(&feed->group.connection, settings, FOR_GROUP, err);
    buffer_free(&stored);
    if (!ok) {
        feed_stop(feed);
        return error_wrap(err, "kafka");
    }
    *out = feed;
    return true;
}

void feed_start(struct feed *feed, struct pool *pool) {
    periodic_task_start(&feed->intake_task, pool);
    periodic_task_start(&feed->probe_task, pool);
}

void feed_cancel(struct feed *feed) {
    if (feed) feed->prober.is_cancelled = true;
}

void feed_stop(struct feed *feed) {
    if (!feed) return;
    feed_cancel(feed);
    periodic_task_stop(&feed->probe_task);
    periodic_task_stop(&feed->intake_task);
    connection_close(&feed->prober);
    connection_close(&feed->group.connection);
    intake_close(&feed->intake);
    offsets_free(&feed->offsets);
    free(feed);
}

bool feed_status(struct feed *feed, struct feed_status *status, struct error *err) {
    pthread_mutex_lock(&feed->lock);
    *status = (struct feed_status){.settings = feed->intake.settings,
                                   .state = feed->contact,
                                   .trouble = feed->trouble,
                                   .messages = feed->intake.messages,
                                   .tombstones = feed->intake.tombstones,
                                   .superseded = feed->intake.superseded};
    const bool ok = offsets_copy(&status->offsets, &feed->offsets, err);
    pthread_mutex_unlock(&feed->lock);
    const rd_kafka_resp_err_t refusal = feed->intake.refusal;
    if (refusal && status->state == FEED_RUNNING) {
        status->state = FEED_UNREACHABLE;
        error_format(&status->trouble, ERR_BUSY, "fetching fails: %s", rd_kafka_err2str(refusal));
    }
    struct error failure;
    if (!periodic_task_check(&feed->intake_task, &failure)) {
        status->state = FEED_WAITING;
        status->trouble = failure;
    }
    for (size_t p = 0; p < status->offsets.partitions.count; p++) {
        status->lag += position_lag(&status->offsets.partitions.items[p]);
        const enum stop_cause stop = status->offsets.partitions.items[p].stop;
        if (stop && status->state != FEED_STOPPED)
            error_format(&status->trouble, ERR_BUSY, "partition %zu: %s", p,
                         stop_cause_advice(stop));
        if (stop) status->state = FEED_STOPPED;
    }
    return ok;
}

static bool move_all(struct feed *feed, struct seek seek, const struct topic_probe *probe,
                     struct error *err) {
    struct offsets next = {0};
    semaphore_enter(&feed->intake_turn, 1);
    const bool ok = offsets_copy(&next, &feed->offsets, err) &&
                    seek_move_offsets(seek, probe, &next, err) && save_and_adopt(feed, &next, err);
    if (ok) feed->doubts = 0;
    semaphore_leave(&feed->intake_turn, 1);
    offsets_free(&next);
    return ok;
}

/* As probe_again, but a doubt is settled at once. */
static bool probe_for_sure(struct feed *feed, struct topic_probe *probe, struct error *err) {
    if (!probe_again(feed, probe, err)) return false;
    if (feed->doubts != 1) return true;
    topic_probe_free(probe);
    return probe_again(feed, probe, err);
}

/* The offsets of a topic that was replaced say nothing, so the records' timestamps must keep it
 * from going back. */
static struct seek seek_for_clicks(struct feed *feed, struct seek seek) {
    int64_t newest = 0;
    pthread_mutex_lock(&feed->lock);
    const bool is_replaced = offsets_is_replaced(&feed->offsets);
    for (size_t p = 0; p < feed->offsets.partitions.count; p++)
        newest = max_i64(newest, feed->offsets.partitions.items[p].newest_minute);
    pthread_mutex_unlock(&feed->lock);
    seek.never_goes_back = true;
    if (!is_replaced) return seek;
    seek.instant = max_i64(seek.kind == SEEK_INSTANT ? seek.instant : 0,
                           click_sink_safe_rereading(feed->intake.clicks, newest));
    seek.kind = SEEK_INSTANT;
    log_event(LOG_WARNING,
              "topic %s is read from %s on, since its earlier clicks may have been counted",
              feed->intake.settings->topic, instant_utc(seek.instant).text);
    return seek;
}

bool feed_seek(struct feed *feed, struct seek seek, struct error *err) {
    struct topic_probe probe = {0};
    semaphore_enter(&feed->probe_turn, 1);
    bool ok = probe_for_sure(feed, &probe, err) && check_reached(feed, &probe, err);
    if (ok && feed->intake.clicks) seek = seek_for_clicks(feed, seek);
    ok = ok &&
         (seek.kind != SEEK_INSTANT ||
          topic_probe_find_instant(&feed->prober, &probe, seek.instant, err)) &&
         move_all(feed, seek, &probe, err);
    semaphore_leave(&feed->probe_turn, 1);
    topic_probe_free(&probe);
    return ok;
}

/* How many records are still to be read up to the probe's ends; -1 if a partition is stopped. */
static int64_t records_left(struct feed *feed, const struct topic_probe *probe) {
    int64_t left = 0;
    pthread_mutex_lock(&feed->lock);
    for (size_t p = 0; left >= 0 && p < feed->offsets.partitions.count; p++) {
        const struct position *position = &feed->offsets.partitions.items[p];
        left = position->stop ? -1
                              : left + (p < probe->count
                                            ? max_i64(probe->partitions[p].end - position->next, 0)
                                            : 0);
    }
    pthread_mutex_unlock(&feed->lock);
    return left;
}

bool feed_await_end(struct feed *feed, int patience_ms, struct error *err) {
    struct topic_probe probe = {0};
    semaphore_enter(&feed->probe_turn, 1);
    bool ok = probe_for_sure(feed, &probe, err) && check_reached(feed, &probe, err);
    semaphore_leave(&feed->probe_turn, 1);
    int64_t before = INT64_MAX, moved_ms = 0;
    for (int64_t left; ok && (left = records_left(feed, &probe)); before = left) {
        if (left != before) moved_ms = clock_steady_ms();
        if (left < 0 || feed->prober.is_cancelled || clock_steady_ms() > moved_ms + patience_ms)
            ok = error_set(err, ERR_BUSY,
                           "topic %s has records that aren't being read; see /v1/status",
                           feed->intake.settings->topic);
        usleep(1000 * REREAD_POLL_MS);
    }
    topic_probe_free(&probe);
    return ok;
}

bool feed_replay_cutoff(struct feed *feed, struct buffer *cutoff, struct error *err) {
    struct topic_probe probe = {0};
    struct offsets offsets = {0};
    semaphore_enter(&feed->probe_turn, 1);
    const bool ok = probe_for_sure(feed, &probe, err) &&
                    topic_probe_check_complete(&feed->prober, &probe, err) &&
                    copy_offsets(feed, &offsets, err);
    semaphore_leave(&feed->probe_turn, 1);
    if (ok) replay_cutoff_begin(offsets.generation, cutoff);
    for (size_t p = 0; ok && p < probe.count; p++)
        replay_cutoff_add_end(probe.partitions[p].end, cutoff);
    offsets_free(&offsets);
    topic_probe_free(&probe);
    return ok && buffer_check(cutoff, err);
}

enum reread_state { REREAD_DONE, REREAD_UNDER_WAY, REREAD_STALLED };

static enum reread_state reread_state(struct feed *feed, uint64_t commit_order) {
    pthread_mutex_lock(&feed->lock);
    const struct offsets *offsets = &feed->offsets;
    bool under_way = offsets->reread.through < commit_order, stalled = false;
    for (size_t p = 0; p < offsets->partitions.count; p++) {
        const struct position *position = &offsets->partitions.items[p];
        under_way |=
            position_is_rereading(position) && !position->stop && !position->is_unreachable;
        stalled |= position_is_rereading(position) || position->stop == STOP_REREAD_FAILED;
    }
    pthread_mutex_unlock(&feed->lock);
    return under_way ? REREAD_UNDER_WAY : stalled ? REREAD_STALLED : REREAD_DONE;
}

bool feed_await_reread(struct feed *feed) {
    if (!feed) return true;
    struct snapshot *snapshot = store_snapshot(feed->intake.store);
    const uint64_t commit_order = snapshot->runs->last_commit_order;
    snapshot_release(snapshot);
    const int64_t deadline_ms = clock_steady_ms() + REREAD_WAIT_MS;
    enum reread_state state;
    while ((state = reread_state(feed, commit_order)) == REREAD_UNDER_WAY &&
           !feed->prober.is_cancelled && clock_steady_ms() < deadline_ms)
        usleep(1000 * REREAD_POLL_MS);
    return state == REREAD_DONE;
}
