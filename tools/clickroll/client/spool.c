#include "tools/clickroll/client/spool.h"

#include "storage/base/fs/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { MEMORY_BYTES = 8 << 20 };

static const char *directory(void) {
    const char *given = getenv("TMPDIR");
    return given && *given ? given : "/tmp";
}

static bool file_failed(int number, struct error *err) {
    return error_errno(err, number, "hold the output in %s (TMPDIR can name another place)",
                       directory());
}

static bool open_file(struct spool *spool, struct error *err) {
    struct path path = path_format("%s/clickroll-XXXXXX", directory());
    const int handle = mkostemp(path.text, O_CLOEXEC);
    if (handle < 0) return file_failed(errno, err);
    unlink(path.text);
    spool->file = fdopen(handle, "w+");
    if (!spool->file) close(handle);
    return spool->file || error_nomem(err);
}

static bool spill(struct spool *spool, struct error *err) {
    if (!spool->file && !open_file(spool, err)) return false;
    if (fwrite(spool->newest.data, 1, spool->newest.size, spool->file) != spool->newest.size ||
        fflush(spool->file) != 0)
        return file_failed(errno, err);
    spool->newest.size = 0;
    return true;
}

bool spool_add(struct spool *spool, struct text text, struct error *err) {
    if (spool->newest.size >= MEMORY_BYTES && !spill(spool, err)) return false;
    buffer_add_text(&spool->newest, text);
    return buffer_check(&spool->newest, err);
}

static bool print_file(FILE *file, struct error *err) {
    if (fseek(file, 0, SEEK_SET) != 0) return file_failed(errno, err);
    char chunk[64 << 10];
    while (!feof(file)) {
        const size_t size = fread(chunk, 1, sizeof chunk, file);
        if (ferror(file)) return file_failed(errno, err);
        fwrite(chunk, 1, size, stdout);
    }
    return true;
}

/* main reports a failure to write standard output. */
bool spool_print(struct spool *spool, struct error *err) {
    if (spool->file && !print_file(spool->file, err)) return false;
    fwrite(buffer_text(&spool->newest).data, 1, spool->newest.size, stdout);
    return true;
}

void spool_free(struct spool *spool) {
    if (spool->file) fclose(spool->file);
    buffer_free(&spool->newest);
}
