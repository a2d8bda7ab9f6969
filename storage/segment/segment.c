#include "storage/segment/segment.h"

#include <inttypes.h>
#include <pthread.h>

/* Mappings hold no descriptor, but Linux allows a process about 65,000 of them. */
enum { MOST_OPEN_SEGMENTS = 16384, MOST_CACHED_HEAP_BYTES = 128 << 20 };

struct mapping {
    struct open_segment opened;
    struct text bytes;
    size_t counted_bytes; /* of view.heap_bytes, in the cache's total */
    char name[];
};

struct handle {
    struct segment segment;
    struct segment_files *files;
    atomic_uint references;
    atomic_bool disposable;
    /* For a file, the rest is under the cache's lock. It is in the idle list while it is open and
     * has no reader. */
    struct mapping *mapping;
    unsigned readers;
    struct handle *older, *newer;
};

struct segment_files {
    struct fs *fs;
    const struct schema *schema;
    struct path directory;
    _Atomic uint64_t last_number;
    pthread_mutex_t lock;
    struct handle idle; /* the head of a ring: its `newer` is the oldest */
    size_t idle_count, idle_heap_bytes;
};

static struct handle *handle_of(const struct segment *segment) { return (struct handle *)segment; }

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
    files->idle.older = files->idle.newer = &files->idle;
    pthread_mutex_init(&files->lock, NULL);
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

void segment_info_encode(const struct segment_info *info, struct buffer *out) {
    const uint64_t fields[] = {info->number, info->tier, info->partition,
                               info->slots,  info->rows, info->bytes};
    for (size_t i = 0; i < COUNT_OF(fields); i++) buffer_add_varint(out, fields[i]);
    buffer_add_u64(out, info->file_checksum);
}

void segment_info_decode(struct segment_info *info, struct cursor *in) {
    info->number = cursor_varint(in);
    info->tier = cursor_bounded(in, TIER_COUNT - 1);
    info->partition = cursor_bounded(in, INT32_MAX);
    info->slots = cursor_varint(in);
    info->rows = cursor_bounded(in, INT32_MAX);
    info->bytes = cursor_bounded(in, UINT32_MAX);
    info->file_checksum = cursor_u64(in);
}

static void free_bytes(const struct handle *handle, struct text bytes) {
    if (handle->segment.info.number)
        handle->files->fs->unmap(handle->files->fs, bytes);
    else
        free((char *)bytes.data);
}

static void free_mapping(const struct handle *handle, struct mapping *mapping) {
    if (!mapping) return;
    open_segment_free(&mapping->opened);
    free_bytes(handle, mapping->bytes);
    free(mapping);
}

/* Takes over `bytes`, even on failure. */
static struct mapping *open_bytes(const struct handle *handle, const char *name, struct text bytes,
                                  struct error *err) {
    struct mapping *mapping = allocate(1, sizeof *mapping + strlen(name) + 1, err);
    if (!mapping) {
        free_bytes(handle, bytes);
        return NULL;
    }
    mapping->bytes = bytes;
    memcpy(mapping->name, name, strlen(name) + 1);
    if (open_segment_init(&mapping->opened, mapping->name, bytes,
                          handle->segment.info.file_checksum, handle->files->schema, err))
        return mapping;
    free_mapping(handle, mapping);
    return NULL;
}

bool segment_in_file(struct segment_files *files, const struct segment_info *info,
                     struct segment **out, struct error *err) {
    struct handle *handle = allocate(1, sizeof *handle, err);
    if (!handle) return false;
    handle->segment.info = *info;
    handle->files = files;
    handle->references = 1;
    *out = &handle->segment;
    return true;
}

