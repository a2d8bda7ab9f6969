/* A stretch of whole JSON Lines that is left in its file until it is sent. Its bytes are then read
 * straight into the connection's buffer, and its lines are counted only if a message needs a later
 * line's number. That spares the client a copy and two passes over every byte (bench: ingest). */
#pragma once

#include "ingest/parse/splitter.h"

/* `size` is 0 if there is none. */
struct file_stretch {
    int fd;
    uint64_t offset, size;
};

/* Takes the next part, of up to `most_bytes`, from under the splitter. It takes none unless the
 * input is a plain file of JSON Lines with more than that left. */
struct file_stretch file_stretch_take(struct input *input, struct splitter *splitter,
                                      size_t most_bytes);
/* Undoes that, and drops all that has been read since. */
void file_stretch_put_back(struct file_stretch stretch, struct input *input,
                           struct splitter *splitter);
/* Reads `size` bytes from `skipped` bytes into the stretch. */
bool file_stretch_read(struct file_stretch stretch, uint64_t skipped, char *room, size_t size,
                       struct error *err);

/* The lines of the stretches that have been stored, which the splitter never saw. Starts as {0}. */
struct unseen_lines {
    uint64_t counted;
    struct file_stretch uncounted;
};

bool unseen_lines_add(struct unseen_lines *lines, struct file_stretch stretch, struct error *err);
/* Brings `counted` up to date. */
bool unseen_lines_count(struct unseen_lines *lines, struct error *err);
