#include "ingest/clicks/rules/rules.h"

#include "storage/base/checksum.h"

#include <inttypes.h>
#include <stdio.h>

struct text reason_name(enum reason reason) {
    static const char *const names[REASONS] = {"sender", "expired",     "too_fast",
                                               "bot",    "data_centre", "rate"};
    return text_of(names[reason]);
}

enum reason reason_named(struct text name) {
    for (enum reason reason = 0; reason < REASONS; reason++)
        if (text_equal(name, reason_name(reason))) return reason;
    return REASON_SENDER;
}

bool rules_find_dimension(const struct rule_settings *settings, const struct schema *schema,
                          int *dimension, struct error *err) {
    *dimension = settings->dimension
                     ? column_defs_find(&schema->dimensions, text_of(settings->dimension))
                     : -1;
    return !settings->dimension || *dimension >= 0 ||
           error_set(err, ERR_INVALID, "rules.dimension: \"%s\" is not one of the dimensions",
                     settings->dimension);
}

static bool load(struct rules *rules, const struct schema *schema, struct error *err) {
    const struct rule_settings *settings = &rules->settings;
    if (!rules_find_dimension(settings, schema, &rules->dimension, err)) return false;
    if (settings->agents && !agents_load(settings->agents, &rules->agents, err))
        return error_wrap(err, "rules.agents");
    return !settings->networks || networks_load(&rules->networks, settings->networks, err) ||
           error_wrap(err, "rules.networks");
}

bool rules_load(const struct rule_settings *settings, const struct schema *schema,
                struct rules **out, struct error *err) {
    struct rules *rules = allocate(1, sizeof *rules, err);
    if (!rules) return false;
    *rules = (struct rules){.references = 1, .settings = *settings};
    if (!load(rules, schema, err)) {
        rules_release(rules);
        return false;
    }
    *out = rules;
    return true;
}

struct rules *rules_hold(struct rules *rules) {
    rules->references++;
    return rules;
}

void rules_release(struct rules *rules) {
    if (!rules || --rules->references) return;
    agents_free(rules->agents);
    networks_free(&rules->networks);
    free(rules);
}

struct rules_label rules_label(const struct rules *rules, uint64_t verdicts) {
    const struct rule_settings *settings = &rules->settings;
    struct rules_label label = {""};
    if (!settings->version && !settings->min_delay_ms && !settings->per_minute &&
        !settings->agents && !settings->networks && !settings->verdicts)
        return label;
    const uint64_t parts[] = {settings->min_delay_ms, settings->per_minute,
                              rules->agents ? agents_hash(rules->agents) : 0, rules->networks.hash,
                              verdicts};
    snprintf(label.text, sizeof label.text, "%s%s%08" PRIx64,
             settings->version ? settings->version : "", settings->version ? " " : "",
             checksum((struct text){(const char *)parts, sizeof parts}, 0) >> 32);
    return label;
}

void rule_doubts_add(struct rule_doubts *all, const struct rule_doubts *more) {
    if (more->slow_matches) memcpy(all->slow_pattern, more->slow_pattern, sizeof all->slow_pattern);
    all->unreadable_shown += more->unreadable_shown;
    all->slow_matches += more->slow_matches;
}

bool warn_of_rule_doubts(const struct rule_doubts *doubts, struct warnings *warnings,
                         struct error *err) {
    return (!doubts->unreadable_shown ||
            warnings_add(
                warnings, WARN_UNREADABLE_SHOWN, err,
                "rules.min_delay_ms was not applied to the clicks whose shown is not a time (%" PRIu64
                "); send it as time is sent",
                doubts->unreadable_shown)) &&
           (!doubts->slow_matches ||
            warnings_add(
                warnings, WARN_SLOW_PATTERN, err,
                "the pattern %s in rules.agents backtracks too much, so it was taken not to match some clicks (%" PRIu64
                "); simplify it",
                doubts->slow_pattern, doubts->slow_matches));
}

bool judge_use(struct judge *judge, struct rules *rules, struct error *err) {
    if (judge->rules == rules) return true;
    struct agent_matcher *matcher = NULL;
    if (rules->agents && !agent_matcher_create(rules->agents, &matcher, err)) return false;
    judge_free(judge);
    *judge = (struct judge){.rules = rules_hold(rules), .matcher = matcher};
    return true;
}

void judge_free(struct judge *judge) {
    agent_matcher_free(judge->matcher);
    rules_release(judge->rules);
    *judge = (struct judge){0};
}

static int64_t milliseconds(struct instant instant) {
    return instant.seconds * 1000 + instant.nanoseconds / 1000000;
}

static bool is_too_fast(const struct rules *rules, const struct click *click,
                        struct rule_doubts *doubts) {
    if (!rules->settings.min_delay_ms) return false;
    doubts->unreadable_shown += !click->has_shown && click_trait(click, INPUT_SHOWN).size;
    return click->has_shown && milliseconds(click->time) - milliseconds(click->shown) <
                                   (int64_t)rules->settings.min_delay_ms;
}

static bool is_bot(struct judge *judge, const struct click *click, struct rule_doubts *doubts) {
    const struct text agent = click_trait(click, INPUT_AGENT);
    struct text slow = {0};
    const bool matches =
        judge->matcher && agent.size && agent_matches(judge->matcher, agent, &slow);
    if (slow.size && !doubts->slow_matches++)
        snprintf(doubts->slow_pattern, sizeof doubts->slow_pattern, "%.*s", TEXT_SHOWN(slow));
    return matches;
}

/* The archive keeps the verdict when it shortens the address. */
static bool is_in_data_centre(const struct rules *rules, const struct click *click,
                              const ip_address *address) {
    const struct cell kept = {.text = click_trait(click, INPUT_IN_DATA_CENTRE)};
    bool verdict;
    if (rules->settings.networks && kept.text.size && !cell_as_truth(&kept, &verdict))
        return verdict;
    return address && networks_hold(&rules->networks, *address);
}

struct text judge_click(struct judge *judge, const struct click *click,
                        struct rule_doubts *doubts) {
    const struct text own = click_trait(click, INPUT_REASON);
    if (click->is_invalid)
        return own.size && !text_fault(own, true) ? own : reason_name(REASON_SENDER);
    if (is_too_fast(judge->rules, click, doubts)) return reason_name(REASON_TOO_FAST);
    ip_address address;
    const bool has_address =
        judge->rules->settings.networks && ip_parse(click_trait(click, INPUT_IP), &address);
    if (has_address) networks_prefetch(&judge->rules->networks, address);
    if (is_bot(judge, click, doubts)) return reason_name(REASON_BOT);
    return is_in_data_centre(judge->rules, click, has_address ? &address : NULL)
               ? reason_name(REASON_DATA_CENTRE)
               : TEXT("");
}

uint64_t click_viewer(const struct click *click) {
    const struct text viewer = click_trait(click, INPUT_VIEWER);
    struct text ip = click_trait(click, INPUT_IP);
    if (viewer.size) return checksum(viewer, 0) | 1;
    if (!ip.size) return 0;
    /* An IPv4 address has one spelling without a colon. */
    ip_address address;
    struct ip_text canonical;
    if (memchr(ip.data, ':', ip.size) && ip_parse(ip, &address)) {
        canonical = ip_format(address);
        ip = text_of(canonical.text);
    }
    return checksum(click_trait(click, INPUT_AGENT), checksum(ip, 1)) | 1;
}
