#include "ingest/clicks/rules/pattern_keys.h"

/* It reads only the common syntax, and gives up on the rest. */
struct scan {
    struct text rest;
    struct pattern_key run, best; /* the literal characters just read, and the longest such run */
    unsigned depth;               /* of groups, inside which nothing is taken */
};

static bool is_one_of(char c, const char *set) { return c && strchr(set, c); }
static bool is_letter(char c) { return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z'; }

static char take(struct scan *scan) {
    if (!scan->rest.size) return '\0';
    scan->rest = text_after(scan->rest, 1);
    return scan->rest.data[-1];
}

static char peek(const struct scan *scan) {
    return (char)(scan->rest.size ? scan->rest.data[0] : 0);
}

static void end_run(struct scan *scan) {
    if (scan->run.size > scan->best.size) scan->best = scan->run;
    scan->run.size = 0;
}

/* A character that a quantifier follows may be absent. */
static void add_literal(struct scan *scan, char c) {
    if (scan->depth || (uint8_t)c >= 0x80 || is_one_of(peek(scan), "*?{") ||
        scan->run.size == LONGEST_KEY)
        end_run(scan);
    else
        scan->run.bytes[scan->run.size++] = ascii_lower(c);
}

/* An escape such as \x41 or \Q goes on past its letter. */
static bool read_escape(struct scan *scan) {
    const char c = take(scan);
    if (!is_letter(c) && !is_digit(c)) {
        add_literal(scan, c);
        return true;
    }
    end_run(scan);
    return is_one_of(c, "dDsSwWbBAzZ");
}

static bool skip_class(struct scan *scan) {
    text_skip(&scan->rest, "^");
    text_skip(&scan->rest, "]");
    for (char c; (c = take(scan)) != ']';)
        if (!c || c == '[' || (c == '\\' && is_one_of(take(scan), "QEc"))) return false;
    return true;
}

static bool skip_count(struct scan *scan) {
    while (is_digit(peek(scan)) || peek(scan) == ',') take(scan);
    return take(scan) == '}';
}

/* Options such as (?x) and verbs such as (*ACCEPT) change how the rest is read. */
static bool open_group(struct scan *scan) {
    scan->depth++;
    return peek(scan) != '*' && (!text_skip(&scan->rest, "?") || is_one_of(take(scan), ":=!<>"));
}

static bool read_item(struct scan *scan, char c) {
    if (c == '\\') return read_escape(scan);
    if (!is_one_of(c, "[{()|.^$*+?")) {
        add_literal(scan, c);
        return true;
    }
    end_run(scan);
    if (c == ')') scan->depth--;
    return c == '[' ? skip_class(scan) : c == '{' ? skip_count(scan) : c != '(' || open_group(scan);
}

unsigned pattern_keys(struct text pattern, struct pattern_key keys[MOST_KEYS]) {
    struct scan scan = {.rest = pattern};
    for (unsigned count = 0; count < MOST_KEYS;) {
        while (scan.rest.size && (scan.depth || peek(&scan) != '|'))
            if (!read_item(&scan, take(&scan))) return 0;
        end_run(&scan);
        if (scan.best.size < SHORTEST_KEY) return 0;
        keys[count++] = scan.best;
        scan.best.size = 0;
        if (!text_skip(&scan.rest, "|")) return count;
    }
    return 0;
}
