#include "ingest/parse/slices.h"

#include <pthread.h>
#include <stdatomic.h>

/* A slice's batch is joined as soon as it can be, while it is still in the core's cache. */
enum { SLICE_BYTES = 256 << 10 };

struct slice {
    struct text text;
    uint32_t line_ends;
    struct batch batch;
    struct recorder recorder;
    bool is_sound; /* it has been read, and it ended as guessed */
};

struct sliced_body {
    const struct slicing *slicing;
    struct slice *slices;
    size_t count;
    atomic_bool is_spoilt; /* a slice has proved unsound, so no more are started */

    pthread_mutex_t lock; /* guards `is_sound`, and what follows */
    bool is_joining;      /* a thread is, and the rest are its alone */
    size_t joined;
    struct recorder *recorder;
    struct text rest;
    uint32_t line;
};

static void empty_slice(struct slice *slice) {
    recorder_free(&slice->recorder);
    batch_free(&slice->batch);
}

static bool join(struct sliced_body *body, struct slice *slice, struct error *err) {
    struct recorder *recorder = body->recorder;
    const size_t likely_rows =
        (slice->batch.rows.count + slice->batch.rows.count / 16) * body->count;
    if ((slice == body->slices && !batch_reserve(recorder->batch, likely_rows, err)) ||
        !batch_append(recorder->batch, &slice->batch, body->line - 1, err))
        return false;
    for (size_t i = 0; i < slice->recorder.ignored.texts.count; i++)
        if (!recorder_ignore(recorder, NULL, slice->recorder.ignored.texts.items[i], err))
            return false;
    body->rest = text_after(body->rest, slice->text.size);
    body->line += slice->line_ends;
    empty_slice(slice);
    return true;
}

/* Joins the slices that are next in order, unless another thread is doing so. After a failure, none
 * will. The caller holds the lock. */
static bool join_ready(struct sliced_body *body, struct error *err) {
    while (!body->is_joining && body->joined < body->count && body->slices[body->joined].is_sound) {
        body->is_joining = true;
        pthread_mutex_unlock(&body->lock);
        const bool ok = join(body, &body->slices[body->joined], err);
        pthread_mutex_lock(&body->lock);
        if (!ok) return false;
        body->is_joining = false;
        body->joined++;
    }
    return true;
}

static bool read_slice(void *context, size_t number, struct error *err) {
    enum { LIKELY_ROW_BYTES = 128 };
    struct sliced_body *body = context;
    struct slice *slice = &body->slices[number];
    if (body->is_spoilt) return true;
    if (!batch_reserve(&slice->batch, SLICE_BYTES / LIKELY_ROW_BYTES, err)) return false;
    if (!body->slicing->read(body->slicing->context, &slice->recorder, slice->text,
                             &slice->line_ends)) {
        body->is_spoilt = true;
        return true;
    }
    pthread_mutex_lock(&body->lock);
    slice->is_sound = true;
    const bool ok = join_ready(body, err);
    pthread_mutex_unlock(&body->lock);
    return ok;
}

static void cut(struct sliced_body *body) {
    const char *const end = body->rest.data + body->rest.size;
    for (const char *at = body->rest.data, *next; at < end; at = next) {
        next = end - at > 2 * SLICE_BYTES ? body->slicing->find_cut(at + SLICE_BYTES, end) : end;
        struct slice *slice = &body->slices[body->count++];
        slice->text = text_between(at, next);
        batch_init(&slice->batch, body->recorder->rules->schema, body->recorder->batch->tier);
        slice->recorder = *body->recorder;
        slice->recorder.batch = &slice->batch;
        slice->recorder.ignored = (struct interner){0};
        memset(&slice->recorder.others, 0, sizeof slice->recorder.others);
    }
}

bool slices_read(const struct slicing *slicing, struct recorder *recorder, struct pool *helpers,
                 struct text *rest, uint32_t *line, struct error *err) {
    if (!helpers || rest->size <= 2 * SLICE_BYTES) return true;
    struct sliced_body body = {.slicing = slicing,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .recorder = recorder,
                               .rest = *rest,
                               .line = *line};
    body.slices = allocate(rest->size / SLICE_BYTES + 1, sizeof *body.slices, err);
    if (!body.slices) return false;
    cut(&body);
    const bool ok = pool_for_each(helpers, body.count, read_slice, &body, err);
    for (size_t i = body.joined; i < body.count; i++) empty_slice(&body.slices[i]);
    free(body.slices);
    *rest = body.rest;
    *line = body.line;
    return ok;
}
