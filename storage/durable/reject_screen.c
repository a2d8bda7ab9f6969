#include "storage/durable/reject_screen.h"

#include "storage/base/numbers.h"

static bool is_erased(const struct catalog *catalog, enum id_kind kind, struct text id) {
    return id.size <= LONGEST_VALUE && catalog_find_erased(catalog, kind, id, &(uint32_t){0});
}

static bool is_of_erased(const struct catalog *catalog, const struct logged_reject *reject,
                         enum id_kind kind, struct text id) {
    return is_erased(catalog, kind, id) ||
           (kind == ID_AD && !reject->account.size && id.size <= LONGEST_VALUE &&
            catalog_had_ad(catalog, id));
}

/* A message may name an ad's owner, which the row doesn't. An id may have spaces in it. */
static bool message_names_erased(const struct catalog *catalog, struct text message) {
    const struct text word = TEXT("account ");
    for (const char *found; (found = memmem(message.data, message.size, word.data, word.size));) {
        message = text_between(found + word.size, message.data + message.size);
        for (size_t size = 1; size < min_u64(message.size, LONGEST_VALUE + 1); size++)
            if (message.data[size] == ' ' &&
                is_erased(catalog, ID_ACCOUNT, (struct text){message.data, size}))
                return true;
    }
    return false;
}

static bool is_name_of(enum id_kind kind, struct text name) {
    const struct text own = text_of(id_kind_name(kind));
    return name.size >= own.size && text_is_any_case((struct text){name.data, own.size}, own.data);
}

/* One value in a row that is searched. */
struct piece {
    struct text text;
    struct text name; /* of its JSON member, or empty */
};

/* A number is far more often a count than an id, so it must be in a member that is named for the
 * id, or in a row of which nothing else is known. */
static bool piece_is_erased(const struct catalog *catalog, const struct logged_reject *reject,
                            struct piece piece) {
    const bool is_number = text_to_u64(piece.text, &(uint64_t){0});
    const struct text known[ID_KINDS] = {[ID_ACCOUNT] = reject->account, [ID_AD] = reject->ad};
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        const bool may_be_id =
            kind != ID_CAMPAIGN && !known[kind].size &&
            (!is_number || (piece.name.size ? is_name_of(kind, piece.name) : !reject->ad.size));
        if (may_be_id && is_of_erased(catalog, reject, kind, piece.text)) return true;
    }
    return false;
}

static bool row_names_erased(const struct catalog *catalog, const struct logged_reject *reject,
                             const char *separators) {
    const struct text row = reject->row;
    struct piece piece = {0};
    for (size_t begin = 0, end = 0; begin < row.size; begin = ++end) {
        while (end < row.size && !strchr(separators, row.data[end])) end++;
        const struct text text = text_trim((struct text){row.data + begin, end - begin});
        if (text.size) piece.text = text;
        if (text.size && piece_is_erased(catalog, reject, piece)) return true;
        if (end < row.size && row.data[end] == ':')
            piece.name = piece.text;
        else if (text.size)
            piece.name = (struct text){0};
    }
    return false;
}

bool reject_names_erased(const struct catalog *catalog, const struct logged_reject *reject) {
    if (!catalog_has_erasures(catalog)) return false;
    if (is_erased(catalog, ID_ACCOUNT, reject->account) ||
        is_of_erased(catalog, reject, ID_AD, reject->ad) ||
        message_names_erased(catalog, reject->message))
        return true;
    /* The second search finds quoted ids that have separators in them. */
    return !(reject->account.size && reject->ad.size) &&
           (row_names_erased(catalog, reject, "\",;:|\t\r\n{}[]") ||
            row_names_erased(catalog, reject, "\""));
}
