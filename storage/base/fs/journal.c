#include "storage/base/fs/journal.h"

#include "storage/base/checksum.h"
#include "storage/base/compress.h"
#include "storage/base/numbers.h"

#include <inttypes.h>

enum { VERSION = 2, MARKS_OFFSET = 16, MARK_BYTES = 16, RECORD_HEADER_BYTES = 12 };

/* Both the file's first 16 bytes and a mark are a word and its checksum. */
struct checked_word {
    uint64_t word, checksum;
};

static struct checked_word checked(uint64_t word) {
    return (struct checked_word){word,
                                 checksum((struct text){(const char *)&word, sizeof word}, 0)};
}

static bool is_checked(const char *bytes) {
    return checked(load_u64(bytes)).checksum == load_u64(bytes + 8);
}

typedef void record_encoder(struct buffer *out, struct text record);

static void add_record(struct buffer *out, uint64_t offset, struct text record,
                       record_encoder *encode) {
    const size_t start = out->size;
    buffer_add(out, (char[RECORD_HEADER_BYTES]){0}, RECORD_HEADER_BYTES);
    encode(out, record);
    out->failed |= out->size - start > UINT32_MAX;
    if (out->failed) return;
    const uint32_t size = (uint32_t)(out->size - start - RECORD_HEADER_BYTES);
    memcpy(out->data + start + 8, &size, sizeof size);
    const uint64_t sum = checksum(text_after(buffer_text(out), start + 8), offset);
    memcpy(out->data + start, &sum, sizeof sum);
}

/* Writes a whole journal under another name, and renames it. `bytes` has room for the header. */
static bool install_bytes(struct journal *journal, struct fs *fs, const char *path,
                          const char *kind, struct buffer *bytes, struct error *err) {
    const struct checked_word header[] = {checked(load_u32(kind) | (uint64_t)VERSION << 32),
                                          checked(bytes->size), checked(bytes->size)};
    if (!bytes->failed) memcpy(bytes->data, header, sizeof header);
    *journal = (struct journal){.kind = kind, .size = bytes->size};
    bool ok = buffer_check(bytes, err) &&
              file_open(&journal->file, fs, path_format("%s.new", path).text, FS_CREATE, err) &&
              file_write(&journal->file, 0, buffer_text(bytes), err) &&
              file_sync(&journal->file, err) && file_rename(&journal->file, path, err);
    if (!ok) file_discard(&journal->file);
    buffer_free(bytes);
    return ok;
}

static bool install(struct journal *journal, struct fs *fs, const char *path, const char *kind,
                    struct text record, struct error *err) {
    struct buffer bytes = {0};
    buffer_add(&bytes, (char[JOURNAL_HEADER_BYTES]){0}, JOURNAL_HEADER_BYTES);
    if (record.size) add_record(&bytes, JOURNAL_HEADER_BYTES, record, compress_into);
    return install_bytes(journal, fs, path, kind, &bytes, err);
}

static bool sync_name(struct journal *journal, struct error *err) {
    struct path directory = path_parent(journal->file.path.text);
    journal->broken = !fs_sync_directory(journal->file.fs, directory.text, err);
    return !journal->broken;
}

bool journal_create(struct journal *journal, struct fs *fs, const char *path, const char *kind,
                    struct text record, struct error *err) {
    if (install(journal, fs, path, kind, record, err) && sync_name(journal, err)) return true;
    journal_close(journal);
    return false;
}

bool journal_replace(struct journal *journal, struct text record, struct error *err) {
    struct journal next;
    if (!install(&next, journal->file.fs, journal->file.path.text, journal->kind, record, err))
        return false;
    journal_close(journal);
    *journal = next;
    return sync_name(journal, err);
}

static bool damaged(const char *path, uint64_t offset, struct error *err) {
    return error_set(err, ERR_CORRUPT, "%s is damaged or cut short at byte %" PRIu64, path, offset);
}

