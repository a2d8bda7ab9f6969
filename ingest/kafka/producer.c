#include "ingest/kafka/producer.h"

#include "ingest/kafka/spool.h"
#include "storage/base/log.h"
#include "storage/base/threads/periodic_task.h"
#include "storage/base/time/clock.h"

#include <semaphore.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 10,
    /* Of a saving, or of the spool's backlog, for clicks to go straight to the topic. */
    LARGEST_DIRECT_BYTES = 64 << 10,
    LATENCY_MEMORY_MS = 5000,
    BUSY_POLL_MS = 1,
    SPOOL_POLL_MS = 20,
    IDLE_MS = 200,
    STOP_PATIENCE_MS = 500,
};

/* A saving that is given up on may still arrive, and is then sent twice. So the topic is tried only
 * while there is credit, which each saving earns, and time too. That lets a stray slow reply pass,
 * and keeps such repeats to about one in fifty, and one more each second. */
enum { COST_OF_MISS = 50, MS_PER_CREDIT = 1000 / COST_OF_MISS, MOST_CREDIT = 200 * COST_OF_MISS };

/* A saving that has gone straight to the topic. */
struct direct {
    struct saving *saving; /* NULL once its owner has been answered, or the spool has it */
    struct shipment *shipment;
    int64_t deadline_ms;
    struct direct *next;
};

struct producer {
    struct outlet outlet;
    struct connection connection;
    rd_kafka_topic_t *topic;
    atomic_bool is_quick; /* the topic is worth trying */
    _Atomic uint64_t spooled;
    _Atomic int64_t new_savings; /* that haven't earned credit yet */

    struct periodic_task task; /* what follows is its own */
    struct spool spool;
    struct direct *in_flight;
    bool has_overdue; /* one of those was given up on, and the topic still hasn't answered */
    int64_t credit, credited_ms;

    pthread_mutex_t lock; /* guards what follows */
    struct direct *arrivals;
    struct error trouble;
};

static void submit_to_spool(struct producer *producer, struct saving *saving) {
    producer->spooled += saving->count;
    click_log_submit(producer->spool.log, saving);
}

static void submit(void *context, struct saving *saving) {
    struct producer *producer = context;
    struct error ignored;
    producer->new_savings++;
    struct direct *direct = producer->is_quick ? allocate(1, sizeof *direct, &ignored) : NULL;
    struct shipment *shipment = direct ? shipment_create(saving->count, &ignored) : NULL;
    if (!shipment) {
        free(direct);
        submit_to_spool(producer, saving);
        return;
    }
    shipment_send(shipment, producer->topic, buffer_text(&saving->entries));
    pthread_mutex_lock(&producer->lock);
    *direct = (struct direct){.saving = saving,
                              .shipment = shipment,
                              .deadline_ms = clock_steady_ms() + PATIENCE_MS,
                              .next = producer->arrivals};
    const bool is_first = !producer->arrivals;
    producer->arrivals = direct;
    pthread_mutex_unlock(&producer->lock);
    if (is_first) periodic_task_wake(&producer->task, 0);
}

struct waiter {
    struct saving saving;
    struct error *err;
    bool ok;
    sem_t done;
};

static void wake_waiter(struct saving *saving, const struct error *failure) {
    struct waiter *waiter = (struct waiter *)saving;
    waiter->ok = !failure;
    if (failure) *waiter->err = *failure;
    sem_post(&waiter->done);
}

static bool save(void *context, struct saving *saving, struct error *err) {
    struct producer *producer = context;
    if (saving->entries.size > LARGEST_DIRECT_BYTES) {
        producer->spooled += saving->count;
        return click_log_save(producer->spool.log, saving, err);
    }
    struct waiter waiter = {
        .saving = {.entries = saving->entries, .count = saving->count, .on_done = wake_waiter},
        .err = err};
    sem_init(&waiter.done, 0, 0);
    submit(producer, &waiter.saving);
    while (sem_wait(&waiter.done) != 0) continue;
    sem_destroy(&waiter.done);
    return waiter.ok;
}

static void take_arrivals(struct producer *producer) {
    pthread_mutex_lock(&producer->lock);
    struct direct *arrivals = producer->arrivals;
    producer->arrivals = NULL;
    pthread_mutex_unlock(&producer->lock);
    for (struct direct *next; arrivals; arrivals = next) {
        next = arrivals->next;
        arrivals->next = producer->in_flight;
        producer->in_flight = arrivals;
    }
}

static void settle(struct producer *producer, struct direct *direct, int64_t now_ms) {
    struct saving *saving = direct->saving;
    const bool is_delivered = !direct->shipment->undelivered;
    if (!saving || !(is_delivered || direct->shipment->failure || now_ms > direct->deadline_ms))
        return;
    direct->saving = NULL;
    if (is_delivered) {
        saving->on_done(saving, NULL);
        return;
    }
    producer->is_quick = false;
    producer->credit -= COST_OF_MISS;
    submit_to_spool(producer, saving);
}

/* Returns whether any is still waiting for the topic. */
static bool settle_all(struct producer *producer) {
    const int64_t now_ms = clock_steady_ms();
    bool is_any_waiting = false;
    producer->has_overdue = false;
    take_arrivals(producer);
    for (struct direct **link = &producer->in_flight, *direct; (direct = *link);) {
        settle(producer, direct, now_ms);
        is_any_waiting |= direct->saving != NULL;
        producer->has_overdue |= !direct->saving && direct->shipment->unreported;
        if (direct->saving || direct->shipment->unreported) {
            link = &direct->next;
            continue;
        }
        *link = direct->next;
        free(direct->shipment);
        free(direct);
    }
    return is_any_waiting;
}

