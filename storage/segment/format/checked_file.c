#include "storage/segment/format/checked_file.h"

#include "storage/base/checksum.h"
#include "storage/base/fs/mapping_guard.h"
#include "storage/base/numbers.h"
#include "storage/base/threads/blocking.h"
#include "storage/base/time/clock.h"
#include "storage/kernels/kernels.h"

enum { SPILL_BYTES = 1 << 20, TRAILER_BYTES = 16 };
/* A page that was in RAM is taken to stay there this long, which spares most reads a system call.
 */
enum { RESIDENT_SECONDS = 3 };

static struct text page_of(struct text content, size_t page) {
    struct text rest = text_after(content, page * CHECKED_PAGE_BYTES);
    return (struct text){rest.data, min_u64(rest.size, CHECKED_PAGE_BYTES)};
}

static void sum_pages(struct checked_writer *output, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct text page = page_of(buffer_text(&output->pending), i);
        buffer_add_u64(&output->checksums,
                       checksum(page, output->written / CHECKED_PAGE_BYTES + i));
    }
}

static bool write_pending(struct checked_writer *output, size_t size, struct error *err) {
    if (!file_write(&output->file, output->written, (struct text){output->pending.data, size}, err))
        return false;
    buffer_consume(&output->pending, size);
    output->written += size;
    return true;
}

bool checked_writer_spill(struct checked_writer *output, struct error *err) {
    if (!buffer_check(&output->pending, err)) return false;
    if (!output->file.fs || output->pending.size < SPILL_BYTES) return true;
    size_t pages = output->pending.size / CHECKED_PAGE_BYTES;
    sum_pages(output, pages);
    return write_pending(output, pages * CHECKED_PAGE_BYTES, err);
}

bool checked_writer_finish(struct checked_writer *output, uint32_t summary_offset,
                           uint64_t *file_checksum, struct error *err) {
    if (output->written + output->pending.size > INT32_MAX)
        return error_set(err, ERR_TOO_LARGE, "a segment would pass 2 GiB");
    sum_pages(output, divide_up(output->pending.size, CHECKED_PAGE_BYTES));
    buffer_add_u32(&output->checksums, checked_writer_offset(output));
    buffer_add_u32(&output->checksums, summary_offset);
    *file_checksum = checksum(buffer_text(&output->checksums), 0);
    buffer_add_text(&output->pending, buffer_text(&output->checksums));
    buffer_add_u64(&output->pending, *file_checksum);
    if (!buffer_check(&output->checksums, err) || !buffer_check(&output->pending, err))
        return false;
    return !output->file.fs ||
           (write_pending(output, output->pending.size, err) && file_sync(&output->file, err));
}

void checked_writer_free(struct checked_writer *output) {
    buffer_free(&output->pending);
    buffer_free(&output->checksums);
    file_discard(&output->file);
}

struct mapped_file {
    struct mapping_guard guard;
    /* By clock_coarse_seconds: for the file's last word, and for each page. */
    _Atomic uint32_t end_resident_until, resident_until[];
};

static bool unreadable(const struct checked_file *file, struct error *err) {
    return error_set(err, ERR_CORRUPT,
                     "%s can't be read: the disk has failed, or the file was cut short",
                     file->name);
}

static bool guard_mapping(struct checked_file *file, struct text bytes, struct error *err) {
    const size_t size =
        sizeof *file->mapped + divide_up(bytes.size, CHECKED_PAGE_BYTES) * sizeof(uint32_t);
    file->mapped = allocate(1, size, err);
    if (!file->mapped) return false;
    mapping_guard_start(&file->mapped->guard, bytes);
    file->heap_bytes += size;
    return true;
}

static const char *copy_to_heap(struct checked_file *file, struct text bytes, struct error *err) {
    char *copy = allocate_raw(bytes.size, 1, err);
    file->heap_bytes += bytes.size;
    return copy ? memcpy(copy, bytes.data, bytes.size) : NULL;
}

static bool read_ending(struct checked_file *file, struct text bytes, struct error *err) {
    const char *trailer = bytes.data + bytes.size - TRAILER_BYTES;
    const size_t size = load_u32(trailer), pages = divide_up(size, CHECKED_PAGE_BYTES);
    if (size + 8 * pages + TRAILER_BYTES != bytes.size ||
        load_u64(trailer + 8) != file->file_checksum ||
        checksum(text_between(bytes.data + size, trailer + 8), 0) != file->file_checksum)
        return checked_file_damaged(file, "its end fails its checksum", err);
    file->content = (struct text){.data = bytes.data, .size = size};
    file->checksums = copy_to_heap(file, text_between(bytes.data + size, trailer), err);
    file->verified = allocate(pages + 1, sizeof *file->verified, err);
    if (file->verified) file->has_bad_page = &file->verified[pages];
    file->heap_bytes += pages * sizeof *file->verified;
    struct text summary;
    if (!file->checksums || !file->verified ||
        !checked_file_read(file, load_u32(trailer + 4), size, &summary, err))
        return false;
    file->summary = (struct text){.data = copy_to_heap(file, summary, err), .size = summary.size};
    return file->summary.data && checked_file_confirm(file, err);
}

