/* The id of an account, a campaign or an ad, in one word. A decimal with no leading zero, below
 * 2^63, is held as a number; any other id points at its text. */
#pragma once

#include "storage/model/schema.h"

enum id_kind { ID_ACCOUNT, ID_CAMPAIGN, ID_AD, ID_KINDS };

/* {0} is null. */
struct id {
    union {
        uint64_t word;       /* if odd, the number × 2 + 1 */
        const uint8_t *text; /* if even, a size byte and then the bytes */
    };
};

/* A row's ids before they have ordinals. A null owner was left out. */
struct row_ids {
    struct id ids[ID_KINDS];
};

/* An ad, and the account and the campaign that it is to be moved to. */
struct owner_move {
    struct id ids[ID_KINDS];
    bool keeps[ID_AD]; /* the present account or campaign, which is then put in `ids` */
};

const char *id_kind_name(enum id_kind kind);
/* Such as "ad_name": the field that has such an id's name. */
const char *id_name_field(enum id_kind kind);

static inline bool id_is_null(struct id id) { return id.word == 0; }
static inline bool id_is_number(struct id id) { return id.word & 1; }
static inline uint64_t id_number(struct id id) { return id.word >> 1; }
static inline struct id id_of_number(uint64_t number) { return (struct id){{2 * number + 1}}; }

/* NULL if `text` can be an id or, with `is_id` false, a dimension's value. Otherwise what is wrong
 * with it, as in "is longer than 128 bytes". */
const char *text_fault(struct text text, bool is_id);
/* Fails with ERR_INVALID if `text` has one. */
bool id_check(enum id_kind kind, struct text text, struct error *err);
/* `text` must have no fault. The id lives as long as `arena`. */
bool id_from_text(struct text text, struct arena *arena, struct id *out, struct error *err);
/* The same, but it lives in `room`, which must be aligned to 2 bytes. Empty text gives null. */
struct id id_in_room(struct text text, uint8_t room[1 + LONGEST_VALUE]);
/* Makes `id` live as long as `arena`. */
bool id_copy(struct id *id, struct arena *arena, struct error *err);

/* Empty for null. A number is written into `digits`. */
struct text id_text(struct id id, char digits[U64_DIGITS]);
/* Null first, then by size, then by bytes, which orders numbers by value. */
int id_compare(struct id a, struct id b);
uint64_t id_hash(struct id id);

static inline bool id_equal(struct id a, struct id b) {
    return a.word == b.word || (!id_is_number(a) && !id_is_number(b) && id_compare(a, b) == 0);
}

/* An account or an ad that is to be erased. */
struct subject {
    enum id_kind kind;
    struct id id;
};

/* A pseudonym takes the place of an erased id in the catalog. It is a byte that no UTF-8 has, and
 * then the start of the id's SHA-256. So a later row with that id is recognised, though the id
 * itself is stored nowhere. Whoever has the files can test a guess in the same way. */
enum { PSEUDONYM_MARK = 0xFF, PSEUDONYM_BYTES = 17 };
struct pseudonym {
    _Alignas(2) uint8_t sized[1 + PSEUDONYM_BYTES];
};

/* The hash is of the `prefix` and then the id. No id starts with a prefix that isn't empty. */
#define PSEUDONYM_OF_ERASED ""
#define PSEUDONYM_OF_FORMER_AD "\xFE" /* that only went along with its account */
#define PSEUDONYM_OF_ORDINAL "\xFD"   /* where the id need not be recognised */
struct pseudonym pseudonym_of(const char *prefix, struct text id);
/* It lives as long as `pseudonym`. */
static inline struct id pseudonym_id(const struct pseudonym *pseudonym) {
    return (struct id){.text = pseudonym->sized};
}
static inline bool is_pseudonym(struct text text) {
    return text.size == PSEUDONYM_BYTES && (uint8_t)text.data[0] == PSEUDONYM_MARK;
}
static inline bool id_is_erased(struct id id) {
    return !id_is_null(id) && !id_is_number(id) && id.text[1] == PSEUDONYM_MARK;
}

/* For messages: the text, or "null". */
struct id_string {
    char text[LONGEST_VALUE + 1];
};

struct id_string id_string(struct id id);

/* As format 1 has it. One varint: the number × 2 + 1, or the text's size × 2 followed by the text.
 */
bool id_decode(struct cursor *in, struct arena *arena, struct id *out, struct error *err);
