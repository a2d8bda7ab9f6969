#include "storage/segment/segment.h"

#include "storage/base/log.h"
#include "storage/base/threads/blocking.h"
#include "storage/base/time/clock.h"
#include "storage/segment/cache.h"

#include <inttypes.h>

/* Mappings hold no descriptor, but Linux allows a process about 65,000 of them. */
enum { MOST_OPEN_SEGMENTS = 16384, MOST_CACHED_HEAP_BYTES = 128 << 20 };

/* The last bounds the memory that inline segments take, and the size of the manifest. */
enum { TINY_BYTES = 1024, MANY_TINY_FILES = 512, MOST_INLINE_BYTES = 64 << 20 };

/* A segment's bytes, and what has been decoded from them. */
struct mapping {
    struct open_segment opened;
    struct cache_entry entry;
    struct handle *handle; /* only while it is open: an evicted mapping may outlive its handle */
    struct fs *fs;         /* NULL if the bytes are on the heap */
    struct text bytes;
    char name[];
};

struct handle {
    struct segment segment;
    struct segment_files *files;
    atomic_uint references;
    atomic_bool disposable;
    struct mapping *in_memory; /* NULL if it has a number */
    struct cache_slot cached;  /* the mapping, if it has one */
    char inline_bytes[];
};

struct segment_files {
    struct fs *fs;
    const struct schema *schema;
    struct path directory;
    _Atomic uint64_t last_number;
    _Atomic int64_t removes_until_ms;       /* 0 for ever */
    atomic_size_t tiny_files, inline_bytes; /* of the segments that have handles */
    size_t many_tiny_files;
    struct cache cache;
};

static struct handle *handle_of(const struct segment *segment) { return (struct handle *)segment; }

static struct mapping *mapping_of(struct open_segment *opened) { return (struct mapping *)opened; }

static struct mapping *mapping_at(struct cache_entry *entry) {
    return (struct mapping *)((char *)entry - offsetof(struct mapping, entry));
}

static void free_bytes(struct fs *fs, struct text bytes) {
    if (fs)
        fs->unmap(fs, bytes);
    else
        free((char *)bytes.data);
}

static void free_mapping(struct mapping *mapping) {
    if (!mapping) return;
    open_segment_free(&mapping->opened);
    free_bytes(mapping->fs, mapping->bytes);
    free(mapping);
}

static void free_cached(struct cache_entry *entry) { free_mapping(mapping_at(entry)); }

struct path segment_files_path(const struct segment_files *files, uint64_t number) {
    return path_format("%s/%08" PRIu64 ".seg", files->directory.text, number);
}

bool segment_files_open(struct fs *fs, const char *data_directory, const struct schema *schema,
                        struct segment_files **out, struct error *err) {
    struct path directory = path_format("%s/" SEGMENT_DIRECTORY, data_directory);
    if (!fs_make_directories(fs, directory.text, err)) return false;
    struct segment_files *files = allocate(1, sizeof *files, err);
    if (!files) return false;
    files->fs = fs;
    files->schema = schema;
    files->directory = directory;
    files->many_tiny_files = MANY_TINY_FILES;
    cache_init(&files->cache, &(struct cache_options){.most_bytes = MOST_CACHED_HEAP_BYTES,
                                                      .most_entries = MOST_OPEN_SEGMENTS,
                                                      .free_entry = free_cached});
    *out = files;
    return true;
}

void segment_files_close(struct segment_files *files) { free(files); }

const struct schema *segment_files_schema(const struct segment_files *files) {
    return files->schema;
}

bool segment_files_create(struct segment_files *files, struct file *file, uint64_t *number,
                          struct error *err) {
    *number = ++files->last_number;
    return file_open(file, files->fs, segment_files_path(files, *number).text, FS_CREATE, err);
}

bool segment_files_would_inline(const struct segment_files *files, size_t bytes) {
    return bytes <= TINY_BYTES && files->tiny_files >= files->many_tiny_files &&
           files->inline_bytes + bytes <= MOST_INLINE_BYTES;
}