bool checked_file_open(struct checked_file *file, const struct checked_file_options *options,
                       struct error *err) {
    *file = (struct checked_file){.name = options->name, .file_checksum = options->file_checksum};
    if (options->bytes.size < TRAILER_BYTES)
        return checked_file_damaged(file, "it is cut short", err);
    if (options->is_mapped && !guard_mapping(file, options->bytes, err)) return false;
    if (read_ending(file, options->bytes, err)) return true;
    return checked_file_has_failed(file) ? unreadable(file, err) : false;
}

void checked_file_close(struct checked_file *file) {
    if (file->mapped) mapping_guard_stop(&file->mapped->guard);
    free(file->mapped);
    free(file->verified);
    free((char *)file->checksums);
    free((char *)file->summary.data);
}

bool checked_file_has_failed(const struct checked_file *file) {
    return file->mapped && file->mapped->guard.failed;
}

static bool may_not_fault(const struct checked_file *file) {
    return thread_must_not_block && file->mapped;
}

static bool require_resident(const struct checked_file *file, size_t begin, size_t size,
                             _Atomic uint32_t *resident_until, struct error *err) {
    const uint32_t now = clock_coarse_seconds();
    if (now < atomic_load_explicit(resident_until, memory_order_relaxed)) return true;
    const struct text rest = text_after(file->mapped->guard.bytes, begin);
    if (!memory_is_resident(rest.data, min_u64(size, rest.size)))
        return error_set(err, ERR_WOULD_BLOCK, "%s is not in memory", file->name);
    atomic_store_explicit(resident_until, now + RESIDENT_SECONDS, memory_order_relaxed);
    return true;
}

/* With the first bytes of the next page, which a kernel may read too. */
static bool require_page_resident(const struct checked_file *file, size_t page, struct error *err) {
    return !may_not_fault(file) ||
           require_resident(file, page * CHECKED_PAGE_BYTES, CHECKED_PAGE_BYTES + PACKED_OVERREAD,
                            &file->mapped->resident_until[page], err);
}

/* ThreadSanitizer refuses fences between threads, and has nothing to learn from this one. */
static void keep_reads_in_order(void) {
#ifdef __SANITIZE_THREAD__
    atomic_signal_fence(memory_order_acquire);
#else
    atomic_thread_fence(memory_order_acquire);
#endif
}

/* When a file is cut in the middle of a memory page, the rest of that page reads as zeros and
 * raises no signal. Reading the file's last bytes shows any cut: they fault, or they are zeros. */
bool checked_file_confirm(const struct checked_file *file, struct error *err) {
    if (!file->mapped) return true;
    struct mapping_guard *guard = &file->mapped->guard;
    const size_t last_word = guard->bytes.size - 8;
    if (may_not_fault(file) &&
        !require_resident(file, last_word, 8, &file->mapped->end_resident_until, err))
        return guard->failed ? unreadable(file, err) : false;
    keep_reads_in_order();
    if (load_u64(guard->bytes.data + last_word) != file->file_checksum) guard->failed = true;
    return !guard->failed || unreadable(file, err);
}

static bool verify(const struct checked_file *file, size_t page, struct error *err) {
    const bool sound =
        checksum(page_of(file->content, page), page) == load_u64(file->checksums + 8 * page);
    atomic_store_explicit(&file->verified[page], sound, memory_order_relaxed);
    if (!sound) *file->has_bad_page = true;
    return sound ||
           error_set(err, ERR_CORRUPT, "%s is damaged: the page at byte %zu fails its checksum",
                     file->name, page * CHECKED_PAGE_BYTES);
}

bool checked_file_verify(const struct checked_file *file, struct error *err) {
    for (size_t page = 0; page * CHECKED_PAGE_BYTES < file->content.size; page++)
        if (!require_page_resident(file, page, err) || !verify(file, page, err)) return false;
    return true;
}

bool checked_file_read(const struct checked_file *file, uint64_t begin, uint64_t end,
                       struct text *out, struct error *err) {
    if (begin > end || end > file->content.size)
        return checked_file_damaged(file, "bad offset", err);
    for (size_t page = begin / CHECKED_PAGE_BYTES; page * CHECKED_PAGE_BYTES < end; page++) {
        if (!require_page_resident(file, page, err)) return false;
        if (!atomic_load_explicit(&file->verified[page], memory_order_relaxed) &&
            !verify(file, page, err))
            return false;
    }
    *out = (struct text){file->content.data + begin, end - begin};
    return true;
}
