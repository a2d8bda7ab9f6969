/* Holds the keys of patterns, and the search that uses them, against PCRE2 alone. */
#include "ingest/clicks/rules/agents.h"
#include "ingest/clicks/rules/pattern_keys.h"
#include "storage/base/buffer.h"
#include "tests/unit.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

static struct path path;

/* A part of a pattern, and some text that it is likely to match. */
static const struct piece {
    const char *pattern, *text;
} words[] = {{"bot", "BOT"},       {"ask", "a\u017f\u212a"},
             {"Spider", "spider"}, {"ab", "aB"},
             {"k", "K"},           {"s", "s"},
             {"/", "/"},           {"12", "12"}},
  signs[] = {{"|", ""},
             {"?", ""},
             {"*", ""},
             {"+", ""},
             {"{0}", ""},
             {"{0,2}", ""},
             {"{2}", "t"},
             {"{,2}", "{,2}"},
             {"{", "{"},
             {"}", "}"},
             {"??", ""},
             {"(", ""},
             {")", ""},
             {")?", ""},
             {"(?:", ""},
             {"(?=", ""},
             {"(?!", ""},
             {"(?<=", ""},
             {"(?<n>", ""},
             {"(?i)", ""},
             {"(?-i)", ""},
             {"(?x)", ""},
             {"(?#|)", ""},
             {"(*ACCEPT)", ""},
             {"(abc|x)", "x"},
             {"(abc)?", ""},
             {"(?!abc)", ""},
             {"(?#c)?", ""},
             {"[", "b"},
             {"]", "]"},
             {"[]abc]", "]"},
             {"[^]abc]", "x"},
             {"[a|(]", "|"},
             {"[\\]abc]", "a"},
             {"[[:alpha:]]", "q"},
             {".", "z"},
             {"^", ""},
             {"$", ""},
             {"\\.", "."},
             {"\\|", "|"},
             {"\\(", "("},
             {"\\\\", "\\"},
             {"\\d", "7"},
             {"\\b", ""},
             {"\\s", " "},
             {"\\x41", "a"},
             {"\\101", "a"},
             {"\\Q", ""},
             {"\\E", ""},
             {"\\E?", ""},
             {"\\K", ""},
             {"\\pL", "p"},
             {"\\cA", "\x01"},
             {" ", " "},
             {"#", "#"},
             {"\u00e9", "\u00c9"},
             {"\\\u00e9", "\u00e9"},
             {"\u212a", "k"},
             {"\u017f?", ""},
             {"-", "-"}};

enum { MOST_PIECES = 8, PATTERNS = 4 };

struct pattern {
    const struct piece *pieces[MOST_PIECES];
    unsigned count;
    pcre2_code *code;
};

/* PCRE2 has a prefilter of its own, which misses some matches of a lookahead. */
static pcre2_code *compile(struct text source) {
    const bool looks_ahead = memmem(source.data, source.size, "(?=", 3);
    return pcre2_compile((PCRE2_SPTR)source.data, source.size,
                         PCRE2_CASELESS | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF |
                             (looks_ahead ? PCRE2_NO_START_OPTIMIZE : 0),
                         &(int){0}, &(size_t){0}, NULL);
}

/* Adds its line to the file, and returns whether it has keys. */
static bool make_pattern(struct pattern *pattern, struct buffer *file) {
    struct buffer source = {0};
    for (pattern->code = NULL; !pattern->code;) {
        source.size = 0;
        pattern->count = 1 + random_below(MOST_PIECES);
        for (unsigned i = 0; i < pattern->count; i++) {
            pattern->pieces[i] = random_below(5) < 3 ? &words[random_below(COUNT_OF(words))]
                                                     : &signs[random_below(COUNT_OF(signs))];
            buffer_add_string(&source, pattern->pieces[i]->pattern);
        }
        if (text_trim(buffer_text(&source)).size == source.size && source.data[0] != '#')
            pattern->code = compile(buffer_text(&source));
    }
    struct pattern_key keys[MOST_KEYS];
    const bool has_keys = pattern_keys(buffer_text(&source), keys) > 0;
    buffer_printf(file, "%s\n", buffer_string(&source));
    buffer_free(&source);
    return has_keys;
}

/* Near to what the pattern matches: parts and last characters are left out, and others put in. */
static void make_agent(const struct pattern *pattern, struct buffer *agent) {
    agent->size = 0;
    for (unsigned i = 0; i < pattern->count; i++) {
        const struct text text = text_of(pattern->pieces[i]->text);
        if (!random_below(12)) buffer_add_string(agent, random_below(2) ? "\xff" : "x ");
        if (random_below(8))
            buffer_add(agent, text.data, text.size - (text.size && !random_below(5)));
    }
}

