#include "ingest/kafka/feed.h"

#include "ingest/kafka/group.h"
#include "ingest/kafka/intake.h"
#include "ingest/kafka/reread.h"
#include "ingest/kafka/topic_probe.h"
#include "storage/base/checksum.h"
#include "storage/base/log.h"
#include "storage/base/threads/periodic_task.h"
#include "storage/base/time/clock.h"
#include "storage/write/replay_cutoff.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum { SURVEY_PERIOD_MS = 2000, IDLE_POLL_MS = 50, REREAD_WAIT_MS = 10000, REREAD_POLL_MS = 10 };

/* Who waits for whom: the survey chore, the intake chore, `lock`. */
struct feed {
    struct chore survey_chore;
    struct connection surveyor;
    struct group group;
    unsigned doubts; /* surveys in a row that have missed a partition */

    struct chore intake_chore;
    struct intake intake;

    pthread_mutex_t lock;
    struct bookmark bookmark; /* changing it takes the intake chore too; reading it, either */
    enum feed_state contact;  /* connecting, running or unreachable */
    struct error trouble;
};

const char *feed_state_name(enum feed_state state) {
    static const char *const names[] = {"connecting", "running", "stopped", "unreachable",
                                        "waiting"};
    return names[state];
}

static bool copy_bookmark(struct feed *feed, struct bookmark *copy, struct error *err) {
    pthread_mutex_lock(&feed->lock);
    const bool ok = bookmark_copy(copy, &feed->bookmark, err);
    pthread_mutex_unlock(&feed->lock);
    return ok;
}

static void log_stop(const struct feed *feed, size_t partition, const struct position *position) {
    log_event(LOG_ERROR, "partition %zu of topic %s is stopped at offset %" PRId64 " (%s): %s",
              partition, feed->intake.settings->topic, position->next,
              stop_cause_name(position->stop), stop_cause_advice(position->stop));
}

/* Swaps in a bookmark that the store has. The caller has the intake chore. */
static void adopt(struct feed *feed, struct bookmark *next) {
    const struct bookmark old = feed->bookmark;
    bool restarts = next->partitions.count != old.partitions.count;
    for (size_t p = 0; p < min_u64(next->partitions.count, old.partitions.count); p++) {
        const struct position *is = &next->partitions.items[p], *was = &old.partitions.items[p];
        if (is->stop && is->stop != was->stop) log_stop(feed, p, is);
        restarts |= position_is_readable(is) != position_is_readable(was) ||
                    position_fetch_offset(is) < position_fetch_offset(was);
    }
    pthread_mutex_lock(&feed->lock);
    feed->bookmark = *next;
    pthread_mutex_unlock(&feed->lock);
    *next = old;
    if (restarts) intake_restart(&feed->intake);
}

static bool save_and_adopt(struct feed *feed, struct bookmark *next, struct error *err) {
    if (!intake_save(&feed->intake, next, err)) return false;
    adopt(feed, next);
    return true;
}

static bool has_readable_partition(const struct bookmark *bookmark) {
    for (size_t p = 0; p < bookmark->partitions.count; p++)
        if (position_is_readable(&bookmark->partitions.items[p])) return true;
    return false;
}

static bool intake_step(void *context, bool *worked, struct error *err) {
    struct feed *feed = context;
    struct bookmark next = {0};
    bool ok = bookmark_copy(&next, &feed->bookmark, err);
    *worked = has_readable_partition(&next);
    if (ok && reread_plan(feed->intake.store, &next)) {
        ok = save_and_adopt(feed, &next, err);
    } else if (ok && *worked) {
        ok = intake_take(&feed->intake, &next, err);
        if (ok) adopt(feed, &next);
    }
    bookmark_free(&next);
    return ok;
}

/* `before` is the bookmark that the survey was checked against. A broker's view may be a moment
 * old, so a partition must be missed twice. */
static bool apply_survey(struct feed *feed, const struct survey *survey,
                         const struct bookmark *before, struct error *err) {
    if (bookmark_is_replaced(before)) return true;
    feed->doubts = survey->count < before->partitions.count ? feed->doubts + 1 : 0;
    const bool replaced = feed->doubts > 1 || survey->contradicts;
    if (feed->doubts && !replaced) return true;

    struct bookmark next = {0};
    chore_pause(&feed->intake_chore);
    bool ok = bookmark_copy(&next, &feed->bookmark, err);
    for (size_t p = 0; ok && p < before->partitions.count; p++)
        next.partitions.items[p].older_anchor = before->partitions.items[p].anchor;
    if (replaced) bookmark_mark_replaced(&next);
    ok = ok && (replaced || survey_update_bookmark(survey, &next, err)) &&
         save_and_adopt(feed, &next, err);
    chore_resume(&feed->intake_chore);
    bookmark_free(&next);
    return ok;
}