static void earn_credit(struct producer *producer, int64_t now_ms) {
    const int64_t earned = atomic_exchange(&producer->new_savings, 0) + now_ms / MS_PER_CREDIT -
                           producer->credited_ms / MS_PER_CREDIT;
    producer->credit = min_i64(producer->credit + earned, MOST_CREDIT);
    producer->credited_ms = now_ms;
}

static void judge_topic(struct producer *producer) {
    const struct spool *spool = &producer->spool;
    const int64_t now_ms = clock_steady_ms();
    const bool was_slow = spool->latency_us > 1000 * (int64_t)PATIENCE_MS &&
                          now_ms < spool->measured_ms + LATENCY_MEMORY_MS;
    const bool is_stuck = spool->shipment && now_ms > spool->began_ms + PATIENCE_MS;
    earn_credit(producer, now_ms);
    producer->is_quick = producer->credit >= 0 && !producer->has_overdue && !was_slow &&
                         !is_stuck && spool_backlog(&producer->spool) <= LARGEST_DIRECT_BYTES;
}

/* Trouble with the spool is no failure of the task, which must go on answering the redirects. */
static void send_spool(struct producer *producer) {
    struct error trouble = {0};
    if (spool_send(&producer->spool, producer->topic, &trouble)) trouble = (struct error){0};
    pthread_mutex_lock(&producer->lock);
    if (trouble.code && !producer->trouble.code)
        log_event(LOG_ERROR, "the spool can't be sent: %s", trouble.message);
    producer->trouble = trouble;
    pthread_mutex_unlock(&producer->lock);
}

static bool step(void *context, int *rest_ms, struct error *err) {
    (void)err;
    struct producer *producer = context;
    rd_kafka_poll(producer->connection.kafka, 0);
    const bool is_any_waiting = settle_all(producer);
    send_spool(producer);
    judge_topic(producer);
    const bool is_sending = producer->spool.shipment && (producer->spool.shipment->unreported ||
                                                         !producer->spool.shipment->undelivered);
    if (is_any_waiting || is_sending || producer->has_overdue)
        rd_kafka_poll(producer->connection.kafka,
                      is_any_waiting || producer->is_quick ? BUSY_POLL_MS : SPOOL_POLL_MS);
    else
        *rest_ms = IDLE_MS;
    return true;
}

static void on_spool_growth(void *context) {
    periodic_task_wake(&((struct producer *)context)->task, BUSY_POLL_MS);
}

bool producer_start(const struct kafka_settings *settings, const char *directory, struct pool *pool,
                    struct producer **out, struct error *err) {
    struct producer *producer = allocate(1, sizeof *producer, err);
    if (!producer) return false;
    producer->outlet = (struct outlet){.save = save, .submit = submit, .context = producer};
    producer->credit = 10 * (int64_t)COST_OF_MISS;
    producer->credited_ms = clock_steady_ms();
    pthread_mutex_init(&producer->lock, NULL);
    periodic_task_init(&producer->task, "sending clicks", PRIORITY_PRODUCER, step, producer);
    const struct path spool = path_format("%s/" SPOOL_DIRECTORY, directory);
    const struct click_log_options log = {.fs = fs_system(),
                                          .directory = spool.text,
                                          .pool = pool,
                                          .on_growth = on_spool_growth,
                                          .context = producer};
    const bool ok =
        spool_open(&producer->spool, &log, err) &&
        connection_open_producer(&producer->connection, settings, shipment_note_delivery, err);
    producer->topic =
        ok ? rd_kafka_topic_new(producer->connection.kafka, settings->topic, NULL) : NULL;
    if (!producer->topic) {
        producer_close(producer);
        return ok && error_nomem(err);
    }
    periodic_task_start(&producer->task, pool);
    *out = producer;
    return true;
}

void producer_stop(struct producer *producer) {
    if (!producer) return;
    for (const int64_t deadline_ms = clock_steady_ms() + STOP_PATIENCE_MS;
         spool_backlog(&producer->spool) && clock_steady_ms() < deadline_ms;)
        usleep(1000 * SPOOL_POLL_MS);
    periodic_task_stop(&producer->task);
}

/* librdkafka reports on a message only when it is polled, so the shipments can go. */
void producer_close(struct producer *producer) {
    if (!producer) return;
    if (producer->topic) rd_kafka_topic_destroy(producer->topic);
    connection_close(&producer->connection);
    for (struct direct *direct; (direct = producer->in_flight); free(direct)) {
        producer->in_flight = direct->next;
        free(direct->shipment);
    }
    spool_close(&producer->spool);
    free(producer);
}

const struct outlet *producer_outlet(const struct producer *producer) { return &producer->outlet; }

struct producer_status producer_status(struct producer *producer) {
    struct producer_status status = {.spool_bytes = spool_backlog(&producer->spool),
                                     .spooled = producer->spooled};
    pthread_mutex_lock(&producer->lock);
    status.trouble = producer->trouble;
    pthread_mutex_unlock(&producer->lock);
    return status;
}

bool producer_await_sent(struct producer *producer, int patience_ms, struct error *err) {
    struct spool *spool = &producer->spool;
    const uint64_t first = spool->sent_bytes, wanted = spool_backlog(spool);
    uint64_t sent = first;
    for (int64_t moved_ms = clock_steady_ms(); spool_backlog(spool) && sent - first < wanted;
         usleep(1000 * SPOOL_POLL_MS)) {
        if (spool->sent_bytes != sent) moved_ms = clock_steady_ms();
        sent = spool->sent_bytes;
        if (clock_steady_ms() > moved_ms + patience_ms)
            return error_set(err, ERR_BUSY, "the spool has clicks that topic %s hasn't taken yet",
                             producer->connection.settings->topic);
    }
    return true;
}
