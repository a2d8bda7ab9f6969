/* The stored formats. No fuzzer gets past a checksum, so each input is given right ones. */
#include "http/api/request/read_request.h"
#include "ingest/kafka/offsets.h"
#include "query/engine.h"
#include "query/result/top.h"
#include "storage/base/time/clock.h"
#include "storage/durable/catalog_record.h"
#include "storage/durable/profile_record.h"
#include "storage/segment/format/checked_file.h"
#include "storage/segment/key_filter.h"
#include "storage/segment/lookup.h"
#include "storage/segment/reader.h"
#include "storage/store_parts.h"
#include "tests/faults/disk.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/sample.h"

static struct error err;
static const struct schema schema = {
    .dimensions = {.count = 2,
                   .items = {{.name = "country", .letter_case = CASE_UPPER}, {.name = "ip"}}},
    .measures = {.count = 3,
                 .items = {{.name = "valid", .kind = COLUMN_MEASURE},
                           {.name = "invalid", .kind = COLUMN_MEASURE},
                           {.name = "cost", .kind = COLUMN_MEASURE}}}};

/* An input is the size of the summary, as a u16, and then the content. */
static void seed_segment(void *context, const char *name) {
    struct seeding *seeding = context;
    struct text file;
    require(fs_map(fs_system(),
                   path_format("%s/" SEGMENT_DIRECTORY "/%s", seeding->directory, name).text, &file,
                   &err));
    const uint32_t size = load_u32(file.data + file.size - 16);
    const uint16_t summary_size = (uint16_t)(size - load_u32(file.data + file.size - 12));
    write_seed(seeding, (struct text){(const char *)&summary_size, 2},
               (struct text){file.data, size});
}

void seed_segments(const char *directory, const char *corpus) {
    require(fs_list(fs_system(), path_format("%s/" SEGMENT_DIRECTORY, directory).text, seed_segment,
                    &(struct seeding){.directory = directory, .corpus = corpus}, &err));
}

/* With names, it lists the profiles too. */
static void ask(struct store *store, const struct snapshot *snapshot, enum read_kind kind,
                const char *words) {
    struct engine engine;
    engine_init(&engine, store, NULL, (struct query_limits){1500, 100000, 10000});
    const struct session session = {
        .engine = &engine, .snapshot = snapshot, .began_ms = clock_steady_ms()};
    const struct vocabulary vocabulary = {.figures.schema = &schema};
    struct read_request request = {.kind = kind, .subject.kind = NO_SUBJECT};
    struct report report = {0};
    require(read_request_parse(&request, text_of(words), &vocabulary, &session, 0, &err));
    report_make(&session, &request.report, &report, &err);
    if (request.report.has_names) read_profiles(&session, (struct text){0});
    report_free(&report);
    read_request_free(&request);
}

static void query_segment(struct store *store, struct segment *segment) {
    struct snapshot *empty = store_snapshot(store), *snapshot = NULL;
    struct change change = {0};
    require(level_edit_add(&change.fresh, segment_hold(segment), false, &err) &&
            snapshot_apply(empty, &change, &snapshot, &err));
    ask(store, snapshot, READ_CLICKS,
        "from=0&to=1970-01-01T00:30Z&granularity=minute&groupBy=account,country");
    ask(store, snapshot, READ_TOP, "from=0&to=1970-01-01&by=campaign&ip=ip-77");
    ask(store, snapshot, READ_TOP, "from=0&to=1970-01-01&by=ad&sort=cost");
    change_free(&change);
    snapshot_release(snapshot);
    snapshot_release(empty);
}

/* Looks up the first block's own rows. */
static void read_segment(struct segment *segment) {
    struct reader reader = {0};
    struct text_list values[MOST_DIMENSIONS] = {0};
    struct wanted wanted = {.rows = rows_for(&schema), .values = values};
    if (reader_open(&reader, segment, &err) &&
        dictionary_list(&reader.opened->dictionaries[0], &values[0], &err) &&
        dictionary_list(&reader.opened->dictionaries[1], &values[1], &err) &&
        reader_next(&reader, &wanted.rows, &err) && lookup_subtract(segment, &wanted, &err))
        while (!reader_done(&reader) && reader_next(&reader, &wanted.rows, &err))
            wanted.rows.count = 0;
    reader_close(&reader);
    wanted_free(&wanted);
    rows_free(&wanted.rows);
    free(values[0].items);
    free(values[1].items);
}

void fuzz_segments(struct text input) {
    static struct store *store;
    if (!store)
        require(store_open(&(struct store_options){.fs = disk_fs(disk_create()),
                                                   .directory = "/d",
                                                   .schema.schema = schema},
                           &store, &err));
    size_t summary_size = take_choice(&input);
    summary_size += (size_t)take_choice(&input) << 8;
    struct checked_writer output = {0};
    struct segment_info info = {.slots = low_bits(60), .rows = 1};
    struct segment *segment;
    buffer_add_text(&output.pending, input);
    require(checked_writer_finish(&output,
                                  (uint32_t)(input.size - min_u64(summary_size, input.size)),
                                  &info.file_checksum, &err));
    if (segment_in_memory(store->versions.files, &info, &output.pending, &segment, &err)) {
        read_segment(segment);
        query_segment(store, segment);
        segment_release(segment);
    }
    checked_writer_free(&output);
}

/* An input is the number of one of these, and then a record to append to it. With the next number
 * it is a whole log; and with the one after, a checkpoint. */
