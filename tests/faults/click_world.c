#include "ingest/clicks/verify.h"
#include "ingest/parse/body_rows.h"
#include "storage/base/log.h"
#include "storage/base/numbers.h"
#include "storage/base/time/clock.h"
#include "tests/faults/click_node.h"

#include <inttypes.h>
#include <sys/random.h>

static _Atomic int64_t elapsed;
static _Atomic uint64_t random_state;

/* These two take the place of storage/base/time/wall_clock.c. */
int64_t clock_now(void) { return FIRST_CLICK_DAY + CLICK_DAYS * DAY_SECONDS + elapsed; }
int64_t clock_uptime(void) { return elapsed; }

/* In place of the C library's, so that a seed gives the same names and keys. */
ssize_t getrandom(void *buffer, size_t length, unsigned flags) {
    (void)flags;
    for (size_t i = 0; i < length; i++) ((uint8_t *)buffer)[i] = (uint8_t)mix_bits(++random_state);
    return (ssize_t)length;
}

/* In place of storage/base/log.c, since thousands of recoveries would each have something to say.
 */
void log_event(enum log_level level, const char *format, ...) { (void)level, (void)format; }

void click_world_set_clock(const struct click_model *model) { elapsed = model->elapsed; }
void click_world_seed(uint64_t seed) { random_state = seed; }

static unsigned below(uint64_t *seed, unsigned bound) {
    return (unsigned)(mix_bits(mix_bits(++*seed)) % bound);
}

static bool open_pipeline(struct click_node *node, struct error *err) {
    const struct input_rules rules = {.schema = store_schema(node->store),
                                      .times.zone = zone_utc()};
    if (!click_format_init(&node->format, &rules, NULL, 0, err)) return false;
    node->collector.format = &node->format;
    node->collector.store = node->store;
    collector_init(&node->collector);
    const struct pipeline_options options = {.fs = disk_fs(node->disk),
                                             .directory = node->directory,
                                             .collector = &node->collector,
                                             .settings = {.dedup_seconds = DEDUP_SECONDS,
                                                          .shorten_seconds = SHORTEN_SECONDS,
                                                          .dedup_bytes = 64 << 20,
                                                          .rules.per_minute = PER_MINUTE}};
    return pipeline_open(&options, &node->pipeline, err);
}

struct click_node *click_node_open(struct disk *disk, const char *directory,
                                   const struct click_model *model, struct error *err) {
    struct click_node *node = allocate(1, sizeof *node, err);
    if (!node) return NULL;
    node->disk = disk;
    node->directory = directory;
    click_world_set_clock(model);
    const struct store_options options = {
        .fs = disk_fs(disk), .directory = directory, .schema.schema = schema_default()};
    if (store_open(&options, &node->store, err) && open_pipeline(node, err)) return node;
    click_node_close(node);
    return NULL;
}

void click_node_close(struct click_node *node) {
    if (!node) return;
    pipeline_close(node->pipeline);
    store_close(node->store);
    free(node);
}

bool click_node_is_halted(struct click_node *node) { return store_is_halted(node->store); }

void click_model_count(const struct click_model *model, click_counts_table counts) {
    memset(counts, 0, sizeof(click_counts_table));
    struct memory {
        uint8_t era;
        bool ids[CLICK_IDS];
        unsigned turns[CLICK_VIEWERS][CLICK_MINUTES];
    } memory = {0};
    for (unsigned i = 0; i < model->click_count; i++) {
        const struct sent_click click = model->clicks[i];
        const struct sent_saving *saving = &model->savings[click.saving];
        if (saving->era != memory.era) memory = (struct memory){.era = saving->era};
        if (saving->outcome != DONE || memory.ids[click.id]) continue;
        memory.ids[click.id] = true;
        const bool is_over = memory.turns[click.viewer][click.minute]++ >= PER_MINUTE;
        counts[click.ad][click.minute][is_over ? MEASURE_INVALID : MEASURE_VALID]++;
    }
}

static bool may_be_erased(const struct click_model *model, unsigned ad) {
    for (enum erasure erasure = 0; erasure < ERASURES; erasure++)
        if (model->erasures[erasure] != NOT_DONE && erasure_takes(erasure, ad)) return true;
    return false;
}

/* `n` is the click's number in the model. */
static void write_click(struct buffer *body, struct sent_click click, unsigned n, int padding) {
    buffer_printf(body,
                  "{\"id\":\"c-%u\",\"time\":%" PRId64 ",\"ad\":\"%s\",\"account\":\"%s\","
                  "\"ip\":\"198.51.100.%u\",\"n\":%u,\"padding\":\"%*s\"}\n",
                  click.id, click_minute_start(click.minute) + n % 60, click_ad_name(click.ad),
                  click_account_name(click.ad), 1 + click.viewer, n, padding, "");
}

