/* jansson is the oracle. */
#include "ingest/parse/json/json.h"
#include "tests/unit.h"

#include <jansson.h>

static const char *const samples[] = {
    "{\"ad\":7,\"start\":\"10:00:00Z\",\"x\":[1,-2.5e+3,true,null,{\"a\":{}}]}",
    "\"a\\u00e9\\ud83d\\ude00\\n\\\"\\\\\\/ and some plain text after it\"",
    "[ 0 , 10 ,\n-0.0E1, false, [ ] ]",
    "123456789012345678",
};

static void mutate(struct buffer *text) {
    static const char alphabet[] = "{}[]\",:\\ \n\t0123456789.-+eEutrfnl";
    const size_t at = random_below(text->size);
    const char c = alphabet[random_below(sizeof alphabet - 1)];
    if (random_below(8) == 0)
        text->size = at + 1;
    else
        text->data[at] = c;
}

/* Where the two are meant to differ: jansson refuses large numbers, half surrogates and NULs in
 * names. */
static bool is_beyond_jansson(const json_error_t *failure) {
    return json_error_code(failure) == json_error_numeric_overflow ||
           json_error_code(failure) == json_error_null_byte_in_key ||
           strstr(failure->text, "invalid Unicode");
}

static bool check(struct text text) {
    json_error_t failure;
    json_t *want = json_loadb(text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &failure);
    if (!want && is_beyond_jansson(&failure)) return false;
    char *exact =
        memcpy(malloc(text.size), text.data, text.size); /* so that the sanitizer sees its end */
    struct json json = {.at = exact, .end = exact + text.size};
    struct cell cell;
    bool read = json_value(&json, &cell);
    json_skip_space(&json);
    read &= json.at == json.end;
    if (read != (want != NULL))
        fail_msg("%s: %.*s", read ? "accepted" : json.fault, TEXT_SHOWN(text));
    if (read && cell.kind == CELL_INTEGER) assert_int_equal(cell.integer, json_integer_value(want));
    if (read && json_is_string(want))
        assert_true(text_equal(cell.text,
                               (struct text){json_string_value(want), json_string_length(want)}));
    arena_free(&json.strings);
    free(exact);
    json_decref(want);
    return read;
}

TEST(the_scanner_agrees_with_jansson) {
    int accepted = 0;
    for (int round = 0; round < 100000; round++) {
        struct buffer text = {0};
        buffer_add_string(&text, samples[random_below(COUNT_OF(samples))]);
        for (unsigned changes = random_below(4); changes > 0; changes--) mutate(&text);
        accepted += check(buffer_text(&text));
        buffer_free(&text);
    }
    assert_in_range(accepted, 30000, 70000);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_scanner_agrees_with_jansson)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