static const struct {
    const char *name, *kind;
} journals[] = {{"manifest", "CRmf"}, {"catalog", "CRct"}, {"log-", "CRlg"}, {"rejects", "CRrj"}};
enum { CATALOG = 1, LOG = 2, WHOLE_LOG = COUNT_OF(journals), OFFSETS, CHOICES };

static bool seed_record(void *context, struct cursor *record, struct error *cause) {
    (void)cause;
    struct seeding *seeding = context;
    write_seed(seeding, (struct text){(const char *)&seeding->choice, 1},
               cursor_text(record, cursor_left(record)));
    return true;
}

static void seed_journal(void *context, const char *name) {
    struct seeding *seeding = context;
    for (seeding->choice = 0; seeding->choice < (uint8_t)COUNT_OF(journals); seeding->choice++)
        if (text_skip(&(struct text){name, strlen(name)}, journals[seeding->choice].name) &&
            !strchr(name, '.'))
            require(journal_read(seeding->fs, path_format("%s/%s", seeding->directory, name).text,
                                 journals[seeding->choice].kind,
                                 &(struct journal_visitor){seed_record, seeding, 0}, &err));
}

/* The catalog's file keeps ids and profiles in separate records, but one input needs both. */
static void seed_catalog(struct seeding *seeding, struct store *store) {
    const struct catalog *catalog = store_catalog(store);
    struct snapshot *snapshot = store_snapshot(store);
    struct profile_scan scan = profiles_scan(snapshot->profiles, 0, UINT64_MAX);
    struct profile_edits edits = {0};
    struct buffer record = {0};
    for (struct profile_entry entry; profile_scan_next(&scan, &entry);)
        require(list_push(&edits.list, entry, &err));
    catalog_encode(catalog, CATALOG_EMPTY, catalog_mark(catalog), &record);
    profile_edits_encode(&edits, &record);
    write_seed(seeding, (struct text){&(char){CATALOG}, 1}, buffer_text(&record));
    buffer_free(&record);
    profile_edits_free(&edits);
    snapshot_release(snapshot);
}

/* The directory is too old to have profiles, so those come from the sample store. */
void seed_journals(const char *directory, const char *corpus) {
    struct seeding seeding = {.fs = fs_system(), .directory = directory, .corpus = corpus};
    require(fs_list(seeding.fs, seeding.directory, seed_journal, &seeding, &err));
    struct disk *disk = disk_create();
    seeding.fs = disk_fs(disk);
    seeding.directory = SAMPLE_DIRECTORY;
    struct store *store = sample_open(seeding.fs);
    seed_journal(&seeding, "log-1");
    seed_catalog(&seeding, store);
    store_close(store);
    disk_free(disk);
}

static bool skip_record(void *context, struct cursor *record, struct error *cause) {
    (void)context, (void)cause;
    cursor_take(record, cursor_left(record));
    return true;
}

static void append(struct fs *fs, unsigned choice, struct text record) {
    const struct path path =
        path_format("/d/%s%s", journals[choice].name, choice == LOG ? "1" : "");
    struct journal journal;
    require((journal_open(&journal, fs, path.text, journals[choice].kind,
                          &(struct journal_visitor){.visit = skip_record}, &err) ||
             journal_create(&journal, fs, path.text, journals[choice].kind, TEXT(""), &err)) &&
            journal_append(&journal, record, &err));
    journal_close(&journal);
}

static void open_with(unsigned choice, struct text input) {
    static struct disk *new_store;
    struct store_options options = {.directory = "/d", .schema.schema = schema};
    struct store *store = NULL;
    if (!new_store) {
        options.fs = disk_fs(new_store = disk_create());
        require(store_open(&options, &store, &err));
        store_close(store);
    }
    struct disk *disk = disk_after_kill(new_store);
    options.fs = disk_fs(disk);
    if (choice == WHOLE_LOG)
        require(fs_write_file(options.fs, "/d/log-1", input, &err));
    else
        append(options.fs, choice, input);
    if (store_open(&options, &store, &err)) {
        struct snapshot *snapshot = store_snapshot(store);
        struct logged_rejects rejects = {0};
        if (store_schema(store)->measures.count == schema.measures.count &&
            store_schema(store)->dimensions.count == schema.dimensions.count)
            ask(store, snapshot, READ_CLICKS,
                "from=2024-10-14&to=2024-10-15&groupBy=ad&names=true");
        store_read_rejects(store, 1, &rejects, &err);
        logged_rejects_free(&rejects);
        snapshot_release(snapshot);
        store_close(store);
    }
    disk_free(disk);
}

static void read_catalog_record(struct cursor record) {
    struct catalog *catalog;
    struct profile_edits edits = {0};
    struct profiles *profiles = NULL;
    require(catalog_create(&catalog, &err));
    if (catalog_decode(catalog, &record, &err) &&
        profile_edits_decode(&edits, catalog, &record, &err))
        require(profiles_apply(&profiles, &edits, &err));
    struct profile_scan scan = profiles_scan(profiles, 0, UINT64_MAX);
    for (struct profile_entry entry; profile_scan_search(&scan, "o", &entry);)
        require(profile_decode(entry.bytes, &(struct profile){0}));
    profiles_release(profiles);
    profile_edits_free(&edits);
    catalog_free(catalog);
}

void fuzz_journals(struct text input) {
    const unsigned choice = take_choice(&input) % CHOICES;
    struct offsets offsets = {0};
    if (choice == OFFSETS)
        offsets_decode(&offsets, input, &err);
    else if (choice == CATALOG)
        read_catalog_record(cursor_over(input));
    else
        open_with(choice, input);
    offsets_free(&offsets);
}