static void plan_saving(struct click_model *model, enum click_step step, uint64_t seed,
                        struct buffer *body) {
    const unsigned count = step == SAVE_EVERY_ID   ? CLICK_IDS
                           : step == SAVE_OWN_FILE ? 17
                                                   : 1 + below(&seed, 8);
    if (model->click_count + count > MOST_CLICKS || model->saving_count == MOST_SAVINGS) abort();
    for (unsigned i = 0; i < count; i++) {
        struct sent_click click = {.saving = (uint8_t)model->saving_count};
        click.id = (uint8_t)(step == SAVE_EVERY_ID ? i : below(&seed, CLICK_IDS * 3 / 4));
        click.ad = (uint8_t)below(&seed, CLICK_ADS);
        click.viewer = (uint8_t)below(&seed, CLICK_VIEWERS);
        click.minute = (uint8_t)below(&seed, CLICK_MINUTES);
        if (!i || may_be_erased(model, click.ad)) click.ad = LASTING_AD;
        const bool is_padded = step == SAVE_OWN_FILE || (step == SAVE_OWN_RECORD && !i);
        write_click(body, click, model->click_count,
                    is_padded ? (step == SAVE_OWN_FILE ? 245 : 65) << 10 : 0);
        model->clicks[model->click_count++] = click;
    }
    model->savings[model->saving_count++] =
        (struct sent_saving){.outcome = IN_DOUBT,
                             .arrival = clock_now(),
                             .era = model->era,
                             .has_trailer = step == SAVE_WITH_TRAILER};
}

static bool save(struct click_node *node, enum click_step step, struct click_model *model,
                 uint64_t seed, struct error *err) {
    const struct outlet *outlet = pipeline_outlet(node->pipeline);
    const char number = (char)model->saving_count;
    const struct trailer trailer = {.held_at = clock_now(), .checkpoints = {&number, 1}};
    struct buffer body = {0};
    struct saving saving = {0};
    struct collection collection;
    plan_saving(model, step, seed, &body);
    collection_init(&collection, &node->collector, &node->format.rules, outlet, &saving);
    const bool ok =
        body_read(&collection.recorder, buffer_text(&body), NULL, err) &&
        (!collection.rejects.rejected || error_set(err, ERR_MISMATCH, "a click was rejected")) &&
        (step == SAVE_WITH_TRAILER
             ? click_log_save_with_trailer(pipeline_log(node->pipeline), &saving, trailer, err)
             : outlet->save(outlet->context, &saving, err));
    if (ok) model->savings[model->saving_count - 1].outcome = DONE;
    collection_free(&collection);
    buffer_free(&saving.entries);
    buffer_free(&body);
    return ok;
}

/* It does nothing unless the store is sure to know the subject. */
static bool erase(struct click_node *node, enum erasure erasure, struct click_model *model,
                  struct error *err) {
    const unsigned ad = erasure == OF_FIRST_ACCOUNT ? 0 : 2;
    click_counts_table counts, none = {0};
    click_model_count(model, counts);
    bool is_known = memcmp(counts[ad], none[ad], sizeof *none) != 0;
    for (unsigned i = 0; i < model->saving_count; i++)
        is_known &= model->savings[i].outcome != IN_DOUBT;
    if (!is_known || model->erasures[erasure] != NOT_DONE) return true;

    struct arena texts = {0};
    struct subject subject = {.kind = erasure == OF_FIRST_ACCOUNT ? ID_ACCOUNT : ID_AD};
    const char *name = subject.kind == ID_AD ? click_ad_name(ad) : click_account_name(ad);
    model->erasures[erasure] = IN_DOUBT;
    const bool ok = id_from_text(text_of(name), &texts, &subject.id, err) &&
                    pipeline_erase(node->pipeline, subject, false, err);
    if (ok) model->erasures[erasure] = DONE;
    arena_free(&texts);
    return ok;
}

bool click_node_take(struct click_node *node, enum click_step step, struct click_model *model,
                     uint64_t seed, struct error *err) {
    struct pipeline *pipeline = node->pipeline;
    model->elapsed += step == WAIT_FOR_DAYS  ? 2 * DEDUP_SECONDS
                      : step == WAIT_AN_HOUR ? HOUR_SECONDS
                                             : 1;
    if (step == WAIT_FOR_DAYS) model->era++;
    click_world_set_clock(model);
    switch (step) {
    case COUNT: return pipeline_count(pipeline, &(bool){0}, err);
    case ROLL: return click_log_roll(pipeline_log(pipeline), 0, err);
    case ARCHIVE: return archive_step(pipeline_archive(pipeline), &(bool){0}, err);
    case FLUSH_CLICKS: return pipeline_flush(pipeline, err);
    case KEEP_UP: return pipeline_keep_up(pipeline, err);
    case ERASE_ACCOUNT: return erase(node, OF_FIRST_ACCOUNT, model, err);
    case ERASE_AD: return erase(node, OF_THIRD_AD, model, err);
    case BACK_UP_CLICKS:
        return pipeline_back_up(pipeline, CLICK_BACKUPS, TEXT(CLICK_BACKUP_NAME), &(uint64_t){0},
                                err);
    case FLUSH_STORE: return store_flush(node->store, err);
    case COMPACT_STORE: return store_compact(node->store, err);
    default: return step > SAVE_EVERY_ID || save(node, step, model, seed, err);
    }
}

static void note_damage(void *first, const char *label, const char *message) {
    if (((struct error *)first)->code == ERR_NONE)
        error_format(first, ERR_CORRUPT, "verify says %s: %s", label, message);
}

static bool keep_no_copy(struct fs *fs, const char *directory, const char *path,
                         struct error *err) {
    (void)fs, (void)directory, (void)path, (void)err;
    return true;
}

bool click_files_verify(struct disk *disk, const char *directory, bool repairs, struct error *err) {
    struct error damage = {0};
    struct click_check check = {.fs = disk_fs(disk),
                                .directory = directory,
                                .report = note_damage,
                                .set_aside = repairs ? keep_no_copy : NULL,
                                .context = &damage};
    if (!clicks_verify(&check, err)) return false;
    *err = damage;
    return damage.code == ERR_NONE;
}
