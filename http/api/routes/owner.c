/* PUT /v1/ads/{id}/owner */
#include "http/api/reply.h"
#include "http/api/request/control.h"

static bool read_move(json_t *body, struct text ad, struct arena *texts, struct owner_move *move,
                      struct error *err) {
    if (!json_object_size(body))
        return error_set(err, ERR_INVALID, "give the new account, campaign or both");
    for (enum id_kind kind = 0; kind < ID_AD; kind++) {
        move->keeps[kind] = !json_object_get(body, id_kind_name(kind));
        if (!control_id(body, kind, texts, &move->ids[kind], err)) return false;
    }
    return id_check(ID_AD, ad, err) && id_from_text(ad, texts, &move->ids[ID_AD], err);
}

bool route_move_ad(struct call *call, struct error *err) {
    static const char *const keys[] = {"account", "campaign", NULL};
    json_t *body = control_read(call, keys, err);
    struct buffer *out = &call->exchange->reply;
    struct arena texts = {0};
    struct owner_move move = {0};
    const bool ok = body && read_move(body, call->id, &texts, &move, err) &&
                    store_move_ad(call->store, &move, err);
    if (ok) json_write_owner(out, move.ids);
    buffer_add_char(out, '\n');
    arena_free(&texts);
    json_decref(body);
    return ok && buffer_check(out, err);
}