bool segment_in_memory(struct segment_files *files, const struct segment_info *info,
                       struct buffer *bytes, struct segment **out, struct error *err) {
    struct segment *segment;
    if (!buffer_check(bytes, err) || !reallocate(&bytes->data, bytes->size, 1, err) ||
        !segment_in_file(files, info, &segment, err)) {
        buffer_free(bytes);
        return false;
    }
    struct handle *handle = handle_of(segment);
    segment->info.number = 0;
    handle->mapping = open_bytes(handle, "a segment in memory", buffer_text(bytes), err);
    *bytes = (struct buffer){0};
    if (!handle->mapping) {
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
    if (!fs_write_file(files->fs, segment_files_path(files, info.number).text,
                       segment_bytes(segment), err) ||
        !segment_in_file(files, &info, out, err))
        return false;
    segment_set_disposable(*out, true);
    (*out)->written_ms = segment->written_ms;
    return true;
}

struct path segment_path(const struct segment *segment) {
    return segment_files_path(handle_of(segment)->files, segment->info.number);
}

bool segment_verify(struct segment *segment, struct error *err) {
    struct open_segment *opened;
    if (!segment_open(segment, &opened, err)) return false;
    const bool ok = checked_file_verify(&opened->file, err);
    segment_close(segment);
    return ok;
}

bool segment_copy(struct segment *segment, const char *directory, struct error *err) {
    const struct path from = segment_path(segment),
                      to = path_format("%s%s", directory, strrchr(from.text, '/'));
    struct open_segment *opened;
    if (!segment_open(segment, &opened, err)) return false;
    const bool ok =
        checked_file_verify(&opened->file, err) &&
        fs_write_file(handle_of(segment)->files->fs, to.text, segment_bytes(segment), err);
    segment_close(segment);
    return ok;
}

struct text segment_bytes(const struct segment *segment) {
    return handle_of(segment)->mapping->bytes;
}

struct segment *segment_hold(struct segment *segment) {
    atomic_fetch_add_explicit(&handle_of(segment)->references, 1, memory_order_relaxed);
    return segment;
}

static void leave_idle_list(struct handle *handle) {
    handle->older->newer = handle->newer;
    handle->newer->older = handle->older;
    handle->files->idle_count--;
    handle->files->idle_heap_bytes -= handle->mapping->counted_bytes;
}

static void join_idle_list(struct handle *handle) {
    struct segment_files *files = handle->files;
    handle->older = files->idle.older;
    handle->newer = &files->idle;
    handle->older->newer = handle->newer->older = handle;
    handle->mapping->counted_bytes = handle->mapping->opened.heap_bytes;
    files->idle_count++;
    files->idle_heap_bytes += handle->mapping->counted_bytes;
}

void segment_release(struct segment *segment) {
    struct handle *handle = handle_of(segment);
    if (!segment || --handle->references > 0) return;
    struct segment_files *files = handle->files;
    if (segment->info.number) {
        pthread_mutex_lock(&files->lock);
        if (handle->mapping) leave_idle_list(handle);
        pthread_mutex_unlock(&files->lock);
        if (handle->disposable)
            files->fs->remove(files->fs, segment_files_path(files, segment->info.number).text);
    }
    free_mapping(handle, handle->mapping);
    free(handle);
}

void segment_set_disposable(struct segment *segment, bool disposable) {
    handle_of(segment)->disposable = disposable;
}

static struct mapping *open_file(const struct handle *handle, struct error *err) {
    struct path path = segment_files_path(handle->files, handle->segment.info.number);
    struct text bytes;
    if (fs_map(handle->files->fs, path.text, &bytes, err))
        return open_bytes(handle, path.text, bytes, err);
    if (err->code == ERR_NOT_FOUND) err->code = ERR_CORRUPT;
    return NULL;
}

/* Becomes a reader of what is open already or, failing that, of `*offered`, which it then takes. */
static struct mapping *join_readers(struct handle *handle, struct mapping **offered) {
    pthread_mutex_lock(&handle->files->lock);
    if (!handle->mapping) {
        handle->mapping = *offered;
        *offered = NULL;
    } else if (!handle->readers) {
        leave_idle_list(handle);
    }
    struct mapping *mapping = handle->mapping;
    handle->readers += mapping != NULL;
    pthread_mutex_unlock(&handle->files->lock);
    return mapping;
}

bool segment_open(struct segment *segment, struct open_segment **opened, struct error *err) {
    struct handle *handle = handle_of(segment);
    struct mapping *ours = NULL;
    struct mapping *mapping = segment->info.number ? join_readers(handle, &ours) : handle->mapping;
    if (!mapping) {
        ours = open_file(handle, err); /* with no lock held, since it may wait for the disk */
        if (!ours) return false;
        mapping = join_readers(handle, &ours);
        free_mapping(handle, ours);
    }
    *opened = &mapping->opened;
    return true;
}

static bool is_overfull(const struct segment_files *files) {
    return files->idle_count > MOST_OPEN_SEGMENTS ||
           files->idle_heap_bytes > MOST_CACHED_HEAP_BYTES;
}

void segment_close(struct segment *segment) {
    struct handle *handle = handle_of(segment);
    struct segment_files *files = handle->files;
    if (!segment->info.number) return;
    pthread_mutex_lock(&files->lock);
    if (--handle->readers == 0) join_idle_list(handle);
    for (struct handle *oldest = files->idle.newer; oldest->mapping && is_overfull(files);
         oldest = files->idle.newer) {
        leave_idle_list(oldest);
        free_mapping(oldest, oldest->mapping);
        oldest->mapping = NULL;
    }
    pthread_mutex_unlock(&files->lock);
}

bool segment_is_warm(struct segment *segment) {
    struct handle *handle = handle_of(segment);
    pthread_mutex_lock(&handle->files->lock);
    bool warm = handle->mapping != NULL;
    pthread_mutex_unlock(&handle->files->lock);
    return warm;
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
