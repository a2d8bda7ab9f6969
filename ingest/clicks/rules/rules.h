/* The fraud rules. A rule marks a click invalid, with a reason, and never drops it. Those that look
 * at one click alone are applied here. The rate rule and the verdicts need the other clicks, so the
 * rollup and the counter each apply them in their own way, after these. */
#pragma once

#include "ingest/clicks/click.h"
#include "ingest/clicks/rules/agents.h"
#include "ingest/clicks/rules/networks.h"

/* The config's `rules`. Each is 0 or NULL if it is off. The texts are borrowed. */
struct rule_settings {
    const char *version;
    uint64_t min_delay_ms, per_minute;
    const char *agents, *networks, *verdicts; /* paths */
    const char *dimension;
};

enum reason {
    REASON_SENDER,
    REASON_EXPIRED,
    REASON_TOO_FAST,
    REASON_BOT,
    REASON_DATA_CENTRE,
    REASON_RATE,
    REASONS
};

struct text reason_name(enum reason reason);
/* Any other name is a sender's own. */
enum reason reason_named(struct text name);

/* The settings with their files, as they were when it was loaded. It never changes. */
struct rules {
    atomic_uint references;
    struct rule_settings settings;
    int dimension;         /* that gets the reason, or -1 */
    struct agents *agents; /* NULL if that rule is off */
    struct networks networks;
};

/* Sets `dimension` as in struct rules. Fails with ERR_INVALID if the schema lacks it. */
bool rules_find_dimension(const struct rule_settings *settings, const struct schema *schema,
                          int *dimension, struct error *err);
/* Fails with ERR_INVALID. The caller releases *out. */
bool rules_load(const struct rule_settings *settings, const struct schema *schema,
                struct rules **out, struct error *err);
struct rules *rules_hold(struct rules *rules);
/* Accepts NULL. */
void rules_release(struct rules *rules);

/* What a recount records on its run: the version, a space, and a hash of the rules and their
 * files. `verdicts` is a hash of those. It is empty if no rule is set. */
struct rules_label {
    char text[256];
};
struct rules_label rules_label(const struct rules *rules, uint64_t verdicts);

/* Where a rule could not be applied. Starts as {0}. */
struct rule_doubts {
    uint64_t unreadable_shown, slow_matches;
    char slow_pattern[144];
};

void rule_doubts_add(struct rule_doubts *all, const struct rule_doubts *more);
bool warn_of_rule_doubts(const struct rule_doubts *doubts, struct warnings *warnings,
                         struct error *err);

/* Applies the rules on one thread. Starts as {0}. */
struct judge {
    struct rules *rules;
    struct agent_matcher *matcher;
};

/* Holds `rules`, in place of any that it had. A failure leaves it as it was. */
bool judge_use(struct judge *judge, struct rules *rules, struct error *err);
void judge_free(struct judge *judge);
/* The reason why the click is invalid, which lasts as long as the click; empty if it is valid. */
struct text judge_click(struct judge *judge, const struct click *click, struct rule_doubts *doubts);

/* A hash of who clicked, for the rate rule; 0 if that isn't known. */
uint64_t click_viewer(const struct click *click);