static bool any_matches(const struct pattern *patterns, struct text agent) {
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    bool found = false;
    for (unsigned i = 0; i < PATTERNS; i++)
        found |= pcre2_match(patterns[i].code, (PCRE2_SPTR)agent.data, agent.size, 0, 0, match,
                             NULL) >= 0;
    pcre2_match_data_free(match);
    return found;
}

static struct agents *agents;
static struct agent_matcher *matcher;

static void load(struct text file) {
    agent_matcher_free(matcher);
    agents_free(agents);
    FILE *out = fopen(path.text, "w");
    must(out && fwrite(file.data, 1, file.size, out) == file.size && fclose(out) == 0);
    must(agents_load(path.text, &agents, &err) && agent_matcher_create(agents, &matcher, &err));
}

TEST(the_keys_never_hide_a_match) {
    enum { FILES = 3000, AGENTS = 40 };
    unsigned keyed = 0, matched = 0;
    struct buffer file = {0}, agent = {0};
    for (unsigned round = 0; round < FILES; round++) {
        struct pattern patterns[PATTERNS];
        file.size = 0;
        for (unsigned i = 0; i < PATTERNS; i++) keyed += make_pattern(&patterns[i], &file);
        load(buffer_text(&file));
        for (unsigned i = 0; i < AGENTS; i++) {
            make_agent(&patterns[i % PATTERNS], &agent);
            const bool wanted = any_matches(patterns, buffer_text(&agent));
            if (agent_matches(matcher, buffer_text(&agent), &(struct text){0}) != wanted)
                fail_msg("\"%s\" should %smatch one of\n%s", buffer_string(&agent),
                         wanted ? "" : "not ", buffer_string(&file));
            matched += wanted;
        }
        for (unsigned i = 0; i < PATTERNS; i++) pcre2_code_free(patterns[i].code);
    }
    assert_true(keyed > FILES && matched > FILES * AGENTS / 4 && matched < FILES * AGENTS * 9 / 10);
    buffer_free(&file);
    buffer_free(&agent);
}

TEST(a_key_is_the_longest_text_that_each_alternative_needs) {
    static const struct {
        const char *pattern, *keys;
    } cases[] = {{"ExampleBot/\\d", "examplebot/ "},
                 {"^curl|wgets?$", "curl wget "},
                 {"ab(cdefgh)?ijk", "ijk "},
                 {"a\\.b[xyz]+", "a.b "},
                 {"crawler|go", ""},
                 {"(?x)a b c d", ""}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct pattern_key keys[MOST_KEYS];
        struct buffer found = {0};
        for (unsigned k = 0, count = pattern_keys(text_of(cases[i].pattern), keys); k < count; k++)
            buffer_printf(&found, "%.*s ", keys[k].size, keys[k].bytes);
        assert_string_equal(buffer_string(&found), cases[i].keys);
        buffer_free(&found);
    }
}

TEST(only_the_start_of_a_long_agent_is_searched) {
    char agent[LONGEST_AGENT + 1];
    load(TEXT("bot\n"));
    for (size_t end = LONGEST_AGENT; end <= sizeof agent; end++) {
        memset(agent, 'x', sizeof agent);
        memcpy(agent + end - 3, (char[]){'b', 'o', 't'}, 3);
        assert_int_equal(agent_matches(matcher, (struct text){agent, end}, &(struct text){0}),
                         end == LONGEST_AGENT);
    }
}

TEST(a_pattern_that_backtracks_too_much_is_given_up_and_named) {
    struct text slow = {0};
    load(TEXT("(a|aa)+$\nbot\n"));
    assert_true(
        agent_matches(matcher, TEXT("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa bot"), &slow));
    assert_null(slow.data);
    assert_false(agent_matches(matcher, TEXT("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!"), &slow));
    assert_true(text_is(slow, "(a|aa)+$"));
}

int main(void) {
    const struct path directory = scratch_directory();
    path = path_format("%s/bots.txt", directory.text);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_keys_never_hide_a_match),
        cmocka_unit_test(a_key_is_the_longest_text_that_each_alternative_needs),
        cmocka_unit_test(only_the_start_of_a_long_agent_is_searched),
        cmocka_unit_test(a_pattern_that_backtracks_too_much_is_given_up_and_named),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    agent_matcher_free(matcher);
    agents_free(agents);
    remove_tree(directory.text);
    return failures;
}
