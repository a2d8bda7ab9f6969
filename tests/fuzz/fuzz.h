/* What the libFuzzer targets share. They are one program, and $TARGET chooses among them. */
#pragma once

#include "storage/base/fs/fs.h"
#include "storage/base/text/text.h"

#include <stdlib.h>

typedef void fuzz_target(struct text input);

fuzz_target fuzz_rows, fuzz_settings, fuzz_csv, fuzz_times, fuzz_queries, fuzz_tokens, fuzz_zones;
fuzz_target fuzz_requests, fuzz_forwarding;
fuzz_target fuzz_clicks, fuzz_links, fuzz_click_records, fuzz_shortening, fuzz_rules;
fuzz_target fuzz_segments, fuzz_journals;

/* These write a target's first inputs, some of them from a data directory. */
void seed_rows(const char *corpus);
void seed_settings(const char *corpus);
void seed_queries(const char *corpus);
void seed_segments(const char *directory, const char *corpus);
void seed_journals(const char *directory, const char *corpus);

struct seeding {
    struct fs *fs; /* that has `directory` */
    const char *directory, *corpus;
    uint8_t choice;
    unsigned count;
};

void write_seed(struct seeding *seeding, struct text head, struct text rest);

static inline void require(bool ok) {
    if (!ok) abort();
}

/* The first byte, as a choice; 0 if there is none. */
static inline uint8_t take_choice(struct text *input) {
    const uint8_t choice = input->size ? (uint8_t)input->data[0] : 0;
    *input = text_after(*input, input->size > 0);
    return choice;
}
