#include "ingest/parse/json/connect_decimals.h"

#include "storage/base/buffer.h"

#include <openssl/bn.h>
#include <openssl/evp.h>

#define DECIMAL_TYPE "org.apache.kafka.connect.data.Decimal"

/* 44 characters hold 33 bytes, or 79 digits. MySQL's longest decimal has 65. */
enum { LONGEST_BASE64 = 44, MOST_BYTES = LONGEST_BASE64 / 4 * 3, SCALE_DIGITS = 2 };

/* A row being copied. The first failure is kept in `json`, and checked at the end. */
struct rewriting {
    struct json json; /* steps through one object or array at a time */
    struct buffer out;
    const char *copied; /* the row is in `out` up to here */
};

/* A member of an object, or an element of an array. */
struct item {
    struct text name;
    struct text written; /* the value as the row has it, with any quotes */
    struct cell value;
};

/* The fields of a struct that are decimals or hold some, and the schema of each. */
struct decimal_fields {
    struct interner names;
    struct text_list schemas;
};

bool connect_decimals_named(struct text row) {
    return memmem(row.data, row.size, DECIMAL_TYPE, strlen(DECIMAL_TYPE));
}

/* What follows the bracket that opens `value`; empty if it has no such bracket. */
static struct text inside(struct cell value, const char *bracket) {
    return value.kind == CELL_NESTED && text_skip(&value.text, bracket) ? value.text : TEXT("");
}

/* Takes the next item off `rest`, which ends with `closer`. False when there is none. */
static bool take_item(struct json *json, struct text *rest, char closer, struct item *item) {
    json->at = rest->data;
    json->end = rest->data + rest->size;
    if (!rest->size || json_take(json, closer)) return false;
    json_take(json, ',');
    if (closer == '}' && !json_name(json, &item->name)) return false;
    json_skip_space(json);
    const char *const begin = json->at;
    if (!json_any_value(json, &item->value)) return false;
    item->written = text_between(begin, json->at);
    *rest = text_between(json->at, json->end);
    return true;
}

/* The value of that name among an object's `members`; null if there is none. */
static struct cell find_member(struct json *json, struct text members, const char *name) {
    for (struct item item; take_item(json, &members, '}', &item);)
        if (names_match(item.name, text_of(name))) return item.value;
    return (struct cell){.kind = CELL_NULL, .text = TEXT("")};
}

static bool read_scale(struct json *json, struct text schema, int *scale) {
    const struct text parameters = inside(find_member(json, schema, "parameters"), "{");
    struct text digits = find_member(json, parameters, "scale").text;
    const bool negative = text_skip(&digits, "-");
    if (!text_take_digits(&digits, 1, SCALE_DIGITS, scale) || digits.size) return false;
    if (negative) *scale = -*scale;
    return true;
}

/* Returns the number of bytes, or 0 if the text is broken or too long. */
static int decode_base64(struct text base64, uint8_t bytes[MOST_BYTES]) {
    if (!base64.size || base64.size > LONGEST_BASE64 || base64.size % 4) return 0;
    const char *const end = base64.data + base64.size;
    const int size = EVP_DecodeBlock(bytes, (const uint8_t *)base64.data, (int)base64.size) -
                     (end[-1] == '=') - (end[-2] == '=');
    /* OpenSSL lets spaces and misplaced padding through, so the bytes must give the text back. */
    char again[LONGEST_BASE64 + 1];
    if (size > 0) EVP_EncodeBlock((uint8_t *)again, bytes, size);
    return size > 0 && text_is(base64, again) ? size : 0;
}

/* The digits of the absolute value, for OPENSSL_free; NULL if memory ran out. Changes `bytes`. */
static char *absolute_digits(uint8_t *bytes, int size, bool negative) {
    for (int i = 0; negative && i < size; i++) bytes[i] = (uint8_t)~bytes[i];
    BIGNUM *number = BN_bin2bn(bytes, size, NULL);
    char *digits = number && BN_add_word(number, negative) ? BN_bn2dec(number) : NULL;
    BN_free(number);
    return digits;
}

static void add_zeros(struct buffer *out, int count) {
    for (; count > 0; count--) buffer_add_text(out, TEXT("0"));
}

