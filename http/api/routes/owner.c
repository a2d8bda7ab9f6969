/* PUT /v1/ads/{id}/owner */

#include "http/api/control.h"
#include "http/api/reply.h"

static bool read_id(enum id_kind kind, struct text text, struct arena *texts, struct id *id,
                    struct error *err) {
    return !text.data || (id_check(kind, text, err) && id_from_text(text, texts, id, err));
}

static bool read_move(json_t *body, struct text ad, struct arena *texts, struct owner_move *move,
                      struct error *err) {
    if (!json_object_size(body))
        return error_set(err, ERR_INVALID, "give the new account, campaign or both");
    for (enum id_kind kind = 0; kind < ID_AD; kind++) {
        char digits[U64_DIGITS];
        struct text text;
        move->keeps[kind] = !json_object_get(body, id_kind_name(kind));
        if (!control_word(body, id_kind_name(kind), digits, &text, err) ||
            !read_id(kind, text, texts, &move->ids[kind], err))
            return false;
    }
    return read_id(ID_AD, ad, texts, &move->ids[ID_AD], err);
}

bool route_move_ad(struct call *call, struct error *err) {
    static const char *const keys[] = {"account", "campaign", NULL};
    static const enum id_kind shown[] = {ID_AD, ID_ACCOUNT, ID_CAMPAIGN};
    json_t *body = control_read(call, keys, err);
    struct buffer *out = &call->exchange->reply;
    struct arena texts = {0};
    struct owner_move move = {0};
    const bool ok = body && read_move(body, call->id, &texts, &move, err) &&
                    store_move_ad(call->store, &move, err);
    json_open_object(out, NULL);
    for (size_t i = 0; ok && i < COUNT_OF(shown); i++) {
        json_key(out, id_kind_name(shown[i]));
        json_write_id(out, move.ids[shown[i]], false);
    }
    json_end_line(out);
    arena_free(&texts);
    json_decref(body);
    return ok && buffer_check(out, err);
}
