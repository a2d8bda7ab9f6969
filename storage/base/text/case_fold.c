#include "storage/base/text/case_fold.h"

#include <utf8proc.h>

static bool is_ascii(struct text text) {
    unsigned bits = 0;
    for (size_t i = 0; i < text.size; i++) bits |= (uint8_t)text.data[i];
    return bits < 0x80;
}

/* Turkish pairs I with ı, and İ with i. All four become i, so that either habit finds a name. */
static utf8proc_int32_t fold_turkish(utf8proc_int32_t code_point, void *context) {
    (void)context;
    return code_point == U'İ' || code_point == U'ı' ? 'i' : code_point;
}

static bool copy_folded(struct arena *arena, struct text *text, struct error *err) {
    utf8proc_uint8_t *folded;
    // NOLINTBEGIN(clang-analyzer-optin.core.EnumCastOutOfRange): the options are bits
    const utf8proc_ssize_t size = utf8proc_map_custom(
        (const utf8proc_uint8_t *)text->data, (utf8proc_ssize_t)text->size, &folded,
        UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD, fold_turkish, NULL);
    // NOLINTEND(clang-analyzer-optin.core.EnumCastOutOfRange)
    if (size == UTF8PROC_ERROR_NOMEM) return error_nomem(err);
    if (size < 0) return error_set(err, ERR_INVALID, "it is not UTF-8");
    *text = (struct text){(const char *)folded, (size_t)size};
    const bool ok = text_copy(arena, text, err);
    free(folded);
    return ok;
}

/* Most names are ASCII, for which the library takes twenty times as long (bench: reports). */
bool case_fold(struct arena *arena, struct text *text, struct error *err) {
    if (!(is_ascii(*text) ? text_copy : copy_folded)(arena, text, err)) return false;
    char *bytes = (char *)text->data;
    for (size_t i = 0; i < text->size; i++)
        bytes[i] = (char)((uint8_t)bytes[i] < ' ' ? ' ' : ascii_lower(bytes[i]));
    return true;
}
