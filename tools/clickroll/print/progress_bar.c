#include "tools/clickroll/print/progress_bar.h"

#include "storage/base/numbers.h"
#include "storage/base/time/clock.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_DRAWN_MS = 500, REDRAWN_MS = 200, BAR_WIDTH = 24 };

static struct {
    pthread_mutex_t lock;
    pthread_cond_t stopped;
    pthread_t thread;
    bool is_running, is_drawn;
    struct progress progress;
} bar = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .is_running = false};

static void erase(void) {
    if (bar.is_drawn) fputs("\r\033[K", stderr);
    bar.is_drawn = false;
}

static void draw(const char *stage, int64_t elapsed_ms) {
    const uint64_t total = bar.progress.total, done = bar.progress.done;
    const double rate = 1000 * (double)done / (double)max_i64(elapsed_ms, 1);
    char filling[BAR_WIDTH + 1] = "";
    fprintf(stderr, "\r%s", stage);
    if (done <= total && total) {
        memset(filling, '#', BAR_WIDTH * done / total);
        fprintf(stderr, " [%-*s] %3d%%", BAR_WIDTH, filling, (int)(100 * done / total));
    }
    if (bar.progress.counts_bytes)
        fprintf(stderr, "  %.0f MB at %.1f MB/s", (double)done / 1e6, rate / 1e6);
    if (done && done < total) {
        const long left = (long)((double)(total - done) / rate) + 1;
        fprintf(stderr, "  %ld:%02ld left", left / 60, left % 60);
    }
    fputs("\033[K", stderr);
    bar.is_drawn = true;
}

static void *keep_drawing(void *unused) {
    const char *stage = NULL;
    int64_t looked_ms = clock_steady_ms(), stage_began_ms = looked_ms;
    pthread_mutex_lock(&bar.lock);
    for (int64_t due_ms = looked_ms + FIRST_DRAWN_MS; bar.is_running;) {
        if (clock_wait_until(&bar.stopped, &bar.lock, due_ms)) continue;
        if (stage != bar.progress.stage) stage_began_ms = looked_ms;
        stage = bar.progress.stage;
        looked_ms = clock_steady_ms();
        due_ms = looked_ms + REDRAWN_MS;
        if (stage) draw(stage, looked_ms - stage_began_ms);
    }
    erase();
    pthread_mutex_unlock(&bar.lock);
    return unused;
}

struct progress *progress_bar_start(void) {
    if (!isatty(STDERR_FILENO)) return NULL;
    pthread_mutex_lock(&bar.lock);
    bar.progress.stage = NULL;
    bar.is_running = pthread_create(&bar.thread, NULL, keep_drawing, NULL) == 0;
    pthread_mutex_unlock(&bar.lock);
    return &bar.progress;
}

void progress_bar_stop(void) {
    if (!bar.is_running) return;
    pthread_mutex_lock(&bar.lock);
    bar.is_running = false;
    pthread_cond_signal(&bar.stopped);
    pthread_mutex_unlock(&bar.lock);
    pthread_join(bar.thread, NULL);
}

void progress_bar_print(FILE *to, const char *line) {
    pthread_mutex_lock(&bar.lock);
    erase();
    fprintf(to, "%s\n", line);
    fflush(to);
    pthread_mutex_unlock(&bar.lock);
}
