#include "tools/clickroll/client/upload/file_stretch.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WINDOW_BYTES = 16 << 10 };
/* A server rounds the memory for a body and its own header up to a power of two. */
enum { SPARE_BYTES = 256 };

bool file_stretch_read(struct file_stretch stretch, uint64_t skipped, char *room, size_t size,
                       struct error *err) {
    for (size_t done = 0; done < size;) {
        const ssize_t got =
            pread(stretch.fd, room + done, size - done, (off_t)(stretch.offset + skipped + done));
        if (got == 0) return error_set(err, ERR_IO, "the file became shorter while it was read");
        if (got < 0 && errno != EINTR) return error_errno(err, errno, "read");
        done += (size_t)max_i64(got, 0);
    }
    return true;
}

/* Shortens the stretch to the end of the last line that ends an object and is followed by another.
 * False if none is near its end, or if it doesn't start with an object. */
static bool trim_to_rows(struct file_stretch *stretch) {
    char window[WINDOW_BYTES];
    struct error ignored;
    if (!file_stretch_read(*stretch, 0, window, 1, &ignored) || window[0] != '{' ||
        !file_stretch_read(*stretch, stretch->size - WINDOW_BYTES, window, WINDOW_BYTES, &ignored))
        return false;
    for (const char *at = window + WINDOW_BYTES - 1; at > window + 2; at--) {
        if (*at != '{' || at[-1] != '\n' || (at[-2] != '}' && (at[-2] != '\r' || at[-3] != '}')))
            continue;
        stretch->size -= (uint64_t)(window + WINDOW_BYTES - at);
        return true;
    }
    return false;
}

static void move_to(struct input *input, struct splitter *splitter, uint64_t offset) {
    const off_t before = lseek(input->fd, 0, SEEK_CUR);
    progress_add(input->progress, (uint64_t)(lseek(input->fd, (off_t)offset, SEEK_SET) - before));
    input->ended = false;
    splitter->pending.size = 0;
}

struct file_stretch file_stretch_take(struct input *input, struct splitter *splitter,
                                      size_t most_bytes) {
    const struct file_stretch none = {0};
    struct stat file;
    if (splitter->format != BODY_JSON_LINES || splitter->in_skipped_line ||
        most_bytes < WINDOW_BYTES + SPARE_BYTES || !decoder_is_idle(&input->decoder) ||
        input->decoder.raw.size || fstat(input->fd, &file) != 0 || !S_ISREG(file.st_mode))
        return none;
    const off_t offset = lseek(input->fd, 0, SEEK_CUR) - (off_t)splitter->pending.size;
    struct file_stretch stretch = {
        .fd = input->fd, .offset = (uint64_t)offset, .size = most_bytes - SPARE_BYTES};
    if (offset < 0 || file.st_size - offset <= (off_t)most_bytes || !trim_to_rows(&stretch))
        return none;
    move_to(input, splitter, stretch.offset + stretch.size);
    return stretch;
}

void file_stretch_put_back(struct file_stretch stretch, struct input *input,
                           struct splitter *splitter) {
    move_to(input, splitter, stretch.offset);
}

bool unseen_lines_add(struct unseen_lines *lines, struct file_stretch stretch, struct error *err) {
    struct file_stretch *uncounted = &lines->uncounted;
    if (!stretch.size) return true;
    if (uncounted->offset + uncounted->size != stretch.offset && !unseen_lines_count(lines, err))
        return false;
    if (uncounted->size)
        uncounted->size += stretch.size;
    else
        *uncounted = stretch;
    return true;
}

bool unseen_lines_count(struct unseen_lines *lines, struct error *err) {
    char window[4 * WINDOW_BYTES];
    for (struct file_stretch *rest = &lines->uncounted; rest->size;) {
        size_t size = min_u64(rest->size, sizeof window);
        if (!file_stretch_read(*rest, 0, window, size, err)) return false;
        size -= size > 1 && window[size - 1] == '\r'; /* an LF may follow it */
        lines->counted += count_lines((struct text){window, size});
        rest->offset += size;
        rest->size -= size;
    }
    return true;
}
