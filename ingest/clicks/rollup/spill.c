#include "ingest/clicks/rollup/spill.h"

#include "storage/base/fs/fs.h"
#include "storage/base/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { READ_BYTES = 64 << 10 };

/* Many records in order of partition, each after its u16 size. */
struct block {
    uint64_t offset; /* in the file */
    uint32_t starts[MOST_PARTITIONS + 1];
};

struct unsorted_header {
    uint16_t partition, size;
};

static char *sort_block(struct spill *spill, struct error *err) {
    struct block block = {.offset = spill->file_bytes};
    for (unsigned partition = 0; partition < MOST_PARTITIONS; partition++)
        block.starts[partition + 1] = block.starts[partition] + spill->unsorted_bytes[partition];
    if (!spill->last_block)
        spill->last_block = allocate_raw(spill->block_bytes + 2 * LONGEST_SPILLED, 1, err);
    if (!spill->last_block || !list_push(&spill->blocks, block, err)) return NULL;
    for (size_t at = 0; at < spill->unsorted.size;) {
        struct unsorted_header header;
        memcpy(&header, spill->unsorted.data + at, sizeof header);
        const size_t size = sizeof header.size + header.size;
        memcpy(spill->last_block + block.starts[header.partition],
               spill->unsorted.data + at + sizeof header.partition, size);
        block.starts[header.partition] += (uint32_t)size;
        at += sizeof header.partition + size;
    }
    spill->unsorted.size = 0;
    memset(spill->unsorted_bytes, 0, sizeof spill->unsorted_bytes);
    return spill->last_block;
}

/* It has no name, so nothing is left behind however the program ends. */
static bool open_file(struct spill *spill, struct error *err) {
    struct path path = path_format("%s/clickroll-XXXXXX", spill->directory);
    spill->file = mkostemp(path.text, O_CLOEXEC);
    if (spill->file < 0)
        return error_errno(err, errno, "make a temporary file in %s", spill->directory);
    unlink(path.text);
    return true;
}

static bool write_block(struct spill *spill, struct error *err) {
    const char *bytes = sort_block(spill, err);
    if (!bytes || (!spill->file_bytes && !open_file(spill, err))) return false;
    const struct text block = {
        bytes, spill->blocks.items[spill->blocks.count - 1].starts[MOST_PARTITIONS]};
    const int failure = fs_system()->write(fs_system(), spill->file, spill->file_bytes, block);
    spill->file_bytes += block.size;
    return !failure || error_errno(err, failure, "write a temporary file in %s", spill->directory);
}

bool spill_add(struct spill *spill, unsigned partition, struct text record, struct error *err) {
    const struct unsorted_header header = {(uint16_t)partition, (uint16_t)record.size};
    if (!spill->unsorted.data)
        buffer_reserve(&spill->unsorted, spill->block_bytes + 2 * LONGEST_SPILLED);
    buffer_add(&spill->unsorted, &header, sizeof header);
    buffer_add_text(&spill->unsorted, record);
    spill->unsorted_bytes[partition] += (uint32_t)(sizeof header.size + record.size);
    return buffer_check(&spill->unsorted, err) &&
           (spill->unsorted.size < spill->block_bytes || write_block(spill, err));
}

bool spill_finish(struct spill *spill, struct error *err) {
    const bool ok = sort_block(spill, err);
    buffer_free(&spill->unsorted);
    return ok;
}

/* Takes the whole records off `bytes`. */
static bool visit_records(struct text *bytes, record_visit *visit, void *context,
                          struct error *err) {
    for (uint16_t size; bytes->size >= sizeof size;
         *bytes = text_after(*bytes, sizeof size + size)) {
        memcpy(&size, bytes->data, sizeof size);
        if (bytes->size < sizeof size + size) break;
        if (!visit(context, (struct text){bytes->data + sizeof size, size}, err)) return false;
    }
    return true;
}

static bool read_file(const struct spill *spill, uint64_t from, uint64_t to, record_visit *visit,
                      void *context, struct error *err) {
    char room[READ_BYTES];
    while (from < to) {
        const size_t wanted = min_u64(sizeof room, to - from);
        const ssize_t size = pread(spill->file, room, wanted, (off_t)from);
        if (size != (ssize_t)wanted)
            return error_errno(err, size < 0 ? errno : EIO, "read a temporary file in %s",
                               spill->directory);
        struct text rest = {room, wanted};
        if (!visit_records(&rest, visit, context, err)) return false;
        from += wanted - rest.size;
    }
    return true;
}

bool spill_read(const struct spill *spill, unsigned partition, record_visit *visit, void *context,
                struct error *err) {
    const struct block *block = spill->blocks.items;
    for (; block < spill->blocks.items + spill->blocks.count - 1; block++)
        if (!read_file(spill, block->offset + block->starts[partition],
                       block->offset + block->starts[partition + 1], visit, context, err))
            return false;
    struct text held = text_between(spill->last_block + block->starts[partition],
                                    spill->last_block + block->starts[partition + 1]);
    return visit_records(&held, visit, context, err);
}

void spill_free(struct spill *spill) {
    if (spill->file_bytes) close(spill->file);
    buffer_free(&spill->unsorted);
    free(spill->blocks.items);
    free(spill->last_block);
    *spill = (struct spill){0};
}
