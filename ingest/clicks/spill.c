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

static char *bind_sheaf(struct bins *bins, struct error *err) {
    struct sheaf sheaf = {.offset = bins->file_bytes};
    for (unsigned bin = 0; bin < MOST_BINS; bin++)
        sheaf.starts[bin + 1] = sheaf.starts[bin] + bins->loose_bytes[bin];
    if (!bins->last_sheaf)
        bins->last_sheaf = allocate_raw(bins->sheaf_bytes + 2 * LONGEST_BINNED, 1, err);
    if (!bins->last_sheaf || !list_push(&bins->sheaves, sheaf, err)) return NULL;
    for (size_t at = 0; at < bins->loose.size;) {
        struct loose_header header;
        memcpy(&header, bins->loose.data + at, sizeof header);
        const size_t size = sizeof header.size + header.size;
        memcpy(bins->last_sheaf + sheaf.starts[header.bin],
               bins->loose.data + at + sizeof header.bin, size);
        sheaf.starts[header.bin] += (uint32_t)size;
        at += sizeof header.bin + size;
    }
    bins->loose.size = 0;
    memset(bins->loose_bytes, 0, sizeof bins->loose_bytes);
    return bins->last_sheaf;
}

/* It has no name, so nothing is left behind however the program ends. */
static bool open_file(struct bins *bins, struct error *err) {
    struct path path = path_format("%s/clickroll-XXXXXX", bins->directory);
    bins->file = mkostemp(path.text, O_CLOEXEC);
    if (bins->file < 0)
        return error_errno(err, errno, "make a temporary file in %s", bins->directory);
    unlink(path.text);
    return true;
}

static bool spill(struct bins *bins, struct error *err) {
    const char *bytes = bind_sheaf(bins, err);
    if (!bytes || (!bins->file_bytes && !open_file(bins, err))) return false;
    const struct text sheaf = {bytes,
                               bins->sheaves.items[bins->sheaves.count - 1].starts[MOST_BINS]};
    const int failure = fs_system()->write(fs_system(), bins->file, bins->file_bytes, sheaf);
    bins->file_bytes += sheaf.size;
    return !failure || error_errno(err, failure, "write a temporary file in %s", bins->directory);
}

bool bins_add(struct bins *bins, unsigned bin, struct text record, struct error *err) {
    const struct loose_header header = {(uint16_t)bin, (uint16_t)record.size};
    if (!bins->loose.data) buffer_reserve(&bins->loose, bins->sheaf_bytes + 2 * LONGEST_BINNED);
    buffer_add(&bins->loose, &header, sizeof header);
    buffer_add_text(&bins->loose, record);
    bins->loose_bytes[bin] += (uint32_t)(sizeof header.size + record.size);
    return buffer_check(&bins->loose, err) &&
           (bins->loose.size < bins->sheaf_bytes || spill(bins, err));
}

bool bins_seal(struct bins *bins, struct error *err) {
    const bool ok = bind_sheaf(bins, err);
    buffer_free(&bins->loose);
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

static bool read_file(const struct bins *bins, uint64_t from, uint64_t to, record_visit *visit,
                      void *context, struct error *err) {
    char room[READ_BYTES];
    while (from < to) {
        const size_t wanted = min_u64(sizeof room, to - from);
        const ssize_t size = pread(bins->file, room, wanted, (off_t)from);
        if (size != (ssize_t)wanted)
            return error_errno(err, size < 0 ? errno : EIO, "read a temporary file in %s",
                               bins->directory);
        struct text rest = {room, wanted};
        if (!visit_records(&rest, visit, context, err)) return false;
        from += wanted - rest.size;
    }
    return true;
}

bool bins_read(const struct bins *bins, unsigned bin, record_visit *visit, void *context,
               struct error *err) {
    const struct sheaf *sheaf = bins->sheaves.items;
    for (; sheaf < bins->sheaves.items + bins->sheaves.count - 1; sheaf++)
        if (!read_file(bins, sheaf->offset + sheaf->starts[bin],
                       sheaf->offset + sheaf->starts[bin + 1], visit, context, err))
            return false;
    struct text held = text_between(bins->last_sheaf + sheaf->starts[bin],
                                    bins->last_sheaf + sheaf->starts[bin + 1]);
    return visit_records(&held, visit, context, err);
}

void bins_free(struct bins *bins) {
    if (bins->file_bytes) close(bins->file);
    buffer_free(&bins->loose);
    free(bins->sheaves.items);
    free(bins->last_sheaf);
    *bins = (struct bins){0};
}
