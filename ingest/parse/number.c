#include "ingest/parse/number.h"

#include "storage/base/numbers.h"
#include "storage/base/text/digits.h"
#include "storage/model/schema.h"

#include <utf8proc.h>

static const char not_a_count[] = "is not a whole number from 0 to 2^48 - 1";
static const char not_an_amount[] = "is not a decimal number from 0 up";
static const char lost_digits[] =
    "has lost digits, as in a spreadsheet; save the column as plain digits";
static const char ambiguous_point[] =
    "is ambiguous: the point may mark thousands or decimals; save the column as plain digits";
static const char ambiguous_count[] = "is ambiguous: the point may mark thousands or decimals; "
                                      "give --decimal-mark , if it marks thousands";

/* A spreadsheet rounds a number that is this large to six digits, and writes it with an E+. */
#define SMALLEST_ROUNDED UINT64_C(100000000000)

static struct text take_digits(struct text *in) {
    struct text digits = {in->data, 0};
    while (digits.size < in->size && is_digit(in->data[digits.size])) digits.size++;
    *in = text_after(*in, digits.size);
    return digits;
}

static bool all_zeros(struct text digits) {
    while (text_skip(&digits, "0")) continue;
    return !digits.size;
}

/* Stays above LARGEST_TOTAL once it is there. */
static void append_digits(uint64_t *value, struct text digits) {
    for (size_t i = 0; i < digits.size && *value <= LARGEST_TOTAL; i++)
        *value = 10 * *value + (uint64_t)(digits.data[i] - '0');
}

/* Takes the groups of three digits that each follow `mark`, and returns how many there were. */
static unsigned take_groups(struct text *in, const char *mark, uint64_t *value) {
    unsigned groups = 0;
    for (struct text rest = *in, group;
         text_skip(&rest, mark) && (group = take_digits(&rest)).size == 3; *in = rest, groups++)
        append_digits(value, group);
    return groups;
}

/* Returns the mark of thousands that was used, or "". One point alone is no such mark. */
static const char *take_thousands(struct text *in, uint64_t *value) {
    static const char *const marks[] = {",", " ", "\u00a0", "\u202f", "'", "\u2019", ".", NULL};
    for (const char *const *mark = marks; *mark; mark++) {
        struct text rest = *in;
        uint64_t whole = *value;
        const unsigned groups = take_groups(&rest, *mark, &whole);
        if (!groups || (**mark == '.' && groups == 1 && !(rest.size && rest.data[0] == ',')))
            continue;
        *in = rest;
        *value = whole;
        return *mark;
    }
    return "";
}

static bool take_exponent(struct text *in, int *exponent) {
    *exponent = 0;
    if (!text_skip(in, "e") && !text_skip(in, "E")) return true;
    const bool negative = !text_skip(in, "+") && text_skip(in, "-");
    if (!text_take_digits(in, 1, 3, exponent)) return false;
    if (negative) *exponent = -*exponent;
    return true;
}

/* Moves the point `exponent` places. False if a digit other than 0 is then left behind it. */
static bool shift_point(uint64_t *value, struct text fraction, int exponent) {
    for (; exponent < 0; exponent++, *value /= 10)
        if (*value % 10 || *value > LARGEST_TOTAL) return false;
    for (; exponent > 0; exponent--) {
        append_digits(value, fraction.size ? (struct text){fraction.data, 1} : TEXT("0"));
        fraction = text_after(fraction, fraction.size > 0);
    }
    return all_zeros(fraction);
}

const char *count_parse(struct text text, bool from_csv, uint64_t *count) {
    const bool negative = !text_skip(&text, "+") && text_skip(&text, "-");
    const struct text whole = take_digits(&text);
    if (!whole.size) return not_a_count;
    *count = 0;
    append_digits(count, whole);
    const char *mark = whole.size <= 3 && whole.data[0] != '0' ? take_thousands(&text, count) : "";

    struct text fraction = TEXT("");
    const bool point = *mark != '.' && text_skip(&text, ".");
    if (point || (*mark != ',' && text_skip(&text, ","))) fraction = take_digits(&text);
    if (fraction.size == 3 && !text.size && !*mark && (from_csv || !point))
        return point ? ambiguous_count : not_a_count;

    const bool has_plus = memchr(text.data, '+', text.size);
    int exponent;
    if (!take_exponent(&text, &exponent) || text.size || !shift_point(count, fraction, exponent) ||
        *count > LARGEST_TOTAL || (negative && *count))
        return not_a_count;
    if (from_csv && has_plus && *count >= SMALLEST_ROUNDED && (size_t)exponent > fraction.size)
        return lost_digits;
    return NULL;
}

/* The digits of a decimal number. Place 0 is the first after the point, and -1 the last before. */
struct decimal {
    struct text whole, fraction;
};

static unsigned digit_at(const struct decimal *number, int64_t place) {
    const struct text digits = place < 0 ? number->whole : number->fraction;
    const size_t index = (size_t)(place < 0 ? (int64_t)digits.size + place : place);
    return index < digits.size ? (unsigned)(digits.data[index] - '0') : 0;
}

