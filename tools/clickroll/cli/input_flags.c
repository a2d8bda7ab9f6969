#include "tools/clickroll/cli/input_flags.h"

#include "ingest/parse/spelling.h"
#include "storage/base/numbers.h"

static bool check_pairs(const char *flag, const char *const *pairs, const char *example,
                        struct error *err) {
    for (const char *const *pair = pairs; *pair; pair++) {
        struct text value = text_of(*pair);
        const struct text name = text_split(&value, '=');
        if (!name.size || !value.size)
            return error_set(err, ERR_INVALID, "%s \"%.140s\" must be as in %s %s", flag, *pair,
                             flag, example);
        for (const char *const *other = pairs; other < pair; other++)
            if (names_match(text_split(&(struct text){*other, strlen(*other)}, '='), name))
                return error_set(err, ERR_INVALID, "%s gives %.*s twice", flag, TEXT_SHOWN(name));
    }
    return true;
}

bool input_flags_take(struct input_flags *input, char **args, const struct flag *flags,
                      struct error *err) {
    return flags_take_each(args, "--field", input->fields, MOST_FIELD_FLAGS, err) &&
           flags_take_each(args, "--set", input->sets, MOST_FIELD_FLAGS, err) &&
           flags_take(args, flags, err) &&
           check_pairs("--field", input->fields, "ad=creative", err) &&
           check_pairs("--set", input->sets, "account=42", err);
}

static bool note_setting(void *found, struct text name, struct text value, struct error *err) {
    (void)name, (void)value, (void)err;
    return *(bool *)found = true;
}

bool input_flags_any(const struct input_flags *input) {
    bool found = input->partitions;
    input_flags_each(input, note_setting, &found, &(struct error){0});
    return found;
}

static bool apply_pairs(const char *prefix, const char *const *pairs, setting_visit *apply,
                        void *context, struct error *err) {
    struct buffer name = {0};
    bool ok = true;
    for (; ok && *pairs; pairs++) {
        struct text value = text_of(*pairs);
        name.size = 0;
        buffer_add_string(&name, prefix);
        buffer_add_text(&name, text_split(&value, '='));
        ok = buffer_check(&name, err) && apply(context, buffer_text(&name), value, err);
    }
    buffer_free(&name);
    return ok;
}

bool input_flags_each(const struct input_flags *input, setting_visit *apply, void *context,
                      struct error *err) {
    const char *const plain[][2] = {
        {"input_tz", input->input_tz}, {"date_order", input->date_order},
        {"ignore", input->ignore},     {"columns", input->columns},
        {"encoding", input->encoding}, {"decimal_mark", input->decimal_mark}};
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        if (plain[i][1] && !apply(context, text_of(plain[i][0]), text_of(plain[i][1]), err))
            return false;
    return apply_pairs("field.", input->fields, apply, context, err) &&
           apply_pairs("set.", input->sets, apply, context, err);
}
