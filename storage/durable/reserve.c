#include "storage/durable/reserve.h"

#include "storage/base/numbers.h"

enum { RESERVE_BYTES = 256 << 10 };

static struct path path_of(const struct reserve *reserve) {
    return path_format("%s/reserve", reserve->directory);
}

static bool is_there(const struct reserve *reserve) {
    struct text bytes;
    if (reserve->fs->map(reserve->fs, path_of(reserve).text, &bytes)) return false;
    reserve->fs->unmap(reserve->fs, bytes);
    return bytes.size == RESERVE_BYTES;
}

/* It is noise, which no file system can compress. */
static bool write_noise(const struct reserve *reserve) {
    struct file file = {0};
    struct error ignored;
    bool ok = file_open(&file, reserve->fs, path_of(reserve).text, FS_CREATE, &ignored);
    for (uint64_t words[4096], offset = 0; ok && offset < RESERVE_BYTES; offset += sizeof words) {
        for (size_t i = 0; i < COUNT_OF(words); i++) words[i] = mix_bits(offset + i);
        ok = file_write(&file, offset, (struct text){(const char *)words, sizeof words}, &ignored);
    }
    (ok ? file_close : file_discard)(&file);
    return ok;
}

void reserve_lay(struct reserve *reserve) {
    pthread_mutex_lock(&reserve->lock);
    reserve->is_laid = reserve->is_laid || is_there(reserve) || write_noise(reserve);
    pthread_mutex_unlock(&reserve->lock);
}

bool reserve_give_up(struct reserve *reserve, const struct error *failure) {
    if (failure->code != ERR_DISK_FULL) return false;
    pthread_mutex_lock(&reserve->lock);
    reserve->fs->remove(reserve->fs, path_of(reserve).text);
    reserve->is_laid = false;
    pthread_mutex_unlock(&reserve->lock);
    return true;
}