/* The whole part of the number times 10^`shift`; SUM_OVERFLOWED if that doesn't fit. */
static uint64_t truncate_shifted(const struct decimal *number, int64_t shift) {
    uint64_t value = 0;
    for (int64_t place = -(int64_t)number->whole.size; place < shift; place++) {
        if (value > SUM_OVERFLOWED / 10) return SUM_OVERFLOWED;
        value = sum_add(10 * value, digit_at(number, place));
    }
    return value;
}

static bool has_only_zeros_from(const struct decimal *number, int64_t place) {
    for (; place < (int64_t)number->fraction.size; place++)
        if (digit_at(number, place)) return false;
    return true;
}

static uint64_t round_half_to_even(const struct decimal *number, int64_t shift) {
    const uint64_t value = truncate_shifted(number, shift);
    const bool is_half = digit_at(number, shift) == 5 && has_only_zeros_from(number, shift + 1);
    return value + (is_half ? value % 2 : digit_at(number, shift) >= 5);
}

bool sum_parse(struct text text, unsigned decimals, uint64_t *sum) {
    struct decimal number = {.whole = take_digits(&text), .fraction = TEXT("")};
    if (text_skip(&text, ".")) number.fraction = take_digits(&text);
    int exponent;
    if (!number.whole.size || !take_exponent(&text, &exponent) || text.size) return false;
    *sum = truncate_shifted(&number, exponent + (int)decimals);
    return *sum < SUM_OVERFLOWED && has_only_zeros_from(&number, exponent + (int)decimals);
}

/* 1,234 and 1.234 are each a thousand times as much in one country as in another. */
static bool may_mark_thousands(struct text whole, struct text rest, enum number_origin origin) {
    return whole.size && whole.size <= 3 && whole.data[0] != '0' &&
           (text_skip(&rest, ",") || (origin == FROM_EUROPEAN_CSV && text_skip(&rest, "."))) &&
           take_digits(&rest).size == 3 && !rest.size;
}

/* Digits with at most a point among them, and nothing to round (bench: clicks). */
static bool read_plain_amount(struct text text, unsigned decimals, uint64_t *amount) {
    const struct text whole = take_digits(&text),
                      fraction = text_skip(&text, ".") ? take_digits(&text) : TEXT("");
    uint64_t digits = 0;
    append_digits(&digits, whole);
    append_digits(&digits, fraction);
    return whole.size && !text.size && fraction.size <= decimals &&
           !__builtin_mul_overflow(digits, power_of_ten(decimals - (unsigned)fraction.size),
                                   amount) &&
           *amount <= LARGEST_TOTAL;
}

const char *amount_parse(struct text text, unsigned decimals, enum number_origin origin,
                         uint64_t *amount) {
    if (origin != FROM_EUROPEAN_CSV && read_plain_amount(text, decimals, amount)) return NULL;
    const bool negative = !text_skip(&text, "+") && text_skip(&text, "-");
    struct decimal number = {.whole = take_digits(&text), .fraction = TEXT("")};
    if (may_mark_thousands(number.whole, text, origin))
        return "is ambiguous: its mark may stand for thousands or for decimals; give "
               "--decimal-mark , or --decimal-mark . (the parameter decimal_mark)";

    uint64_t whole = 0;
    char digits[U64_DIGITS];
    append_digits(&whole, number.whole);
    const bool may_have_groups =
        number.whole.size && number.whole.size <= 3 && number.whole.data[0] != '0';
    const char *mark = may_have_groups ? take_thousands(&text, &whole) : "";
    if (*mark) number.whole = text_between(digits, u64_to_digits(digits, whole));
    if ((*mark != '.' && text_skip(&text, ".")) || (*mark != ',' && text_skip(&text, ",")))
        number.fraction = take_digits(&text);

    const bool has_plus = memchr(text.data, '+', text.size);
    int exponent = 0;
    if (!(number.whole.size + number.fraction.size) ||
        (!*mark && !take_exponent(&text, &exponent)) || text.size ||
        (negative && !(all_zeros(number.whole) && all_zeros(number.fraction))))
        return not_an_amount;
    *amount = round_half_to_even(&number, exponent + (int)decimals);
    if (*amount > LARGEST_TOTAL) return "is too large: without its point, it passes 2^48 - 1";
    const bool was_rounded = origin != FROM_JSON && has_plus &&
                             *amount / power_of_ten(decimals) >= SMALLEST_ROUNDED &&
                             (size_t)exponent > number.fraction.size;
    return was_rounded ? lost_digits : NULL;
}

static bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }

/* It looks like a currency, but means millions, cents or the like. */
static bool is_scale(struct text word) {
    static const char *const scales[] = {"TSD", "MIL", "MIO", "MLN", "MRD", "MLD", "BLN", "BIO",
                                         "GBX", "USX", "ZAC", "ILA", "CTS", "¢",   "￠",  "₥"};
    for (size_t i = 0; i < COUNT_OF(scales); i++)
        if (text_is(word, scales[i])) return true;
    return false;
}

