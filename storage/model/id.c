#include "storage/model/id.h"

#include "storage/base/checksum.h"
#include "storage/base/numbers.h"

#include <openssl/sha.h>

const char *id_kind_name(enum id_kind kind) {
    return kind == ID_ACCOUNT ? "account" : kind == ID_CAMPAIGN ? "campaign" : "ad";
}

const char *id_name_field(enum id_kind kind) {
    static const char *const names[ID_KINDS] = {"account_name", "campaign_name", "ad_name"};
    return names[kind];
}

/* Whether all eight bytes are printable ASCII (bench: dimension). */
static bool are_printable(uint64_t word) {
    const uint64_t ones = UINT64_MAX / 255;
    return !((word | (word - ones * ' ') | (word + ones)) & ones * 0x80);
}

const char *text_fault(struct text text, bool is_id) {
    if (text.size > LONGEST_VALUE) return "is longer than 128 bytes";
    if (is_id && !text.size) return "is empty";
    while (text.size >= 8 && are_printable(load_u64(text.data))) text = text_after(text, 8);
    while (text.size && text.data[0] >= ' ' && text.data[0] <= '~') text = text_after(text, 1);
    while (text.size) {
        size_t size = utf8_character_size(text);
        if (!size) return "is not UTF-8; convert it, or save the file in that encoding";
        if (is_id && utf8_is_control(text)) return "holds a control character";
        text = text_after(text, size);
    }
    return NULL;
}

bool id_check(enum id_kind kind, struct text text, struct error *err) {
    const char *fault = text_fault(text, true);
    return !fault || error_set(err, ERR_INVALID, "the %s \"%.*s\" %s", id_kind_name(kind),
                               TEXT_SHOWN(text), fault);
}

static bool hold_text(struct text text, struct arena *arena, struct id *out, struct error *err) {
    uint8_t *copy = arena_allocate(arena, 1 + text.size, err);
    if (!copy) return false;
    copy[0] = (uint8_t)text.size;
    memcpy(copy + 1, text.data, text.size);
    *out = (struct id){0};
    out->text = copy;
    return true;
}

static bool read_number(struct text text, struct id *out) {
    uint64_t number;
    if (!text_to_u64(text, &number) || number > INT64_MAX || (text.data[0] == '0' && text.size > 1))
        return false;
    *out = id_of_number(number);
    return true;
}

bool id_from_text(struct text text, struct arena *arena, struct id *out, struct error *err) {
    return read_number(text, out) || hold_text(text, arena, out, err);
}

struct id id_in_room(struct text text, uint8_t room[1 + LONGEST_VALUE]) {
    struct id id = {0};
    if (!text.size || read_number(text, &id)) return id;
    room[0] = (uint8_t)text.size;
    memcpy(room + 1, text.data, text.size);
    id.text = room;
    return id;
}

bool id_copy(struct id *id, struct arena *arena, struct error *err) {
    char digits[U64_DIGITS];
    return id_is_number(*id) || id_is_null(*id) || hold_text(id_text(*id, digits), arena, id, err);
}

struct text id_text(struct id id, char digits[U64_DIGITS]) {
    if (id_is_number(id)) return text_between(digits, u64_to_digits(digits, id_number(id)));
    return id_is_null(id) ? TEXT("") : (struct text){(const char *)id.text + 1, id.text[0]};
}

int id_compare(struct id a, struct id b) {
    if (id_is_number(a) && id_is_number(b)) return compare_u64(a.word, b.word);
    char digits_a[U64_DIGITS], digits_b[U64_DIGITS];
    return text_compare_shortest_first(id_text(a, digits_a), id_text(b, digits_b));
}

uint64_t id_hash(struct id id) {
    char digits[U64_DIGITS];
    return id_is_number(id) ? mix_bits(id.word) : checksum(id_text(id, digits), 0);
}

struct pseudonym pseudonym_of(const char *prefix, struct text id) {
    uint8_t message[1 + LONGEST_VALUE], hash[SHA256_DIGEST_LENGTH];
    const uint8_t *end =
        mempcpy(mempcpy(message, prefix, strlen(prefix)), id.data, min_u64(id.size, LONGEST_VALUE));
    SHA256(message, (size_t)(end - message), hash);
    struct pseudonym pseudonym = {{PSEUDONYM_BYTES, PSEUDONYM_MARK}};
    memcpy(pseudonym.sized + 2, hash, PSEUDONYM_BYTES - 1);
    return pseudonym;
}

struct id_string id_string(struct id id) {
    char digits[U64_DIGITS];
    struct text text = id_is_null(id) ? TEXT("null") : id_text(id, digits);
    struct id_string out;
    memcpy(out.text, text.data, text.size);
    out.text[text.size] = '\0';
    return out;
}

bool id_decode(struct cursor *in, struct arena *arena, struct id *out, struct error *err) {
    out->word = cursor_varint(in);
    if (id_is_number(*out)) return true;
    struct text text = cursor_text(in, out->word / 2);
    if (text_fault(text, true)) return error_set(err, ERR_CORRUPT, "bad id");
    return id_from_text(text, arena, out, err);
}
