#include "storage/base/buffer.h"
#include "storage/base/numbers.h"
#include "storage/kernels/kernels.h"
#include "tests/fuzz/fuzz.h"

static fuzz_target *target;

void write_seed(struct seeding *seeding, struct text head, struct text rest) {
    struct buffer seed = {0};
    buffer_add_text(&seed, head);
    buffer_add_text(&seed, rest);
    require(fs_write_file(fs_system(),
                          path_format("%s/seed-%u", seeding->corpus, seeding->count++).text,
                          buffer_text(&seed), &(struct error){0}));
    buffer_free(&seed);
}

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    static const struct {
        const char *name;
        fuzz_target *run;
    } targets[] = {{"rows", fuzz_rows},
                   {"settings", fuzz_settings},
                   {"csv", fuzz_csv},
                   {"times", fuzz_times},
                   {"queries", fuzz_queries},
                   {"tokens", fuzz_tokens},
                   {"zones", fuzz_zones},
                   {"segments", fuzz_segments},
                   {"journals", fuzz_journals},
                   {"requests", fuzz_requests},
                   {"clicks", fuzz_clicks},
                   {"links", fuzz_links},
                   {"forwarding", fuzz_forwarding},
                   {"click_records", fuzz_click_records},
                   {"shortening", fuzz_shortening},
                   {"rules", fuzz_rules}};
    const char *name = getenv("TARGET"), *corpus = getenv("CORPUS"), *fixture = getenv("FIXTURE");
    for (size_t i = 0; name && i < COUNT_OF(targets); i++)
        if (strcmp(name, targets[i].name) == 0) target = targets[i].run;
    require(target && corpus && fixture && kernels_choose(NULL, &(struct error){0}));
    if (target == fuzz_rows) seed_rows(corpus);
    if (target == fuzz_settings) seed_settings(corpus);
    if (target == fuzz_queries) seed_queries(corpus);
    if (target == fuzz_segments) seed_segments(fixture, corpus);
    if (target == fuzz_journals) seed_journals(fixture, corpus);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    target((struct text){size ? (const char *)data : "", size});
    return 0;
}
