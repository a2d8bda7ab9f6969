/* What reads clicks back: the records of the click log, and the lines of the archive. */
#include "ingest/clicks/archive/upkeep.h"
#include "ingest/clicks/counter/history.h"
#include "ingest/clicks/counter/increments.h"
#include "tests/faults/disk.h"
#include "tests/fuzz/click_feed.h"

static struct error err;

/* A click log and its archive, on a simulated disk. It points into itself. */
struct shelf {
    struct disk *disk;
    struct jobs jobs;
    struct archive archive;
};

static void shelf_open(struct shelf *shelf, struct saving *saving) {
    shelf->disk = disk_create();
    jobs_init(&shelf->jobs, (struct step_hook){0});
    struct fs *fs = disk_fs(shelf->disk);
    struct click_log *log;
    require(click_log_open(&(struct click_log_options){.fs = fs, .directory = "/log"}, &log, &err));
    shelf->archive = (struct archive){.root = {fs, path_format("/archive")},
                                      .state_directory = "/log",
                                      .log = log,
                                      .jobs = &shelf->jobs};
    require(archive_open(&shelf->archive, &err) && click_log_save(log, saving, &err) &&
            click_log_roll(log, 0, &err) && archive_step(&shelf->archive, &(bool){0}, &err));
}

static void shelf_close(struct shelf *shelf) {
    click_log_close(shelf->archive.log);
    archive_close(&shelf->archive);
    disk_free(shelf->disk);
}

struct gathering {
    struct fs *fs;
    struct buffer lines;
};

static void gather_file(void *context, const char *path, struct text bytes) {
    (void)bytes;
    struct gathering *gathering = context;
    struct buffer lines = {0};
    require(archive_file_read(gathering->fs, path, &lines, &err));
    buffer_add_text(&gathering->lines, buffer_text(&lines));
    buffer_free(&lines);
}

/* Of an archive that has some. The caller frees them. */
static struct buffer shelf_lines(const struct shelf *shelf) {
    struct gathering gathering = {.fs = disk_fs(shelf->disk)};
    disk_each_file(shelf->disk, "/archive", gather_file, &gathering);
    return gathering.lines;
}

/* With the networks rule on. */
static struct rules *rules_for(const struct feed *feed) {
    struct rules *rules;
    require(rules_load(&(struct rule_settings){.min_delay_ms = 333}, &feed->schema, &rules, &err) &&
            networks_add(&rules->networks, TEXT("10.0.0.1"), &err) &&
            networks_add(&rules->networks, TEXT("::1"), &err) &&
            networks_finish(&rules->networks, &err));
    rules->settings.networks = "given";
    return rules;
}

static void count_record(const struct feed *feed, struct rules *rules, struct text record) {
    static struct history history;
    struct buffer decisions = {0};
    struct judge judge = {0};
    struct increments increments;
    history_init(&history, &(struct history_options){.key = &(struct click_key){0},
                                                     .seconds = DAY_SECONDS,
                                                     .bytes = 1 << 20,
                                                     .per_minute = 2});
    increments_init(&increments, &feed->format, &judge, 0);
    require(judge_use(&judge, rules, &err) &&
            history_decide(&history, record, 1, &decisions, &err));
    struct text left = buffer_text(&decisions);
    require(increments_add(&increments, record, &left, &err) && !left.size);
    require(increments.repeats + increments.batch.rows.count <= decisions.size);
    increments_free(&increments);
    judge_free(&judge);
    history_clear(&history);
    buffer_free(&decisions);
}