/* Such as €, R$, EUR or kr. K, MIO and ¢ aren't, since they would scale the number. */
static bool is_currency(struct text word) {
    static const char *const names[] = {"kr",  "kr.", "zł", "Kč", "Ft",
                                        "Fr.", "lei", "Rp", "RM", "円"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_is(word, names[i])) return true;
    size_t capitals = 0;
    while (capitals < word.size && capitals < 3 && is_capital(word.data[capitals])) capitals++;
    const struct text sign = text_after(word, capitals);
    if (is_scale(word) || is_scale(sign)) return false;
    if (!sign.size) return capitals == 3;
    utf8proc_int32_t code_point;
    return utf8proc_iterate((const utf8proc_uint8_t *)sign.data, (utf8proc_ssize_t)sign.size,
                            &code_point) == (utf8proc_ssize_t)sign.size &&
           utf8proc_category(code_point) == UTF8PROC_CATEGORY_SC;
}

/* Spreadsheets put a space that doesn't break between a number and its sign. */
static struct text trim_any_spaces(struct text text) {
    static const char *const spaces[] = {" ", "\u00a0", "\u202f"};
    for (size_t i = 0; i < COUNT_OF(spaces); i++) {
        const size_t size = strlen(spaces[i]);
        while (text_skip(&text, spaces[i])) continue;
        while (text.size >= size && text_is(text_after(text, text.size - size), spaces[i]))
            text.size -= size;
    }
    return text;
}

struct text without_currency(struct text text) {
    const char *begin = text.data, *const end = begin + text.size, *last = end;
    while (begin < end && !is_digit(*begin)) begin++;
    while (last > begin && !is_digit(last[-1])) last--;
    if (is_currency(trim_any_spaces(text_between(text.data, begin))))
        text = text_between(begin, end);
    if (is_currency(trim_any_spaces(text_between(last, end)))) text = text_between(text.data, last);
    return text;
}

const char *apply_decimal_mark(struct text *text, char mark, char room[LONGEST_MARKED_NUMBER]) {
    if (text->size > LONGEST_MARKED_NUMBER) return not_an_amount;
    const char *const marks[] = {mark == ',' ? "." : ",", " ", "\u00a0", "\u202f", "'", "\u2019"};
    struct text rest = *text;
    const struct text whole = take_digits(&rest);
    char *at = mempcpy(room, whole.data, whole.size);
    const bool may_have_groups = whole.size && whole.size <= 3 && whole.data[0] != '0';
    for (size_t i = 0; may_have_groups && i < COUNT_OF(marks) && at == room + whole.size; i++)
        for (struct text ahead = rest, group;
             text_skip(&ahead, marks[i]) && (group = take_digits(&ahead)).size == 3; rest = ahead)
            at = mempcpy(at, group.data, group.size);
    if (text_skip(&rest, (char[]){mark, '\0'})) *at++ = '.';
    for (; rest.size; rest = text_after(rest, 1)) {
        if (*rest.data == ',' || *rest.data == '.' || is_space(*rest.data))
            return "doesn't fit the --decimal-mark that was given";
        *at++ = *rest.data;
    }
    *text = text_between(room, at);
    return NULL;
}

static bool marks_no_value(struct text text) {
    static const char *const marks[] = {"#N/A",  "#REF!",  "#VALUE!", "#NAME?", "#DIV/0!",
                                        "#NUM!", "#NULL!", "NaN",     "<NA>",   NULL};
    for (const char *const *mark = marks; text.size && *mark; mark++)
        if (text.data[0] == **mark && text_is(text, *mark)) return true;
    return false;
}

const char *id_tidy(struct text *text, bool from_csv) {
    if (from_csv && marks_no_value(*text))
        return "is no id, but a mark for a missing value; fill the cell, or empty it";
    struct text rest = *text, fraction = TEXT("");
    const struct text whole = take_digits(&rest);
    if (!whole.size || !rest.size || (whole.size > 1 && whole.data[0] == '0')) return NULL;
    const bool point = text_skip(&rest, ".");
    if (point || text_skip(&rest, ",")) fraction = take_digits(&rest);
    if (point && !rest.size && fraction.size && all_zeros(fraction)) {
        if (from_csv && fraction.size == 3) return ambiguous_point;
        *text = whole;
        return NULL;
    }
    /* With neither a fraction nor a +, it may be hexadecimal, as 5e123 is. */
    const bool has_exponent = whole.size == 1 && (text_skip(&rest, "E") || text_skip(&rest, "e")) &&
                              (text_skip(&rest, "+") || fraction.size) && take_digits(&rest).size;
    return has_exponent && !rest.size
               ? "may have lost digits, as in a spreadsheet; save the column as text"
               : NULL;
}