/* Sets `durable` to the larger of the marks that are whole. */
static bool read_header(struct text bytes, const char *path, const char *kind, uint64_t *durable,
                        struct error *err) {
    if (bytes.size < JOURNAL_HEADER_BYTES || !is_checked(bytes.data) ||
        memcmp(bytes.data, kind, 4) != 0)
        return damaged(path, 0, err);
    if (load_u32(bytes.data + 4) > VERSION)
        return error_version(err, path, load_u32(bytes.data + 4), VERSION);
    *durable = 0;
    for (size_t at = MARKS_OFFSET; at < JOURNAL_HEADER_BYTES; at += MARK_BYTES)
        if (is_checked(bytes.data + at)) *durable = max_u64(*durable, load_u64(bytes.data + at));
    return *durable || damaged(path, MARKS_OFFSET, err);
}

/* False unless a whole record starts at `offset`. */
static bool record_at(struct text bytes, uint64_t offset, struct text *stored) {
    struct cursor in = cursor_over(text_after(bytes, offset));
    uint64_t sum = cursor_u64(&in);
    *stored = cursor_text(&in, cursor_u32(&in));
    return !in.failed &&
           checksum(text_between(bytes.data + offset + 8, stored->data + stored->size), offset) ==
               sum;
}

static bool visit_record(const struct journal_visitor *visitor, struct text stored,
                         struct buffer *plain, struct error *err) {
    if (!decompress_into(plain, stored, err)) return false;
    struct cursor record = cursor_over(buffer_text(plain));
    return visitor->visit(visitor->context, &record, err) &&
           ((!record.failed && !cursor_left(&record)) || error_set(err, ERR_CORRUPT, "bad record"));
}

static bool read_records(struct journal *journal, struct text bytes, const char *path,
                         const struct journal_visitor *visitor, struct error *err) {
    uint64_t durable;
    if (!read_header(bytes, path, journal->kind, &durable, err)) return false;
    journal->marked = durable;
    if (visitor->size) {
        durable = max_u64(visitor->size, JOURNAL_HEADER_BYTES);
        bytes.size = min_u64(bytes.size, durable);
    }
    struct buffer plain = {0};
    bool ok = true;
    for (struct text stored; ok && record_at(bytes, journal->size, &stored);) {
        ok = visit_record(visitor, stored, &plain, err) || error_wrap(err, "read %s", path);
        journal->size += RECORD_HEADER_BYTES + stored.size;
        if (!journal->first_end) journal->first_end = journal->size;
    }
    buffer_free(&plain);
    return ok && (journal->size >= durable || damaged(path, journal->size, err));
}

/* A mark only helps to tell damage from a torn end, so a failure to write one fails nothing. */
static void write_mark(struct journal *journal) {
    const struct checked_word mark = checked(journal->size);
    struct error ignored;
    if (file_write(&journal->file, MARKS_OFFSET + MARK_BYTES * journal->next_mark,
                   (struct text){(const char *)&mark, sizeof mark}, &ignored))
        journal->next_mark ^= 1;
}

static bool cut_to_size(struct journal *journal, struct error *err) {
    return file_truncate(&journal->file, journal->size, err) && file_sync(&journal->file, err);
}

static bool read_file(struct journal *journal, struct fs *fs, const char *path, const char *kind,
                      const struct journal_visitor *visitor, struct error *err) {
    struct text bytes;
    *journal = (struct journal){.kind = kind, .size = JOURNAL_HEADER_BYTES};
    if (!fs_map(fs, path, &bytes, err)) return false;
    const bool ok = read_records(journal, bytes, path, visitor, err);
    fs->unmap(fs, bytes);
    return ok;
}

bool journal_read(struct fs *fs, const char *path, const char *kind,
                  const struct journal_visitor *visitor, struct error *err) {
    return read_file(&(struct journal){0}, fs, path, kind, visitor, err);
}

/* A whole record above the mark may be only in the page cache. If its sync has failed, the kernel
 * takes it for written, and no later sync would store it. A full disk must not stop a start. */
static bool rewrite_unmarked(struct journal *journal, struct error *err) {
    struct fs *fs = journal->file.fs;
    struct text bytes;
    struct buffer copy = {0};
    if (journal->marked >= journal->size) return true;
    if (!fs_map(fs, journal->file.path.text, &bytes, err)) return false;
    buffer_add(&copy, bytes.data + journal->marked, journal->size - journal->marked);
    fs->unmap(fs, bytes);
    const bool ok = buffer_check(&copy, err) &&
                    (file_write(&journal->file, journal->marked, buffer_text(&copy), err) ||
                     err->code == ERR_DISK_FULL);
    buffer_free(&copy);
    return ok;
}