void segment_files_set_many(struct segment_files *files, size_t tiny_files) {
    files->many_tiny_files = tiny_files;
}

bool segment_files_sync(struct segment_files *files, struct error *err) {
    return fs_sync_directory(files->fs, files->directory.text, err);
}

bool segment_is_file_name(const char *name, uint64_t *number) {
    struct text rest = text_of(name);
    return text_to_u64(text_split(&rest, '.'), number) && text_is(rest, "seg");
}

void segment_files_skip_number(struct segment_files *files, uint64_t number) {
    files->last_number = max_u64(files->last_number, number);
}

enum { MARKS_FORMAT_2 = 4 };

void segment_info_encode(const struct segment_info *info, struct buffer *out) {
    const unsigned tier = info->tier + (info->is_format_1 ? 0 : MARKS_FORMAT_2);
    const uint64_t fields[] = {info->number, tier,       info->partition,
                               info->slots,  info->rows, info->bytes};
    for (size_t i = 0; i < COUNT_OF(fields); i++) buffer_add_varint(out, fields[i]);
    buffer_add_u64(out, info->file_checksum);
}

void segment_info_decode(struct segment_info *info, struct cursor *in) {
    info->number = cursor_varint(in);
    const unsigned tier = cursor_bounded(in, MARKS_FORMAT_2 + TIER_COUNT - 1);
    in->failed |= tier % MARKS_FORMAT_2 >= TIER_COUNT;
    info->tier = in->failed ? 0 : tier % MARKS_FORMAT_2;
    info->is_format_1 = tier < MARKS_FORMAT_2;
    info->partition = cursor_bounded(in, INT32_MAX);
    info->slots = cursor_varint(in);
    info->rows = cursor_bounded(in, INT32_MAX);
    info->bytes = cursor_bounded(in, UINT32_MAX);
    info->file_checksum = cursor_u64(in);
}

static void note_damage(struct segment *segment, const struct error *damage) {
    if (!atomic_exchange(&segment->is_damaged, true)) log_event(LOG_ERROR, "%s", damage->message);
}

static bool has_file(const struct segment *segment) {
    return segment->info.number && !segment->is_inline;
}

static bool has_tiny_file(const struct segment *segment) {
    return has_file(segment) && segment->info.bytes <= TINY_BYTES;
}

/* Takes over `bytes`, even on failure. */
static struct mapping *open_bytes(struct handle *handle, const char *name, struct text bytes,
                                  struct error *err) {
    struct fs *fs = has_file(&handle->segment) ? handle->files->fs : NULL;
    struct mapping *mapping = allocate(1, sizeof *mapping + strlen(name) + 1, err);
    if (!mapping) {
        free_bytes(fs, bytes);
        return NULL;
    }
    mapping->handle = handle;
    mapping->fs = fs;
    mapping->bytes = bytes;
    memcpy(mapping->name, name, strlen(name) + 1);
    const struct checked_file_options file = {.name = mapping->name,
                                              .bytes = bytes,
                                              .is_mapped = fs != NULL,
                                              .file_checksum = handle->segment.info.file_checksum};
    if (open_segment_init(&mapping->opened, &file, handle->files->schema, err)) return mapping;
    free_mapping(mapping);
    return NULL;
}

static struct segment *new_segment(struct segment_files *files, const struct segment_info *info,
                                   size_t inline_bytes, struct error *err) {
    struct handle *handle = allocate(1, sizeof *handle + inline_bytes, err);
    if (!handle) return NULL;
    handle->segment.info = *info;
    handle->segment.largest_ad = UINT32_MAX;
    handle->files = files;
    handle->references = 1;
    return &handle->segment;
}

bool segment_in_file(struct segment_files *files, const struct segment_info *info,
                     struct segment **out, struct error *err) {
    if (!(*out = new_segment(files, info, 0, err))) return false;
    files->tiny_files += has_tiny_file(*out);
    return true;
}

