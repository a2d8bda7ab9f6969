/* Finds zones by name in the system's database, and follows its updates. */
#include "storage/base/buffer.h"
#include "storage/base/fs/fs.h"
#include "storage/base/numbers.h"
#include "storage/base/threads/blocking.h"
#include "storage/base/time/clock.h"
#include "storage/base/time/zone.h"

#include <errno.h>
#include <stdio.h>

enum { LONGEST_NAME = 64, MOST_LINKS = 8, RECHECK_MS = 1000, READ_BYTES = 16 << 10 };

/* One content that a zone's file has had. Running queries may still use an old one, so none is
 * freed. Only a content that is new adds one, of a few kilobytes. */
struct version {
    struct buffer file;
    struct zone *zone;
    struct version *next;
};

struct named_zone {
    char name[LONGEST_NAME + 1];
    int64_t checked_ms;
    const struct zone *current;
    struct version *versions;
    struct named_zone *next;
};

/* Never held while a file is read, since the event loop takes it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct named_zone *named_zones;

/* Every IANA name is made of capitalised words, which also keeps out paths and the directory's
 * other files. */
static bool is_zone_name(struct text name) {
    if (!name.size || name.size > LONGEST_NAME) return false;
    for (size_t i = 0; i < name.size; i++) {
        char c = name.data[i];
        bool capital = c != ascii_lower(c), starts_word = i == 0 || name.data[i - 1] == '/';
        bool other = c != ascii_upper(c) || is_digit(c) || (c && strchr("/_+-", c));
        if (!capital && (starts_word || !other)) return false;
    }
    return true;
}

/* The file isn't mapped, since an update that rewrote it in place would then crash the process.
 * Fails with ERR_NOT_FOUND if there is no such file. */
static bool read_database_file(struct text name, struct buffer *out, struct error *err) {
    const char *directory = getenv("TZDIR");
    const struct path path =
        path_format("%s/%.*s", directory ? directory : "/usr/share/zoneinfo", TEXT_SHOWN(name));
    FILE *file = fopen(path.text, "re");
    if (!file)
        return errno == ENOENT ? error_set(err, ERR_NOT_FOUND, "there is no %s", path.text)
                               : error_errno(err, errno, "open %s", path.text);
    for (char *room; !feof(file) && !ferror(file) && (room = buffer_reserve(out, READ_BYTES));)
        out->size += fread(room, 1, READ_BYTES, file);
    const bool ok = !ferror(file) || error_errno(err, errno, "read %s", path.text);
    fclose(file);
    return ok && buffer_check(out, err);
}

/* The name that `name` is a link to, or an empty text. In tzdata.zi, a link is a line such as
 * "L Asia/Kolkata Asia/Calcutta". */
static struct text link_target(struct text links, struct text name) {
    while (links.data) {
        struct text line = text_split(&links, '\n');
        if (!text_skip(&line, "L ")) continue;
        const struct text target = text_split(&line, ' ');
        if (line.data && text_equal(text_trim(line), name)) return target;
    }
    return TEXT("");
}

/* Some systems install the files of old names, such as US/Eastern, only with a separate package. */
static bool read_zone_file(struct text name, struct buffer *out, struct error *err) {
    if (read_database_file(name, out, err)) return true;
    struct buffer links = {0};
    bool found = false;
    if (err->code == ERR_NOT_FOUND && read_database_file(TEXT("tzdata.zi"), &links, err))
        for (int i = 0; i < MOST_LINKS && !found && err->code == ERR_NOT_FOUND; i++) {
            name = link_target(buffer_text(&links), name);
            if (!is_zone_name(name)) break;
            found = read_database_file(name, out, err);
        }
    buffer_free(&links);
    return found;
}

static bool use_file(struct named_zone *named, struct text file, struct error *err) {
    struct version *version = named->versions;
    while (version && !text_equal(buffer_text(&version->file), file)) version = version->next;
    if (!version) {
        version = allocate(1, sizeof *version, err);
        if (!version) return false;
        if (!buffer_set(&version->file, file, err) || !zone_parse(file, &version->zone, err)) {
            buffer_free(&version->file);
            free(version);
            return false;
        }
        version->next = named->versions;
        named->versions = version;
    }
    named->current = version->zone;
    return true;
}

static struct named_zone *find_name(struct text name) {
    struct named_zone *named = named_zones;
    while (named && !text_is(name, named->name)) named = named->next;
    return named;
}

static struct named_zone *add_name(struct text name, struct text file, struct error *err) {
    struct named_zone *named = allocate(1, sizeof *named, err);
    if (!named || !use_file(named, file, err)) {
        free(named);
        return NULL;
    }
    memcpy(named->name, name.data, name.size);
    named->next = named_zones;
    named_zones = named;
    return named;
}

/* NULL unless the zone's file has been read lately. */
static const struct zone *recent_zone(struct text name) {
    pthread_mutex_lock(&lock);
    const struct named_zone *named = find_name(name);
    const struct zone *zone =
        named && clock_steady_ms() - named->checked_ms < RECHECK_MS ? named->current : NULL;
    pthread_mutex_unlock(&lock);
    return zone;
}

/* A file that is missing or broken, as it may be during an update, leaves a known zone as it was.
 */
static const struct zone *load_zone(struct text name, struct error *err) {
    struct buffer file = {0};
    const int64_t began_ms = clock_steady_ms();
    const bool was_read = read_zone_file(name, &file, err);
    pthread_mutex_lock(&lock);
    struct named_zone *named = find_name(name);
    if (was_read && !named)
        named = add_name(name, buffer_text(&file), err);
    else if (was_read && began_ms >= named->checked_ms) /* or another thread has read it since */
        use_file(named, buffer_text(&file), err);
    if (named) named->checked_ms = max_i64(named->checked_ms, began_ms);
    const struct zone *zone = named ? named->current : NULL;
    pthread_mutex_unlock(&lock);
    buffer_free(&file);
    return zone;
}

static bool no_such_zone(struct text name, struct error *err) {
    return error_set(err, ERR_INVALID, "\"%.*s\" is not an IANA time zone, such as Europe/Berlin",
                     TEXT_SHOWN(name));
}

bool zone_find(struct text name, const struct zone **out, struct error *err) {
    *out = text_is_any_case(name, "utc") ? zone_utc() : recent_zone(name);
    if (*out) return true;
    if (!is_zone_name(name)) return no_such_zone(name, err);
    if (thread_must_not_block)
        return error_set(err, ERR_WOULD_BLOCK, "the file of %.*s must be read", TEXT_SHOWN(name));
    *out = load_zone(name, err);
    if (*out) return true;
    return err->code == ERR_NOMEM ? false : no_such_zone(name, err);
}

static struct named_zone *name_of(const struct zone *zone) {
    for (struct named_zone *named = named_zones; named; named = named->next)
        for (const struct version *version = named->versions; version; version = version->next)
            if (version->zone == zone) return named;
    return NULL;
}

const struct zone *zone_latest(const struct zone *zone) {
    if (zone == zone_utc()) return zone;
    pthread_mutex_lock(&lock);
    const struct named_zone *named = name_of(zone);
    if (named) zone = named->current;
    pthread_mutex_unlock(&lock);
    const struct zone *latest;
    struct error ignored;
    return named && zone_find(text_of(named->name), &latest, &ignored) ? latest : zone;
}