/* A broker may come back with a shorter log, so nothing more is read until a survey has looked. */
static void suspend_reading(struct feed *feed) {
    chore_pause(&feed->intake_chore);
    pthread_mutex_lock(&feed->lock);
    for (size_t p = 0; p < feed->bookmark.partitions.count; p++)
        feed->bookmark.partitions.items[p].is_verified = false;
    pthread_mutex_unlock(&feed->lock);
    intake_restart(&feed->intake);
    chore_resume(&feed->intake_chore);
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
static bool check_reached(struct feed *feed, const struct survey *survey, struct error *err) {
    const struct kafka_settings *settings = feed->intake.settings;
    if (!survey->count)
        return error_set(err, ERR_BUSY, "there is no topic %s at %s", settings->topic,
                         settings->brokers);
    return survey_check_complete(&feed->surveyor, survey, err);
}

/* The caller has the survey chore, and frees `survey`. */
static bool resurvey(struct feed *feed, struct survey *survey, struct error *err) {
    struct bookmark before = {0};
    struct error missing;
    const bool asked =
        copy_bookmark(feed, &before, err) && survey_take(&feed->surveyor, &before, survey, err);
    if (!asked) suspend_reading(feed);
    const bool ok = asked && apply_survey(feed, survey, &before, err);
    note_contact(feed, asked && check_reached(feed, survey, &missing), asked ? &missing : err);
    bookmark_free(&before);
    return ok;
}

static bool survey_step(void *context, bool *worked, struct error *err) {
    struct feed *feed = context;
    struct survey survey = {0};
    struct bookmark bookmark = {0};
    *worked = false;
    bool ok = resurvey(feed, &survey, err) && copy_bookmark(feed, &bookmark, err);
    if (ok && survey.count) group_commit(&feed->group, &bookmark);
    ok = ok && check_reached(feed, &survey, err);
    bookmark_free(&bookmark);
    survey_free(&survey);
    return ok;
}

static bool restore_bookmark(struct feed *feed, struct error *err) {
    struct bookmark *bookmark = &feed->bookmark;
    const char *topic = feed->intake.settings->topic;
    const uint64_t topic_hash = checksum(text_of(topic), 0);
    const struct text stored = store_bookmark(feed->intake.store);
    if (stored.size && !bookmark_decode(bookmark, stored, err)) return false;
    if (stored.size && bookmark->topic_hash != topic_hash) {
        log_event(LOG_WARNING, "the stored offsets are another topic's; reading %s from its start",
                  topic);
        bookmark_mark_replaced(bookmark);
        bookmark->partitions.count = 0;
    }
    bookmark->topic_hash = topic_hash;
    /* A bookmark of format 1 must be stored anew before a correction can be committed. A full disk
     * must not keep the server from starting, though; the first survey stores it then. */
    struct error failure;
    if (reread_plan(feed->intake.store, bookmark) && stored.size &&
        !intake_save(&feed->intake, bookmark, &failure))
        log_event(LOG_WARNING, "could not store the Kafka offsets: %s", failure.message);
    for (size_t p = 0; p < bookmark->partitions.count; p++)
        if (bookmark->partitions.items[p].stop) log_stop(feed, p, &bookmark->partitions.items[p]);
    return store_hold_as_of(feed->intake.store, bookmark_hold(bookmark), err);
}

bool feed_start(struct store *store, const struct kafka_settings *settings,
                const struct input_rules *rules, struct feed **out, struct error *err) {
    struct feed *feed = allocate(1, sizeof *feed, err);
    if (!feed) return false;
    feed->intake = (struct intake){.store = store, .settings = settings, .rules = rules};
    pthread_mutex_init(&feed->lock, NULL);
    chore_init(&feed->survey_chore, "kafka check", SURVEY_PERIOD_MS, survey_step, feed);
    chore_init(&feed->intake_chore, "kafka intake", IDLE_POLL_MS, intake_step, feed);
    kafka_settings_warn(settings);
    if (!restore_bookmark(feed, err) ||
        !connection_open(&feed->surveyor, settings, FOR_SURVEY, err) ||
        !connection_open(&feed->group.connection, settings, FOR_GROUP, err) ||
        !chore_start(&feed->intake_chore, err) || !chore_start(&feed->survey_chore, err)) {
        feed_stop(feed);
        return error_wrap(err, "kafka");
    }
    *out = feed;
    return true;
}

void feed_stop(struct feed *feed) {
    if (!feed) return;
    chore_stop(&feed->survey_chore);
    chore_stop(&feed->intake_chore);
    connection_close(&feed->surveyor);
    connection_close(&feed->group.connection);
    intake_close(&feed->intake);
    bookmark_free(&feed->bookmark);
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
    const bool ok = bookmark_copy(&status->bookmark, &feed->bookmark, err);
    pthread_mutex_unlock(&feed->lock);
    const rd_kafka_resp_err_t refusal = feed->intake.refusal;
    if (refusal && status->state == FEED_RUNNING) {
        status->state = FEED_UNREACHABLE;
        error_format(&status->trouble, ERR_BUSY, "fetching fails: %s", rd_kafka_err2str(refusal));
    }
    struct error failure;
    if (!chore_check(&feed->intake_chore, &failure)) {
        status->state = FEED_WAITING;
        status->trouble = failure;
    }
    for (size_t p = 0; p < status->bookmark.partitions.count; p++) {
        status->lag += position_lag(&status->bookmark.partitions.items[p]);
        const enum stop_cause stop = status->bookmark.partitions.items[p].stop;
        if (stop && status->state != FEED_STOPPED)
            error_format(&status->trouble, ERR_BUSY, "partition %zu: %s", p,
                         stop_cause_advice(stop));
        if (stop) status->state = FEED_STOPPED;
    }
    return ok;
}

static bool move_all(struct feed *feed, struct seek seek, const struct survey *survey,
                     struct error *err) {
    struct bookmark next = {0};
    chore_pause(&feed->intake_chore);
    const bool ok = bookmark_copy(&next, &feed->bookmark, err) &&
                    seek_move_bookmark(seek, survey, &next, err) &&
                    save_and_adopt(feed, &next, err);
    if (ok) feed->doubts = 0;
    chore_resume(&feed->intake_chore);
    bookmark_free(&next);
    return ok;
}

/* As resurvey, but a doubt is settled at once. */
static bool survey_for_sure(struct feed *feed, struct survey *survey, struct error *err) {
    if (!resurvey(feed, survey, err)) return false;
    if (feed->doubts != 1) return true;
    survey_free(survey);
    return resurvey(feed, survey, err);
}

bool feed_seek(struct feed *feed, struct seek seek, struct error *err) {
    struct survey survey = {0};
    chore_pause(&feed->survey_chore);
    const bool ok = survey_for_sure(feed, &survey, err) && check_reached(feed, &survey, err) &&
                    (seek.kind != SEEK_INSTANT ||
                     survey_find_instant(&feed->surveyor, &survey, seek.instant, err)) &&
                    move_all(feed, seek, &survey, err);
    chore_resume(&feed->survey_chore);
    survey_free(&survey);
    return ok;
}

bool feed_fence(struct feed *feed, struct buffer *fence, struct error *err) {
    struct survey survey = {0};
    struct bookmark bookmark = {0};
    chore_pause(&feed->survey_chore);
    const bool ok = survey_for_sure(feed, &survey, err) &&
                    survey_check_complete(&feed->surveyor, &survey, err) &&
                    copy_bookmark(feed, &bookmark, err);
    chore_resume(&feed->survey_chore);
    if (ok) fence_begin(bookmark.generation, fence);
    for (size_t p = 0; ok && p < survey.count; p++) fence_add_end(survey.partitions[p].end, fence);
    bookmark_free(&bookmark);
    survey_free(&survey);
    return ok && buffer_check(fence, err);
}

enum reread_state { REREAD_DONE, REREAD_UNDER_WAY, REREAD_STALLED };

static enum reread_state reread_state(struct feed *feed, uint64_t commit_order) {
    pthread_mutex_lock(&feed->lock);
    const struct bookmark *bookmark = &feed->bookmark;
    bool under_way = bookmark->reread.through < commit_order, stalled = false;
    for (size_t p = 0; p < bookmark->partitions.count; p++) {
        const struct position *position = &bookmark->partitions.items[p];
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
           clock_steady_ms() < deadline_ms)
        usleep(1000 * REREAD_POLL_MS);
    return state == REREAD_DONE;
}
