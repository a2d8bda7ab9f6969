#include "ingest/kafka/spool.h"

#include "storage/base/time/clock.h"

enum { STRETCH_CLICKS = 20000, STORE_PLACE_MS = 200, OPEN_FILE_MS = 10000, RETRY_MS = 2000 };

static struct path sent_path(const struct spool *spool) {
    return path_format("%s/" SPOOL_SENT_NAME, spool->directory.text);
}

/* If the file is missing or damaged, all of the spool is sent. */
static struct log_place read_place(const struct spool *spool) {
    struct buffer record = {0};
    journal_read_whole(spool->fs, sent_path(spool).text, SPOOL_SENT_KIND, &record,
                       &(struct error){0});
    struct cursor in = cursor_over(buffer_text(&record));
    struct log_place place = {.file = cursor_u64(&in)};
    place.offset = cursor_u64(&in);
    buffer_free(&record);
    return place;
}

bool spool_open(struct spool *spool, const struct click_log_options *options, struct error *err) {
    spool->fs = options->fs;
    spool->directory = path_format("%s", options->directory);
    pthread_mutex_init(&spool->lock, NULL);
    spool->place = read_place(spool);
    struct click_log_options log = *options;
    log.least_number = spool->place.file + (spool->place.offset != 0);
    if (!click_log_open(&log, &spool->log, err)) return false;
    if (!spool->place.file)
        spool->place.file = click_log_extent(spool->log, spool->place).first_file;
    spool->stored_place = spool->place;
    return true;
}

static bool store_place(struct spool *spool, struct error *err) {
    const struct log_place place = spool->place;
    if (place.file == spool->stored_place.file && place.offset == spool->stored_place.offset)
        return true;
    spool->stored_ms = clock_steady_ms();
    /* On a full disk the files that are sent must go first, to make room. */
    const bool is_stored =
        journal_write_whole(spool->fs, sent_path(spool).text, SPOOL_SENT_KIND,
                            (struct text){(const char *)&place, sizeof place}, err);
    if (is_stored) spool->stored_place = place;
    if (!is_stored && !fs_remove(spool->fs, sent_path(spool).text, err)) return false;
    return click_log_drop_before(spool->log, place.file, err);
}

void spool_close(struct spool *spool) {
    if (spool->log) store_place(spool, &(struct error){0});
    click_log_close(spool->log);
    free(spool->shipment);
    buffer_free(&spool->entries);
}

static bool read_stretch(struct spool *spool, struct error *err) {
    struct log_reader reader;
    struct buffer record = {0};
    size_t count = 0;
    spool->entries.size = 0;
    bool ok = log_reader_open(&reader, spool->log, spool->place, err);
    const uint64_t first_offset = reader.journal.offset;
    while (ok && log_reader_has_more(&reader) && count < STRETCH_CLICKS) {
        ok = log_reader_next(&reader, &record, err);
        struct text rest = buffer_text(&record);
        while (ok && entry_next(&rest, &(struct click_entry){0})) count++;
        buffer_add(&spool->entries, record.data, record.size - rest.size);
    }
    spool->stretch_end = log_reader_place(&reader);
    spool->stretch_bytes = reader.journal.offset - first_offset;
    spool->began_ms = clock_steady_ms();
    log_reader_close(&reader);
    buffer_free(&record);
    if (ok && !buffer_check(&spool->entries, err)) {
        buffer_free(&spool->entries);
        return false;
    }
    spool->shipment = ok ? shipment_create(count, err) : NULL;
    return spool->shipment != NULL;
}

static void end_stretch(struct spool *spool) {
    if (spool->entries.size) {
        spool->latency_us = spool->shipment->quickest_us;
        spool->measured_ms = clock_steady_ms();
    }
    free(spool->shipment);
    spool->shipment = NULL;
    spool->retry_ms = 0;
    spool->sent_bytes += spool->stretch_bytes;
    pthread_mutex_lock(&spool->lock);
    spool->place = spool->stretch_end;
    pthread_mutex_unlock(&spool->lock);
}

static bool has_more(struct spool *spool) {
    const struct log_extent extent = click_log_extent(spool->log, spool->place);
    return extent.bytes || spool->place.file < extent.open_file;
}

bool spool_send(struct spool *spool, rd_kafka_topic_t *topic, struct error *err) {
    const int64_t now_ms = clock_steady_ms();
    if (spool->shipment && !spool->shipment->unreported && !spool->shipment->undelivered)
        end_stretch(spool);
    if (now_ms >= spool->stored_ms + STORE_PLACE_MS && !store_place(spool, err)) return false;
    if (!spool->shipment && !has_more(spool)) return click_log_roll(spool->log, OPEN_FILE_MS, err);
    if (!spool->shipment && !read_stretch(spool, err)) return false;
    struct shipment *shipment = spool->shipment;
    if (!shipment->unreported && now_ms >= spool->retry_ms) {
        spool->retry_ms = now_ms + RETRY_MS;
        shipment_send(shipment, topic, buffer_text(&spool->entries));
    }
    return !shipment->failure ||
           error_set(err, ERR_BUSY, "topic %s refuses clicks: %s", rd_kafka_topic_name(topic),
                     rd_kafka_err2str(shipment->failure));
}

uint64_t spool_backlog(struct spool *spool) {
    pthread_mutex_lock(&spool->lock);
    const struct log_place place = spool->place;
    pthread_mutex_unlock(&spool->lock);
    return click_log_extent(spool->log, place).bytes;
}
