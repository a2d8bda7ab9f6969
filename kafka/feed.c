#include "kafka/feed.h"

#include "kafka/intake.h"
#include "kafka/survey.h"
#include "storage/base/checksum.h"
#include "storage/base/chore.h"
#include "storage/base/log.h"
#include "storage/fence.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SURVEY_PERIOD_MS = 2000, IDLE_POLL_MS = 50 };

/* Who waits for whom: the survey chore, the intake chore, `lock`. */
struct feed {
    struct chore survey_chore;
    struct connection surveyor;
    unsigned doubts; /* surveys in a row that have missed a partition */

    struct chore intake_chore;
    struct intake intake;
    bool may_read; /* a survey has found the topic to be the bookmark's */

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
        const struct position *position = &next->partitions.items[p];
        if (position->stop == old.partitions.items[p].stop) continue;
        if (position->stop) log_stop(feed, p, position);
        restarts = true;
    }
    pthread_mutex_lock(&feed->lock);
    feed->bookmark = *next;
    pthread_mutex_unlock(&feed->lock);
    *next = old;
    if (restarts) intake_restart(&feed->intake);
}

static bool intake_step(void *context, bool *worked, struct error *err) {
    struct feed *feed = context;
    struct bookmark next = {0};
    *worked = feed->may_read;
    if (!feed->may_read) return true;
    const bool ok =
        bookmark_copy(&next, &feed->bookmark, err) && intake_take(&feed->intake, &next, err);
    if (ok && !next.anchor.fingerprint) next.anchor = feed->intake.newest;
    if (ok) adopt(feed, &next);
    bookmark_free(&next);
    return ok;
}

static bool is_replaced(const struct bookmark *bookmark) {
    return bookmark->partitions.count && bookmark->partitions.items[0].stop == STOP_TOPIC_REPLACED;
}

/* `before` is from before the survey, so what it has read must be there. */
static bool contradicts(const struct survey *survey, const struct bookmark *before) {
    for (size_t p = 0; p < min_u64(survey->count, before->partitions.count); p++)
        if (survey->ends[p] < before->partitions.items[p].next) return true;
    return survey->anchor_differs;
}

static void mark_replaced(struct bookmark *bookmark) {
    bookmark->generation++;
    bookmark->anchor = (struct anchor){0};
    for (size_t p = 0; p < bookmark->partitions.count; p++)
        bookmark->partitions.items[p].stop = STOP_TOPIC_REPLACED;
}

/* An added partition is read from 0, so that it stops if some of it is gone already. */
static bool take_in_partitions(struct bookmark *bookmark, const struct survey *survey,
                               struct error *err) {
    const bool is_first = !bookmark->partitions.count;
    for (size_t p = 0; p < survey->count; p++) {
        if (p == bookmark->partitions.count &&
            !list_push(&bookmark->partitions,
                       ((struct position){.next = is_first ? survey->starts[p] : 0}), err))
            return false;
        struct position *position = &bookmark->partitions.items[p];
        position->end = max_i64(position->end, survey->ends[p]);
    }
    return true;
}

/* `anchor` was read before the survey, which has vouched for the one before it. A broker's view may
 * be a moment old, so a partition must be missed twice. */
