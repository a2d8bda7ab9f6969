#include "ingest/clicks/rollup/owners.h"

#include "storage/base/checksum.h"

#include <inttypes.h>

enum { BYTES_AROUND_A_CLAIM = 300 };

struct claim {
    uint32_t ad;
    bool names_owner;
    char earliest[PACKED_TIME_BYTES];
    uint64_t clicks;
};

static void unpack_ids(struct text *packed, struct text ids[ID_KINDS]) {
    ids[ID_AD] = unpack_text(packed);
    ids[ID_ACCOUNT] = unpack_text(packed);
    ids[ID_CAMPAIGN] = unpack_text(packed);
}

static bool add_claim(struct owners *owners, const struct text ids[ID_KINDS], struct text body,
                      struct error *err) {
    const uint32_t number = (uint32_t)owners->details.count;
    struct claim claim = {.names_owner = ids[ID_ACCOUNT].size || ids[ID_CAMPAIGN].size};
    memcpy(claim.earliest, body.data + PACKED_TIME_AT, PACKED_TIME_BYTES);
    owners->held_bytes += BYTES_AROUND_A_CLAIM + 2 * owners->claims.texts.items[number].size;
    return interner_add(&owners->ads, ids[ID_AD], &claim.ad, err) &&
           (claim.ad < owners->winners.count || list_push(&owners->winners, number, err)) &&
           list_push(&owners->details, claim, err);
}

static bool comes_first(const struct owners *owners, uint32_t a, uint32_t b) {
    const struct claim *one = &owners->details.items[a], *other = &owners->details.items[b];
    if (one->names_owner != other->names_owner) return one->names_owner;
    const int order = memcmp(one->earliest, other->earliest, PACKED_TIME_BYTES);
    return order ? order < 0
                 : text_compare(owners->claims.texts.items[a], owners->claims.texts.items[b]) < 0;
}

bool owners_note(struct owners *owners, struct text body, struct text *texts, uint32_t *ad,
                 struct error *err) {
    const char *const begin = texts->data;
    struct text ids[ID_KINDS];
    uint32_t number;
    unpack_ids(texts, ids);
    if (!interner_add(&owners->claims, text_between(begin, texts->data), &number, err) ||
        (number == owners->details.count && !add_claim(owners, ids, body, err)))
        return false;
    struct claim *claim = &owners->details.items[number];
    claim->clicks++;
    if (memcmp(body.data + PACKED_TIME_AT, claim->earliest, PACKED_TIME_BYTES) < 0)
        memcpy(claim->earliest, body.data + PACKED_TIME_AT, PACKED_TIME_BYTES);
    *ad = claim->ad;
    uint32_t *winner = &owners->winners.items[*ad];
    if (*winner != number && comes_first(owners, number, *winner)) *winner = number;
    return true;
}

void owners_ids(const struct owners *owners, uint32_t ad, struct text ids[ID_KINDS]) {
    struct text packed = owners->claims.texts.items[owners->winners.items[ad]];
    unpack_ids(&packed, ids);
}

static struct text or_null(struct text id) { return id.size ? id : TEXT("null"); }

void owners_report(const struct owners *owners, struct remarks *remarks) {
    for (size_t i = 0; i < owners->details.count; i++) {
        const struct claim *claim = &owners->details.items[i];
        struct text packed = owners->claims.texts.items[i], named[ID_KINDS], kept[ID_KINDS];
        unpack_ids(&packed, named);
        owners_ids(owners, claim->ad, kept);
        bool differs = false;
        for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
            differs |= named[kind].size && !text_equal(named[kind], kept[kind]);
        if (differs)
            remarks_add(remarks, claim->clicks, checksum(owners->claims.texts.items[i], 0),
                        "ad %.*s stays with account %.*s and campaign %.*s, not %.*s and %.*s",
                        TEXT_SHOWN(kept[ID_AD]), TEXT_SHOWN(or_null(kept[ID_ACCOUNT])),
                        TEXT_SHOWN(or_null(kept[ID_CAMPAIGN])),
                        TEXT_SHOWN(or_null(named[ID_ACCOUNT])),
                        TEXT_SHOWN(or_null(named[ID_CAMPAIGN])));
    }
}

void owners_free(struct owners *owners) {
    interner_free(&owners->ads);
    interner_free(&owners->claims);
    free(owners->details.items);
    free(owners->winners.items);
    *owners = (struct owners){0};
}