bool journal_open(struct journal *journal, struct fs *fs, const char *path, const char *kind,
                  const struct journal_visitor *visitor, struct error *err) {
    const bool ok = read_file(journal, fs, path, kind, visitor, err);
    if (ok && file_open(&journal->file, fs, path, FS_UPDATE, err) &&
        rewrite_unmarked(journal, err) && cut_to_size(journal, err)) {
        if (journal->marked != journal->size) write_mark(journal);
        return true;
    }
    journal_close(journal);
    return false;
}

bool journal_ends_in_empty_record(struct fs *fs, const char *path) {
    struct text bytes, stored = {0};
    if (fs->map(fs, path, &bytes)) return false;
    uint64_t offset = JOURNAL_HEADER_BYTES;
    while (offset < bytes.size && record_at(bytes, offset, &stored))
        offset += RECORD_HEADER_BYTES + stored.size;
    const bool found = offset == bytes.size && text_equal(stored, TEXT("\0"));
    fs->unmap(fs, bytes);
    return found;
}

/* As install_bytes, for a journal that nobody goes on to append to. */
static bool replace_file(struct fs *fs, const char *path, const char *kind, struct buffer *bytes,
                         struct error *err) {
    struct journal journal;
    const bool ok = install_bytes(&journal, fs, path, kind, bytes, err) && sync_name(&journal, err);
    journal_close(&journal);
    return ok;
}

bool journal_salvage(struct fs *fs, const char *path, const char *kind, struct error *err) {
    struct text old = {0}, stored;
    if (!fs_map(fs, path, &old, err) && err->code != ERR_NOT_FOUND) return false;
    struct buffer bytes = {0};
    buffer_add(&bytes, (char[JOURNAL_HEADER_BYTES]){0}, JOURNAL_HEADER_BYTES);
    while (!bytes.failed && bytes.size < old.size && record_at(old, bytes.size, &stored))
        buffer_add(&bytes, old.data + bytes.size, RECORD_HEADER_BYTES + stored.size);
    if (old.data) fs->unmap(fs, old);
    return replace_file(fs, path, kind, &bytes, err);
}

bool journal_check(const struct journal *journal, struct error *err) {
    return !journal->broken ||
           error_set(err, ERR_IO, "%s takes no more writes since one failed; restart the server",
                     journal->file.path.text);
}

static bool append(struct journal *journal, struct text record, record_encoder *encode,
                   struct error *err) {
    if (!journal_check(journal, err)) return false;
    struct buffer bytes = {0};
    add_record(&bytes, journal->size, record, encode);
    bool ok = buffer_check(&bytes, err) &&
              file_write(&journal->file, journal->size, buffer_text(&bytes), err) &&
              file_sync(&journal->file, err);
    if (ok) {
        journal->size += bytes.size;
        write_mark(journal);
    } else {
        /* After a failed sync the record may or may not be on the disk. It is not synced again, but
         * taken away. */
        struct error ignored;
        journal->broken = !cut_to_size(journal, &ignored);
    }
    buffer_free(&bytes);
    return ok;
}

bool journal_append(struct journal *journal, struct text record, struct error *err) {
    return append(journal, record, compress_into, err);
}

bool journal_append_compressed(struct journal *journal, struct text stored, struct error *err) {
    return append(journal, stored, buffer_add_text, err);
}

bool journal_mend(struct journal *journal, struct error *err) {
    if (journal->broken) journal->broken = !cut_to_size(journal, err);
    return !journal->broken;
}

void journal_close(struct journal *journal) { file_close(&journal->file); }

bool journal_write_whole(struct fs *fs, const char *path, const char *kind, struct text record,
                         struct error *err) {
    struct journal journal;
    const bool ok = journal_create(&journal, fs, path, kind, record, err);
    journal_close(&journal);
    return ok;
}

bool journal_read_whole(struct fs *fs, const char *path, const char *kind, struct buffer *record,
                        struct error *err) {
    struct journal_reader reader;
    record->size = 0;
    const bool ok = journal_reader_open(&reader, fs, path, kind, (struct journal_range){0}, err) &&
                    (reader.offset == reader.end || journal_reader_next(&reader, record, err));
    journal_reader_close(&reader);
    return ok;
}

