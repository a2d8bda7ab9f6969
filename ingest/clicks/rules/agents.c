/* Trying 1,500 patterns on an agent takes a quarter of a millisecond. So verdicts are cached, and
 * for a new agent only the patterns whose key (pattern_keys.h) it holds are tried (bench: clicks).
 *
 * PCRE2's JIT is left off, since it needs memory that is both writable and executable. */
#include "ingest/clicks/rules/agents.h"

#include "ingest/clicks/rules/list_file.h"
#include "ingest/clicks/rules/pattern_keys.h"
#include "storage/base/checksum.h"
#include "storage/base/numbers.h"
#include "storage/base/secrets.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { BUCKETS = 1 << 14, CACHE_SETS = 1 << 13, CACHE_WAYS = 4, MOST_STEPS = 100000 };

struct agents {
    LIST(struct pattern {
        pcre2_code *code;
        struct text source;
    })
    patterns;
    LIST(uint32_t) keyless; /* the patterns that are always tried */
    LIST(struct keyed_pattern {
        struct pattern_key key;
        uint8_t start;          /* of the bytes of the key that choose its bucket */
        uint32_t pattern, next; /* `next` is the next in the bucket, + 1 */
    })
    keyed;
    uint32_t buckets[BUCKETS], bucket_sizes[BUCKETS]; /* the first in each, + 1 */
    struct arena sources;
    uint64_t hash;
};

struct agent_matcher {
    const struct agents *agents;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    uint64_t *tried, attempt; /* by pattern, the last attempt in which it was tried */
    uint64_t steps, seed;
    struct verdict {
        uint64_t agent_hash;
        bool matches;
        uint32_t slow_pattern;       /* + 1 */
    } cache[CACHE_SETS][CACHE_WAYS]; /* the newest first */
};

static uint32_t bucket_of(const char bytes[SHORTEST_KEY]) {
    const uint32_t word =
        (uint32_t)((uint8_t)bytes[0] | (uint8_t)bytes[1] << 8 | (uint8_t)bytes[2] << 16);
    return (word * 0x9E3779B1U >> 16) % BUCKETS;
}

/* Many keys share a part, such as "bot", so each goes to the emptiest bucket that it can. */
static bool add_key(struct agents *agents, struct pattern_key key, struct error *err) {
    struct keyed_pattern keyed = {.key = key, .pattern = (uint32_t)agents->patterns.count - 1};
    for (uint8_t i = 0; i + SHORTEST_KEY <= key.size; i++)
        if (agents->bucket_sizes[bucket_of(key.bytes + i)] <=
            agents->bucket_sizes[bucket_of(key.bytes + keyed.start)])
            keyed.start = i;
    const uint32_t bucket = bucket_of(key.bytes + keyed.start);
    keyed.next = agents->buckets[bucket];
    if (!list_push(&agents->keyed, keyed, err)) return false;
    agents->buckets[bucket] = (uint32_t)agents->keyed.count;
    agents->bucket_sizes[bucket]++;
    return true;
}

/* PCRE2's own limit holds for each place where a match may start, so a long agent would multiply
 * it. A callout before each item of the pattern counts the steps of the whole search instead. */
static int count_step(pcre2_callout_block *step, void *context) {
    (void)step;
    struct agent_matcher *matcher = context;
    return ++matcher->steps > MOST_STEPS ? PCRE2_ERROR_MATCHLIMIT : 0;
}

static pcre2_code *compile(struct text source, struct error *err) {
    /* PCRE2 10.42's search for a starting place misses some matches of a pattern with a lookahead.
     */
    const uint32_t caution =
        memmem(source.data, source.size, "(?=", 3) ? PCRE2_NO_START_OPTIMIZE : 0;
    int code;
    size_t offset;
    pcre2_code *compiled = pcre2_compile((PCRE2_SPTR)source.data, source.size,
                                         PCRE2_CASELESS | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF |
                                             PCRE2_AUTO_CALLOUT | caution,
                                         &code, &offset, NULL);
    if (compiled) return compiled;
    PCRE2_UCHAR why[160];
    pcre2_get_error_message(code, why, sizeof why);
    error_set(err, ERR_INVALID, "\"%.*s\" is not a regular expression: %s", TEXT_SHOWN(source),
              (const char *)why);
    return NULL;
}

static bool add_pattern(void *context, struct text source, struct error *err) {
    struct agents *agents = context;
    if (!list_reserve(&agents->patterns, 1, err) || !text_copy(&agents->sources, &source, err))
        return false;
    pcre2_code *code = compile(source, err);
    if (!code) return false;
    agents->patterns.items[agents->patterns.count++] = (struct pattern){code, source};
    agents->hash += checksum(source, 0);
    struct pattern_key keys[MOST_KEYS];
    const unsigned count = pattern_keys(source, keys);
    for (unsigned i = 0; i < count; i++)
        if (!add_key(agents, keys[i], err)) return false;
    return count || list_push(&agents->keyless, (uint32_t)agents->patterns.count - 1, err);
}

