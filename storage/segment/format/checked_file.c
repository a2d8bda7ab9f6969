#include "storage/segment/format/checked_file.h"

#include "storage/base/checksum.h"
#include "storage/base/numbers.h"

enum { SPILL_BYTES = 1 << 20, TRAILER_BYTES = 16 };

static struct text page_of(struct text content, size_t page) {
    struct text rest = text_after(content, page * SEALED_PAGE_BYTES);
    return (struct text){rest.data, min_u64(rest.size, SEALED_PAGE_BYTES)};
}

static void sum_pages(struct sealer *sealer, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct text page = page_of(buffer_text(&sealer->pending), i);
        buffer_add_u64(&sealer->checksums, checksum(page, sealer->written / SEALED_PAGE_BYTES + i));
    }
}

static bool write_pending(struct sealer *sealer, size_t size, struct error *err) {
    if (!file_write(&sealer->file, sealer->written, (struct text){sealer->pending.data, size}, err))
        return false;
    buffer_consume(&sealer->pending, size);
    sealer->written += size;
    return true;
}

bool sealer_spill(struct sealer *sealer, struct error *err) {
    if (!buffer_check(&sealer->pending, err)) return false;
    if (!sealer->file.fs || sealer->pending.size < SPILL_BYTES) return true;
    size_t pages = sealer->pending.size / SEALED_PAGE_BYTES;
    sum_pages(sealer, pages);
    return write_pending(sealer, pages * SEALED_PAGE_BYTES, err);
}

bool sealer_finish(struct sealer *sealer, uint32_t summary_offset, uint64_t *seal,
                   struct error *err) {
    if (sealer->written + sealer->pending.size > INT32_MAX)
        return error_set(err, ERR_TOO_LARGE, "a segment would pass 2 GiB");
    sum_pages(sealer, divide_up(sealer->pending.size, SEALED_PAGE_BYTES));
    buffer_add_u32(&sealer->checksums, sealer_offset(sealer));
    buffer_add_u32(&sealer->checksums, summary_offset);
    *seal = checksum(buffer_text(&sealer->checksums), 0);
    buffer_add_text(&sealer->pending, buffer_text(&sealer->checksums));
    buffer_add_u64(&sealer->pending, *seal);
    if (!buffer_check(&sealer->checksums, err) || !buffer_check(&sealer->pending, err))
        return false;
    return !sealer->file.fs ||
           (write_pending(sealer, sealer->pending.size, err) && file_sync(&sealer->file, err));
}

void sealer_free(struct sealer *sealer) {
    buffer_free(&sealer->pending);
    buffer_free(&sealer->checksums);
    file_discard(&sealer->file);
}

bool sealed_open(struct sealed *sealed, const char *name, struct text bytes, uint64_t seal,
                 struct text *summary, struct error *err) {
    *sealed = (struct sealed){.name = name};
    if (bytes.size < TRAILER_BYTES) return sealed_damaged(sealed, "it is cut short", err);
    const char *trailer = bytes.data + bytes.size - TRAILER_BYTES;
    const size_t size = load_u32(trailer), pages = divide_up(size, SEALED_PAGE_BYTES);
    if (size + 8 * pages + TRAILER_BYTES != bytes.size || load_u64(trailer + 8) != seal ||
        checksum(text_between(bytes.data + size, trailer + 8), 0) != seal)
        return sealed_damaged(sealed, "its end fails its checksum", err);
    sealed->content = (struct text){bytes.data, size};
    sealed->checksums = bytes.data + size;
    sealed->verified = allocate(pages, sizeof *sealed->verified, err);
    return sealed->verified && sealed_read(sealed, load_u32(trailer + 4), size, summary, err);
}

void sealed_close(struct sealed *sealed) { free(sealed->verified); }

static bool verify(const struct sealed *sealed, size_t page, struct error *err) {
    const bool sound =
        checksum(page_of(sealed->content, page), page) == load_u64(sealed->checksums + 8 * page);
    atomic_store_explicit(&sealed->verified[page], sound, memory_order_relaxed);
    return sound ||
           error_set(err, ERR_CORRUPT, "%s is damaged: the page at byte %zu fails its checksum",
                     sealed->name, page * SEALED_PAGE_BYTES);
}

bool sealed_verify(const struct sealed *sealed, struct error *err) {
    for (size_t page = 0; page * SEALED_PAGE_BYTES < sealed->content.size; page++)
        if (!verify(sealed, page, err)) return false;
    return true;
}

bool sealed_read(const struct sealed *sealed, uint64_t begin, uint64_t end, struct text *out,
                 struct error *err) {
    if (begin > end || end > sealed->content.size) return sealed_damaged(sealed, "bad offset", err);
    for (size_t page = begin / SEALED_PAGE_BYTES; page * SEALED_PAGE_BYTES < end; page++)
        if (!atomic_load_explicit(&sealed->verified[page], memory_order_relaxed) &&
            !verify(sealed, page, err))
            return false;
    *out = (struct text){sealed->content.data + begin, end - begin};
    return true;
}