bool segment_inline(struct segment_files *files, const struct segment_info *info, const char *bytes,
                    struct segment **out, struct error *err) {
    if (!(*out = new_segment(files, info, info->bytes, err))) return false;
    (*out)->is_inline = true;
    memcpy(handle_of(*out)->inline_bytes, bytes, info->bytes);
    files->inline_bytes += info->bytes;
    return true;
}

bool segment_in_memory(struct segment_files *files, const struct segment_info *info,
                       struct buffer *bytes, struct segment **out, struct error *err) {
    struct segment *segment;
    if (!buffer_check(bytes, err) || !reallocate(&bytes->data, bytes->size, 1, err) ||
        !(segment = new_segment(files, info, 0, err))) {
        buffer_free(bytes);
        return false;
    }
    struct handle *handle = handle_of(segment);
    segment->info.number = 0;
    handle->in_memory = open_bytes(handle, "a segment in memory", buffer_text(bytes), err);
    *bytes = (struct buffer){0};
    if (!handle->in_memory) {
        segment_release(segment);
        return false;
    }
    *out = segment;
    return true;
}

bool segment_save(struct segment *segment, struct segment **out, struct error *err) {
    struct segment_files *files = handle_of(segment)->files;
    struct segment_info info = segment->info;
    info.number = ++files->last_number;
    const struct text bytes = segment_bytes(segment);
    const bool ok =
        segment_files_would_inline(files, bytes.size)
            ? segment_inline(files, &info, bytes.data, out, err)
            : fs_write_file(files->fs, segment_files_path(files, info.number).text, bytes, err) &&
                  segment_in_file(files, &info, out, err);
    if (!ok) return false;
    segment_set_disposable(*out, true);
    (*out)->written_ms = segment->written_ms;
    (*out)->largest_ad = segment->largest_ad;
    return true;
}

struct path segment_path(const struct segment *segment) {
    return segment_files_path(handle_of(segment)->files, segment->info.number);
}

bool segment_verify(struct segment *segment, struct error *err) {
    struct open_segment *opened;
    if (!segment_open(segment, &opened, err)) return false;
    return segment_close(opened, checked_file_verify(&opened->file, err), err);
}

bool segment_copy(struct segment *segment, const char *directory, struct error *err) {
    if (segment->is_inline) return true;
    const struct path from = segment_path(segment),
                      to = path_format("%s%s", directory, strrchr(from.text, '/'));
    struct open_segment *opened;
    if (!segment_open(segment, &opened, err)) return false;
    bool ok = checked_file_verify(&opened->file, err);
    if (ok &&
        !fs_write_file(handle_of(segment)->files->fs, to.text, mapping_of(opened)->bytes, err)) {
        /* A write from an unreadable page fails with no signal. Reading it here raises one. */
        checked_file_verify(&opened->file, err);
        ok = false;
    }
    return segment_close(opened, ok, err);
}

struct text segment_bytes(const struct segment *segment) {
    const struct handle *handle = handle_of(segment);
    return segment->is_inline ? (struct text){handle->inline_bytes, segment->info.bytes}
                              : handle->in_memory->bytes;
}

struct segment *segment_hold(struct segment *segment) {
    atomic_fetch_add_explicit(&handle_of(segment)->references, 1, memory_order_relaxed);
    return segment;
}

void segment_files_stop_removing_at(struct segment_files *files, int64_t deadline_ms) {
    atomic_compare_exchange_strong(&files->removes_until_ms, &(int64_t){0}, deadline_ms);
}

bool segment_files_may_remove(const struct segment_files *files) {
    const int64_t deadline_ms = files->removes_until_ms;
    return !deadline_ms || clock_steady_ms() < deadline_ms;
}

