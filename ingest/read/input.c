#include "ingest/read/input.h"

#include "storage/base/numbers.h"
#include "storage/base/time/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_BYTES = 1 << 20, PATIENCE_MS = 1000 };

const char *input_name(const char *path) {
    return strcmp(path, "-") == 0 ? "(standard input)" : path;
}

uint64_t input_total_bytes(char **paths) {
    uint64_t total = 0;
    for (struct stat file; *paths; paths++) {
        if ((strcmp(*paths, "-") == 0 ? fstat(STDIN_FILENO, &file) : stat(*paths, &file)) ||
            !S_ISREG(file.st_mode))
            return 0;
        total += (uint64_t)file.st_size;
    }
    return total;
}

bool input_open(struct input *input, const char *path, struct progress *progress,
                struct error *err) {
    *input = (struct input){.progress = progress,
                            .fd = strcmp(path, "-") == 0 ? STDIN_FILENO
                                                         : open(path, O_RDONLY | O_CLOEXEC)};
    if (input->fd < 0) return error_errno(err, errno, "open");
    fcntl(input->fd, F_SETPIPE_SZ, READ_BYTES); /* if it is a pipe, its writer can then run ahead */
    return true;
}

void input_close(struct input *input) {
    if (input->fd > STDIN_FILENO) close(input->fd);
    decoder_free(&input->decoder);
}

static bool read_once(struct input *input, struct buffer *out, struct error *err) {
    char *room = buffer_reserve(out, READ_BYTES);
    if (!room) return error_nomem(err);
    const ssize_t size = read(input->fd, room, READ_BYTES);
    if (size < 0) return errno == EINTR || errno == EAGAIN || error_errno(err, errno, "read");
    out->size += (size_t)size;
    input->ended = size == 0;
    progress_add(input->progress, (uint64_t)size);
    return true;
}

bool input_read(struct input *input, struct buffer *out, size_t enough, enum cut *why,
                struct error *err) {
    const int64_t deadline_ms = clock_steady_ms() + PATIENCE_MS;
    while (decoder_run(&input->decoder, input->ended, out, enough, err)) {
        *why = out->size >= enough ? CUT_FULL : input->ended ? CUT_AT_END : CUT_PAUSED;
        if (*why != CUT_PAUSED) return true;
        struct pollfd waiting = {.fd = input->fd, .events = POLLIN};
        if (poll(&waiting, 1, (int)max_i64(deadline_ms - clock_steady_ms(), 0)) == 0) return true;
        if (!read_once(input, decoder_is_idle(&input->decoder) ? out : &input->decoder.raw, err))
            return false;
    }
    return false;
}
