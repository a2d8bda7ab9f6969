#include "ingest/clicks/spill.h"

#include "storage/base/fs/fs.h"
#include "storage/base/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { READ_BYTES = 64 << 10 };

/* Many records in order of bin, each after its u16 size. */
struct sheaf {
    uint64_t offset; /* in the file */
    uint32_t starts[MOST_BINS + 1];
};

struct loose_header {
    uint16_t bin, size;
};

static char *bind_sheaf(struct spill *spill, struct error *err) {
    struct sheaf sheaf = {.offset = spill->file_bytes};
    for (unsigned bin = 0; bin < MOST_BINS; bin++)
        sheaf.starts[bin + 1] = sheaf.starts[bin] + spill->loose_bytes[bin];
    if (!spill->last_sheaf)
        spill->last_sheaf = allocate_raw(spill->sheaf_bytes + 2 * LONGEST_BINNED, 1, err);
    if (!spill->last_sheaf || !list_push(&spill->sheaves, sheaf, err)) return NULL;
    for (size_t at = 0; at < spill->loose.size;) {
        struct loose_header header;
        memcpy(&header, spill->loose.data + at, sizeof header);
        const size_t size = sizeof header.size + header.size;
        memcpy(spill->last_sheaf + sheaf.starts[header.bin],
               spill->loose.data + at + sizeof header.bin, size);
        sheaf.starts[header.bin] += (uint32_t)size;
        at += sizeof header.bin + size;
    }
    spill->loose.size = 0;
    memset(spill->loose_bytes, 0, sizeof spill->loose_bytes);
    return spill->last_sheaf;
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

static bool write_sheaf(struct spill *spill, struct error *err) {
    const char *bytes = bind_sheaf(spill, err);
    if (!bytes || (!spill->file_bytes && !open_file(spill, err))) return false;
    const struct text sheaf = {bytes,
                               spill->sheaves.items[spill->sheaves.count - 1].starts[MOST_BINS]};
    const int failure = fs_system()->write(fs_system(), spill->file, spill->file_bytes, sheaf);
    spill->file_bytes += sheaf.size;
    return !failure || error_errno(err, failure, "write a temporary file in %s", spill->directory);
}

bool spill_add(struct spill *spill, unsigned bin, struct text record, struct error *err) {
    const struct loose_header header = {(uint16_t)bin, (uint16_t)record.size};
    if (!spill->loose.data) buffer_reserve(&spill->loose, spill->sheaf_bytes + 2 * LONGEST_BINNED);
    buffer_add(&spill->loose, &header, sizeof header);
    buffer_add_text(&spill->loose, record);
    spill->loose_bytes[bin] += (uint32_t)(sizeof header.size + record.size);
    return buffer_check(&spill->loose, err) &&
           (spill->loose.size < spill->sheaf_bytes || write_sheaf(spill, err));
}

bool spill_finish(struct spill *spill, struct error *err) {
    const bool ok = bind_sheaf(spill, err);
    buffer_free(&spill->loose);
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

bool spill_read(const struct spill *spill, unsigned bin, record_visit *visit, void *context,
                struct error *err) {
    const struct sheaf *sheaf = spill->sheaves.items;
    for (; sheaf < spill->sheaves.items + spill->sheaves.count - 1; sheaf++)
        if (!read_file(spill, sheaf->offset + sheaf->starts[bin],
                       sheaf->offset + sheaf->starts[bin + 1], visit, context, err))
            return false;
    struct text held = text_between(spill->last_sheaf + sheaf->starts[bin],
                                    spill->last_sheaf + sheaf->starts[bin + 1]);
    return visit_records(&held, visit, context, err);
}

void spill_free(struct spill *spill) {
    if (spill->file_bytes) close(spill->file);
    buffer_free(&spill->loose);
    free(spill->sheaves.items);
    free(spill->last_sheaf);
    *spill = (struct spill){0};
}