/* The marks of a journal that is being appended to may change under the reader, so they are left
 * unread. */
bool journal_reader_open(struct journal_reader *reader, struct fs *fs, const char *path,
                         const char *kind, struct journal_range range, struct error *err) {
    *reader = (struct journal_reader){.path = path_format("%s", path),
                                      .offset = max_u64(range.from, JOURNAL_HEADER_BYTES)};
    if (!fs_map(fs, path, &reader->bytes, err)) return false;
    reader->fs = fs;
    uint64_t durable = 0;
    if (!range.to && !read_header(reader->bytes, path, kind, &durable, err)) return false;
    reader->end = range.to ? range.to : reader->bytes.size;
    return max_u64(max_u64(durable, reader->offset), reader->end) <= reader->bytes.size ||
           damaged(path, reader->bytes.size, err);
}

bool journal_reader_next(struct journal_reader *reader, struct buffer *record, struct error *err) {
    struct text stored;
    if (!record_at((struct text){reader->bytes.data, reader->end}, reader->offset, &stored))
        return damaged(reader->path.text, reader->offset, err);
    if (!decompress_into(record, stored, err)) return error_wrap(err, "read %s", reader->path.text);
    reader->offset += RECORD_HEADER_BYTES + stored.size;
    return true;
}

void journal_reader_close(struct journal_reader *reader) {
    if (reader->fs) reader->fs->unmap(reader->fs, reader->bytes);
    reader->fs = NULL;
}

/* Writes `room.size` bytes that decompress to zeros. The size is a varint, padded so that its own
 * size is fixed. */
enum {
    SMALL_RECORD_BYTES = 64 << 10,
    FILLER_SIZE_BYTES = 5,
    SMALLEST_FILLER = RECORD_HEADER_BYTES + FILLER_SIZE_BYTES
};
static void encode_filler(struct buffer *out, struct text room) {
    const uint64_t zeros = room.size - FILLER_SIZE_BYTES;
    for (unsigned i = 0; i < FILLER_SIZE_BYTES; i++)
        buffer_add_u8(
            out, (uint8_t)((2 * zeros >> 7 * i & 0x7F) | (i + 1 < FILLER_SIZE_BYTES ? 0x80 : 0)));
    for (uint64_t i = 0; i < zeros; i++) buffer_add_u8(out, 0);
}

/* Where the first whole record from `offset` on starts; the end if there is none. Hashing at each
 * offset would take hours, so a large record must first be followed by the end, or by a size that
 * fits. */
static uint64_t find_whole_record(struct text bytes, uint64_t offset) {
    for (struct text stored; offset + RECORD_HEADER_BYTES < bytes.size; offset++) {
        const uint64_t size = load_u32(bytes.data + offset + 8),
                       next = offset + RECORD_HEADER_BYTES + size;
        if (!size || next > bytes.size) continue;
        const bool is_plausible =
            size <= SMALL_RECORD_BYTES || next + RECORD_HEADER_BYTES > bytes.size ||
            next + RECORD_HEADER_BYTES + load_u32(bytes.data + next + 8) <= bytes.size;
        if (is_plausible && record_at(bytes, offset, &stored)) return offset;
    }
    return bytes.size;
}

bool journal_patch(struct fs *fs, const char *path, const char *kind, struct error *err) {
    struct text old = {0}, stored;
    if (!fs_map(fs, path, &old, err) && err->code != ERR_NOT_FOUND) return false;
    struct buffer bytes = {0};
    buffer_add(&bytes, (char[JOURNAL_HEADER_BYTES]){0}, JOURNAL_HEADER_BYTES);
    while (!bytes.failed && bytes.size < old.size) {
        const uint64_t offset = bytes.size, shortest = offset + SMALLEST_FILLER;
        if (record_at(old, offset, &stored)) {
            buffer_add(&bytes, old.data + offset, RECORD_HEADER_BYTES + stored.size);
            continue;
        }
        const uint64_t end = max_u64(find_whole_record(old, shortest), shortest);
        add_record(&bytes, offset, (struct text){.size = end - offset - RECORD_HEADER_BYTES},
                   encode_filler);
    }
    if (old.data) fs->unmap(fs, old);
    return replace_file(fs, path, kind, &bytes, err);
}
