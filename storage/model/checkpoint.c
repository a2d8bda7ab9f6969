#include "storage/model/checkpoint.h"

static struct checkpoint take(struct cursor *in) {
    const struct text name = cursor_sized(in);
    return (struct checkpoint){.name = name, .value = cursor_sized(in)};
}

static void add(struct buffer *set, struct checkpoint checkpoint) {
    buffer_add_sized(set, checkpoint.name);
    buffer_add_sized(set, checkpoint.value);
}

bool checkpoints_put(struct buffer *set, struct checkpoint checkpoint, struct error *err) {
    struct buffer next = {0};
    for (struct cursor in = cursor_over(buffer_text(set)); cursor_left(&in);) {
        const struct checkpoint old = take(&in);
        if (!text_equal(old.name, checkpoint.name)) add(&next, old);
    }
    add(&next, checkpoint);
    const bool ok = buffer_check(&next, err);
    if (ok) buffer_swap(set, &next);
    buffer_free(&next);
    return ok;
}

bool checkpoints_put_all(struct buffer *set, struct text more, struct error *err) {
    for (struct cursor in = cursor_over(more); cursor_left(&in);) {
        const struct checkpoint checkpoint = take(&in);
        if (in.failed) return error_set(err, ERR_CORRUPT, "bad checkpoint");
        if (!checkpoints_put(set, checkpoint, err)) return false;
    }
    return true;
}

struct text checkpoints_find(struct text set, struct text name) {
    for (struct cursor in = cursor_over(set); cursor_left(&in);) {
        const struct checkpoint checkpoint = take(&in);
        if (text_equal(checkpoint.name, name)) return checkpoint.value;
    }
    return TEXT("");
}