/* Writes `digits` divided by 10^scale, with no exponent, which an id may not have. */
static void add_scaled(struct buffer *out, struct text digits, int scale) {
    if (scale <= 0) {
        buffer_add_text(out, digits);
        if (!text_is(digits, "0")) add_zeros(out, -scale);
        return;
    }
    const size_t whole = digits.size > (size_t)scale ? digits.size - (size_t)scale : 0;
    buffer_add_text(out, whole ? (struct text){digits.data, whole} : TEXT("0"));
    buffer_add_text(out, TEXT("."));
    add_zeros(out, scale - (int)digits.size);
    buffer_add_text(out, text_after(digits, whole));
}

static void add_decimal(struct rewriting *rewriting, const struct item *item, struct text schema) {
    struct buffer *out = &rewriting->out;
    uint8_t bytes[MOST_BYTES];
    const int size = decode_base64(item->value.text, bytes);
    int scale;
    if (!size || !read_scale(&rewriting->json, schema, &scale)) {
        buffer_add_text(out, TEXT("[\"a broken or overlong Kafka Connect decimal\","));
        buffer_add_text(out, item->written);
        buffer_add_text(out, TEXT("]"));
        return;
    }
    const bool negative = bytes[0] >> 7;
    char *digits = absolute_digits(bytes, size, negative);
    rewriting->json.out_of_memory |= !digits;
    if (negative) buffer_add_text(out, TEXT("-"));
    if (digits) add_scaled(out, text_of(digits), scale);
    OPENSSL_free(digits);
}

static void find_decimal_fields(struct json *json, struct text schema,
                                struct decimal_fields *found) {
    struct text fields = inside(find_member(json, schema, "fields"), "[");
    for (struct item item; !json->out_of_memory && take_item(json, &fields, ']', &item);) {
        const struct text field = inside(item.value, "{");
        if (!connect_decimals_named(field)) continue;
        struct error ignored;
        uint32_t number;
        json->out_of_memory |=
            !interner_add(&found->names, find_member(json, field, "field").text, &number,
                          &ignored) ||
            (number == found->schemas.count && !list_push(&found->schemas, field, &ignored));
    }
}

static void rewrite_item(struct rewriting *rewriting, const struct item *item, struct text schema);

static void rewrite_struct(struct rewriting *rewriting, struct text members, struct text schema) {
    struct json *json = &rewriting->json;
    struct decimal_fields fields = {0};
    find_decimal_fields(json, schema, &fields);
    uint32_t number;
    for (struct item item; !json->out_of_memory && take_item(json, &members, '}', &item);)
        if (interner_find(&fields.names, item.name, &number))
            rewrite_item(rewriting, &item, fields.schemas.items[number]);
    interner_free(&fields.names);
    free(fields.schemas.items);
}

/* A decimal that is a JSON number already, as with decimal.format=NUMERIC, stays as it is. */
static void rewrite_item(struct rewriting *rewriting, const struct item *item, struct text schema) {
    if (item->value.kind == CELL_NESTED) {
        rewrite_struct(rewriting, inside(item->value, "{"), schema);
    } else if (item->value.kind == CELL_TEXT &&
               text_is(find_member(&rewriting->json, schema, "name").text, DECIMAL_TYPE)) {
        buffer_add_text(&rewriting->out, text_between(rewriting->copied, item->written.data));
        add_decimal(rewriting, item, schema);
        rewriting->copied = item->written.data + item->written.size;
    }
}

static void rewrite_row(struct rewriting *rewriting, struct text row) {
    const struct text schema = inside(find_member(&rewriting->json, row, "schema"), "{");
    struct text members = row;
    for (struct item item; take_item(&rewriting->json, &members, '}', &item);)
        if (names_match(item.name, TEXT("payload"))) rewrite_item(rewriting, &item, schema);
    buffer_add_text(&rewriting->out, text_between(rewriting->copied, row.data + row.size));
}

bool connect_decimals_rewrite(struct json *json, struct text *row) {
    struct rewriting rewriting = {.copied = row->data};
    struct error ignored;
    rewrite_row(&rewriting, *row);
    *row = buffer_text(&rewriting.out);
    json->out_of_memory |= rewriting.json.out_of_memory ||
                           !buffer_check(&rewriting.out, &ignored) ||
                           !text_copy(&json->strings, row, &ignored);
    buffer_free(&rewriting.out);
    arena_free(&rewriting.json.strings);
    if (json->out_of_memory) return json_fail(json, "memory ran out");
    return !rewriting.json.fault || json_fail(json, rewriting.json.fault);
}