void segment_release(struct segment *segment) {
    struct handle *handle = handle_of(segment);
    if (!segment || --handle->references > 0) return;
    struct segment_files *files = handle->files;
    if (segment->info.number) cache_clear(&files->cache, &handle->cached);
    if (has_file(segment) && handle->disposable && segment_files_may_remove(files))
        files->fs->remove(files->fs, segment_path(segment).text);
    if (has_tiny_file(segment)) files->tiny_files--;
    if (segment->is_inline) files->inline_bytes -= segment->info.bytes;
    free_mapping(handle->in_memory);
    free(handle);
}

void segment_set_disposable(struct segment *segment, bool disposable) {
    handle_of(segment)->disposable = disposable;
}

static struct mapping *open_file(struct handle *handle, struct error *err) {
    struct path path = segment_files_path(handle->files, handle->segment.info.number);
    if (thread_must_not_block) {
        error_format(err, ERR_WOULD_BLOCK, "%s is not open", path.text);
        return NULL;
    }
    struct text bytes;
    if (fs_map(handle->files->fs, path.text, &bytes, err))
        return open_bytes(handle, path.text, bytes, err);
    if (err->code == ERR_NOT_FOUND) err->code = ERR_CORRUPT;
    return NULL;
}

/* It opens a copy, since a mapping may outlive its handle. */
static struct mapping *open_inline(struct handle *handle, struct error *err) {
    const struct text bytes = segment_bytes(&handle->segment);
    char *copy = allocate_raw(bytes.size, 1, err);
    if (!copy) return NULL;
    memcpy(copy, bytes.data, bytes.size);
    struct mapping *mapping =
        open_bytes(handle, "a segment in the manifest", (struct text){copy, bytes.size}, err);
    if (mapping) mapping->opened.heap_bytes += bytes.size;
    return mapping;
}

static struct mapping *pin_in_cache(struct handle *handle, struct error *err) {
    struct cache *cache = &handle->files->cache;
    struct cache_entry *entry = cache_pin(cache, &handle->cached);
    if (entry) return mapping_at(entry);
    struct mapping *ours =
        handle->segment.is_inline ? open_inline(handle, err) : open_file(handle, err);
    return ours ? mapping_at(cache_insert(cache, &handle->cached, &ours->entry)) : NULL;
}

bool segment_open(struct segment *segment, struct open_segment **opened, struct error *err) {
    struct handle *handle = handle_of(segment);
    struct mapping *mapping = handle->in_memory ? handle->in_memory : pin_in_cache(handle, err);
    if (!mapping && err->code == ERR_CORRUPT) note_damage(segment, err);
    if (!mapping) return false;
    *opened = &mapping->opened;
    return true;
}

bool segment_confirm(struct open_segment *opened, bool ok, struct error *err) {
    struct mapping *mapping = mapping_of(opened);
    if (checked_file_confirm(&opened->file, err)) {
        if (!ok && *opened->file.has_bad_page) note_damage(&mapping->handle->segment, err);
        return ok;
    }
    if (checked_file_has_failed(&opened->file)) {
        cache_remove(&mapping->handle->files->cache, &mapping->entry);
        note_damage(&mapping->handle->segment, err);
    }
    return false;
}

void segment_unpin(struct open_segment *opened) {
    struct mapping *mapping = mapping_of(opened);
    if (!mapping->handle->in_memory)
        cache_unpin(&mapping->handle->files->cache, &mapping->entry,
                    sizeof *mapping + opened->heap_bytes);
}

bool segment_close(struct open_segment *opened, bool ok, struct error *err) {
    ok = segment_confirm(opened, ok, err);
    segment_unpin(opened);
    return ok;
}

bool segment_is_warm(struct segment *segment) {
    struct handle *handle = handle_of(segment);
    return handle->in_memory || cache_has(&handle->files->cache, &handle->cached);
}

bool segment_list_add(struct segment_list *list, struct segment *segment, struct error *err) {
    if (!segment || list_push(list, segment, err)) return true;
    segment_release(segment);
    return false;
}

void segment_list_free(struct segment_list *list) {
    for (size_t i = 0; i < list->count; i++) segment_release(list->items[i]);
    free(list->items);
    *list = (struct segment_list){0};
}
