#include "tests/faults/world_ids.h"

#include <stdio.h>

const char *const account_names[1 + ACCOUNTS] = {"", "zinc-works", "8051736249", "jam&quiche"};
const char *const ad_names[ADS] = {"3917402865", "vexing-fog", "plumb_hawk", "6284095173"};

const char *campaign_name(unsigned account, unsigned campaign) {
    static const char *const shared[OWN_CAMPAIGN] = {"7402958136", "waltz-nymph"};
    static const char *const own[ACCOUNTS] = {"glib-jocks", "5930284716", "quartz_dwarf"};
    return campaign == OWN_CAMPAIGN ? own[account - 1] : shared[campaign];
}

struct id id_named(const char *name) {
    static struct arena texts;
    static struct {
        const char *name;
        struct id id;
    } known[1 + ACCOUNTS + ADS + OWN_CAMPAIGN + ACCOUNTS];
    size_t i = 0;
    struct error err;
    while (known[i].name && known[i].name != name) i++;
    if (!known[i].name && *name)
        need(id_from_text(text_of(name), &texts, &known[i].id, &err), &err);
    known[i].name = name;
    return known[i].id;
}

void give_up(const struct error *err) {
    fprintf(stderr, "%s\n", err->message);
    abort();
}