bool agents_load(const char *path, struct agents **out, struct error *err) {
    *out = allocate(1, sizeof **out, err);
    return *out && list_file_read(path, add_pattern, *out, err);
}

uint64_t agents_hash(const struct agents *agents) { return agents->hash; }

void agents_free(struct agents *agents) {
    if (!agents) return;
    for (size_t i = 0; i < agents->patterns.count; i++)
        pcre2_code_free(agents->patterns.items[i].code);
    free(agents->patterns.items);
    free(agents->keyless.items);
    free(agents->keyed.items);
    arena_free(&agents->sources);
    free(agents);
}

bool agent_matcher_create(const struct agents *agents, struct agent_matcher **out,
                          struct error *err) {
    struct agent_matcher *matcher = allocate(1, sizeof *matcher, err);
    if (!matcher) return false;
    matcher->agents = agents;
    matcher->seed = unguessable_u64();
    matcher->match = pcre2_match_data_create(1, NULL);
    matcher->limits = pcre2_match_context_create(NULL);
    matcher->tried = allocate(agents->patterns.count, sizeof *matcher->tried, err);
    if (!matcher->match || !matcher->limits || !matcher->tried) {
        agent_matcher_free(matcher);
        return error_nomem(err);
    }
    pcre2_set_callout(matcher->limits, count_step, matcher);
    *out = matcher;
    return true;
}

void agent_matcher_free(struct agent_matcher *matcher) {
    if (!matcher) return;
    pcre2_match_data_free(matcher->match);
    pcre2_match_context_free(matcher->limits);
    free(matcher->tried);
    free(matcher);
}

static void try_pattern(struct agent_matcher *matcher, uint32_t number, struct text agent,
                        struct verdict *verdict) {
    if (verdict->matches || matcher->tried[number] == matcher->attempt) return;
    matcher->tried[number] = matcher->attempt;
    matcher->steps = 0;
    const int result =
        pcre2_match(matcher->agents->patterns.items[number].code, (PCRE2_SPTR)agent.data,
                    agent.size, 0, 0, matcher->match, matcher->limits);
    verdict->matches = result >= 0;
    if (result < 0 && result != PCRE2_ERROR_NOMATCH) verdict->slow_pattern = number + 1;
}

/* Two characters beyond ASCII match letters in it, if case is ignored: the Kelvin sign and the long
 * s. */
static struct text fold_case(struct text agent, char room[LONGEST_AGENT]) {
    char *out = room;
    while (agent.size) {
        const bool is_wide = (uint8_t)agent.data[0] >= 0x80;
        if (is_wide && text_skip(&agent, "\xE2\x84\xAA")) {
            *out++ = 'k';
        } else if (is_wide && text_skip(&agent, "\xC5\xBF")) {
            *out++ = 's';
        } else {
            *out++ = ascii_lower(agent.data[0]);
            agent = text_after(agent, 1);
        }
    }
    return text_between(room, out);
}

static bool has_key_at(struct text folded, size_t at, const struct keyed_pattern *keyed) {
    return at >= keyed->start && at - keyed->start + keyed->key.size <= folded.size &&
           bytes_equal(folded.data + at - keyed->start, keyed->key.bytes, keyed->key.size);
}

static void search(struct agent_matcher *matcher, struct text agent, struct verdict *verdict) {
    const struct agents *agents = matcher->agents;
    char room[LONGEST_AGENT];
    const struct text folded = fold_case(agent, room);
    matcher->attempt++;
    for (size_t at = 0; at + SHORTEST_KEY <= folded.size; at++)
        for (uint32_t next = agents->buckets[bucket_of(folded.data + at)]; next;) {
            const struct keyed_pattern *keyed = &agents->keyed.items[next - 1];
            if (has_key_at(folded, at, keyed)) try_pattern(matcher, keyed->pattern, agent, verdict);
            next = keyed->next;
        }
    for (size_t i = 0; i < agents->keyless.count; i++)
        try_pattern(matcher, agents->keyless.items[i], agent, verdict);
}

static const struct verdict *verdict_on(struct agent_matcher *matcher, struct text agent) {
    const uint64_t hash = checksum(agent, matcher->seed);
    struct verdict *set = matcher->cache[hash % CACHE_SETS];
    for (unsigned way = 0; way < CACHE_WAYS; way++)
        if (set[way].agent_hash == hash) return &set[way];
    memmove(set + 1, set, (CACHE_WAYS - 1) * sizeof *set);
    *set = (struct verdict){.agent_hash = hash};
    search(matcher, agent, set);
    return set;
}

bool agent_matches(struct agent_matcher *matcher, struct text agent, struct text *slow_pattern) {
    const struct verdict *verdict = verdict_on(matcher, utf8_cut(agent, LONGEST_AGENT));
    if (verdict->slow_pattern && !verdict->matches)
        *slow_pattern = matcher->agents->patterns.items[verdict->slow_pattern - 1].source;
    return verdict->matches;
}