static bool apply_survey(struct feed *feed, const struct survey *survey,
                         const struct bookmark *before, struct anchor anchor, struct error *err) {
    if (is_replaced(before)) return true;
    feed->doubts = survey->count < before->partitions.count ? feed->doubts + 1 : 0;
    const bool replaced = feed->doubts > 1 || contradicts(survey, before);
    if (feed->doubts && !replaced) return true;

    struct bookmark next = {0};
    chore_pause(&feed->intake_chore);
    bool ok = bookmark_copy(&next, &feed->bookmark, err);
    if (anchor.fingerprint) next.anchor = anchor;
    if (replaced) mark_replaced(&next);
    ok = ok && (replaced || take_in_partitions(&next, survey, err)) &&
         intake_save(&feed->intake, &next, err);
    if (ok) adopt(feed, &next);
    if (replaced) feed->intake.newest = (struct anchor){0};
    feed->may_read = !replaced && (feed->may_read || (ok && survey->count));
    chore_resume(&feed->intake_chore);
    bookmark_free(&next);
    return ok;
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

/* The caller has the survey chore, and frees `survey`. */
static bool resurvey(struct feed *feed, struct survey *survey, struct error *err) {
    struct bookmark before = {0};
    chore_pause(&feed->intake_chore);
    const struct anchor newest = feed->intake.newest;
    chore_resume(&feed->intake_chore);
    const bool asked = copy_bookmark(feed, &before, err) &&
                       survey_take(&feed->surveyor, before.anchor, survey, err);
    struct error missing;
    error_format(&missing, ERR_BUSY, "there is no topic %s at %s", feed->intake.settings->topic,
                 feed->intake.settings->brokers);
    const bool ok = asked && apply_survey(feed, survey, &before, newest, err);
    note_contact(feed, asked && survey->count, asked ? &missing : err);
    bookmark_free(&before);
    return ok;
}

static bool check_found(struct feed *feed, const struct survey *survey, struct error *err) {
    return survey->count ||
           error_set(err, ERR_BUSY, "there is no topic %s yet", feed->intake.settings->topic);
}

static bool survey_step(void *context, bool *worked, struct error *err) {
    struct feed *feed = context;
    struct survey survey = {0};
    struct bookmark bookmark = {0};
    *worked = false;
    const bool ok = resurvey(feed, &survey, err) && check_found(feed, &survey, err) &&
                    copy_bookmark(feed, &bookmark, err);
    if (ok) survey_report(&feed->surveyor, &bookmark);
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
        mark_replaced(bookmark);
        bookmark->partitions.count = 0;
    }
    bookmark->topic_hash = topic_hash;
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

/* A stretch of rejects is read again even if it was too short to stop the partition. */
static int64_t resumes_at(const struct position *position, int64_t start, int64_t end) {
    if (position->stop == STOP_OUT_OF_RANGE && (position->next < start || position->next > end))
        return start;
    return position->streak && position->streak_from >= start ? position->streak_from
                                                              : position->next;
}

static void move(struct position *position, int64_t offset) {
    position->next = position->stop ? offset : min_i64(position->next, offset);
    position->stop = NOT_STOPPED;
    position->streak = 0;
}

static bool move_all(struct feed *feed, struct seek seek, const struct survey *survey,
                     const int64_t *found, struct error *err) {
    struct bookmark next = {0};
    chore_pause(&feed->intake_chore);
    bool ok = bookmark_copy(&next, &feed->bookmark, err);
    const bool is_new = is_replaced(&next);
    if (is_new) next.partitions.count = 0;
    ok = ok && take_in_partitions(&next, survey, err);
    for (size_t p = 0; ok && p < survey->count; p++) {
        struct position *position = &next.partitions.items[p];
        if (is_new) position->stop = STOP_TOPIC_REPLACED;
        move(position, seek.kind == SEEK_RESUME
                           ? resumes_at(position, survey->starts[p], survey->ends[p])
                           : found[p]);
        log_event(LOG_INFO, "partition %zu goes on from offset %" PRId64, p, position->next);
    }
    ok = ok && intake_save(&feed->intake, &next, err);
    if (ok) {
        adopt(feed, &next);
        intake_restart(&feed->intake);
        feed->may_read = true;
        feed->doubts = 0;
    }
    chore_resume(&feed->intake_chore);
    bookmark_free(&next);
    return ok;
}

/* As resurvey, but a doubt is settled at once. */
static bool survey_for_sure(struct feed *feed, struct survey *survey, struct error *err) {
    if (!resurvey(feed, survey, err)) return false;
    if (feed->doubts != 1) return true;
    survey_free(survey);
    *survey = (struct survey){0};
    return resurvey(feed, survey, err);
}

bool feed_seek(struct feed *feed, struct seek seek, struct error *err) {
    struct survey survey = {0};
    chore_pause(&feed->survey_chore);
    bool ok = survey_for_sure(feed, &survey, err) && check_found(feed, &survey, err);
    int64_t *found = ok ? allocate(survey.count, sizeof *found, err) : NULL;
    ok = found &&
         (seek.kind != SEEK_INSTANT ||
          survey_offsets_at(&feed->surveyor, &survey, seek.instant, found, err)) &&
         move_all(feed, seek, &survey, seek.kind == SEEK_INSTANT ? found : survey.starts, err);
    chore_resume(&feed->survey_chore);
    free(found);
    survey_free(&survey);
    return ok;
}

bool feed_fence(struct feed *feed, struct buffer *fence, struct error *err) {
    struct survey survey = {0};
    struct bookmark bookmark = {0};
    chore_pause(&feed->survey_chore);
    const bool ok = survey_for_sure(feed, &survey, err) && copy_bookmark(feed, &bookmark, err);
    chore_resume(&feed->survey_chore);
    if (ok) fence_encode(bookmark.generation, survey.ends, survey.count, fence);
    bookmark_free(&bookmark);
    survey_free(&survey);
    return ok && buffer_check(fence, err);
}