/* The input is a record, or the line of its one entry. It is counted, archived and shortened. */
void fuzz_click_records(struct text input) {
    const uint8_t choice = take_choice(&input);
    struct feed feed;
    struct saving saving = {0};
    feed_init(&feed, choice & 12);
    const size_t begun =
        choice & 1 ? entry_begin(&saving.entries, &(struct click_entry){.arrival = 1}) : 0;
    buffer_add_text(&saving.entries, input);
    if (choice & 1) entry_end(&saving.entries, begun);
    const struct text record = choice & 1 ? buffer_text(&saving.entries) : input;
    size_t line_bytes = 0;
    struct text rest = record;
    for (struct click_entry entry; entry_next(&rest, &entry);) line_bytes += entry.line.size + 1;
    require(trailer_of(record).checkpoints.size <= rest.size);

    struct rules *rules = rules_for(&feed);
    count_record(&feed, rules, record);
    if (line_bytes) {
        struct shelf shelf;
        shelf_open(&shelf, &saving);
        struct buffer lines = shelf_lines(&shelf);
        require(lines.size == line_bytes &&
                archive_shorten(&shelf.archive, UINT32_MAX, &feed.format, rules, &err));
        buffer_free(&lines);
        shelf_close(&shelf);
    }
    rules_release(rules);
    buffer_free(&saving.entries);
}

struct shortening_check {
    struct judge judge;
    bool is_shortened;
    struct buffer description;
};

/* Describes what must outlast the shortening: the verdict, the viewer, and the address's network.
 */
static void describe_lasting(void *context, struct click *click) {
    struct shortening_check *check = context;
    struct buffer *out = &check->description;
    const struct text ip = click_trait(click, INPUT_IP);
    ip_address address = 0;
    const bool is_address = ip.size && ip_parse(ip, &address);
    if (check->is_shortened) require(!ip.size || (is_address && address == ip_shorten(address)));
    buffer_add_text(out, judge_click(&check->judge, click, &(struct rule_doubts){0}));
    buffer_printf(out, " %s %llx ", is_address ? ip_format(ip_shorten(address)).text : "",
                  (unsigned long long)click_viewer(click));
    buffer_add_text(out, click->id);
    click->traits[INPUT_IP - FIRST_TRAIT] = TEXT("");
    click->traits[INPUT_IN_DATA_CENTRE - FIRST_TRAIT] = TEXT("");
    click_describe(out, click);
}

static void describe_shelf(const struct shelf *shelf, const struct feed *feed,
                           struct shortening_check *check) {
    struct buffer lines = shelf_lines(shelf);
    for (struct text rest = buffer_text(&lines); rest.size;)
        feed_read_line(feed, text_split(&rest, '\n'), true, describe_lasting, check);
    buffer_free(&lines);
}

/* The input is the rest of a click. Only the first is kept, so that the archive has one file. */
void fuzz_shortening(struct text input) {
    static const char *const starts[] = {"", "\"ip\":\"", "\"ip\":\"10.0.0.1\",",
                                         "\"IP\":\"::1\","};
    const struct hmac_key key = hmac_key_of(TEXT("the key for viewers"));
    const uint8_t choice = take_choice(&input);
    struct feed feed;
    struct buffer body = {0};
    struct saving saving = {0};
    feed_init(&feed, choice);
    feed.outlet.viewer_key = &key;
    buffer_printf(&body, "{\"id\":7,\"ad\":7,\"event\":1,%s",
                  starts[choice / 16 % COUNT_OF(starts)]);
    buffer_add_text(&body, text_split(&input, '\n'));
    feed_collect(&feed, buffer_text(&body), &saving, NULL, NULL);
    if (saving.count == 1) {
        struct rules *rules = rules_for(&feed);
        struct shortening_check before = {0}, after = {.is_shortened = true};
        struct shelf shelf;
        require(judge_use(&before.judge, rules, &err) && judge_use(&after.judge, rules, &err));
        shelf_open(&shelf, &saving);
        describe_shelf(&shelf, &feed, &before);
        require(archive_shorten(&shelf.archive, UINT32_MAX, &feed.format, rules, &err));
        describe_shelf(&shelf, &feed, &after);
        require_same(buffer_text(&before.description), buffer_text(&after.description));
        shelf_close(&shelf);
        judge_free(&before.judge);
        judge_free(&after.judge);
        buffer_free(&before.description);
        buffer_free(&after.description);
        rules_release(rules);
    }
    buffer_free(&body);
    buffer_free(&saving.entries);
}
