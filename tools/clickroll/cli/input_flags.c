#include "tools/clickroll/cli/input_flags.h"

#include "ingest/parse/spelling.h"
#include "ingest/read/input.h"
#include "ingest/read/partitions.h"
#include "storage/base/interner.h"
#include "storage/base/numbers.h"

#include <sys/stat.h>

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

/* Whether a cell or a JSON name in the text is `name`. */
static bool mentions(struct text text, struct text name) {
    for (size_t begin = 0, end; begin < text.size; begin = end + 1) {
        for (end = begin; end < text.size && !strchr(",;\t|\"\r\n=", text.data[end]);) end++;
        if (names_match((struct text){text.data + begin, end - begin}, name)) return true;
    }
    return false;
}

/* Looks at the flags, and at the start of the file. One that can't be read fails later, and a pipe
 * can't be read twice. */
static bool gives_field(const struct input_flags *input, const char *path, struct text name) {
    enum { LOOKED_AT_BYTES = 16 << 10 };
    for (size_t i = 0; i < MOST_FIELD_FLAGS; i++)
        if ((input->fields[i] && mentions(text_of(input->fields[i]), name)) ||
            (input->sets[i] && mentions(text_of(input->sets[i]), name)))
            return true;
    if (input->columns) return mentions(text_of(input->columns), name);
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return false;
    struct input file;
    struct buffer start = {0};
    struct error ignored;
    const bool is_open = input_open(&file, path, NULL, &ignored);
    file.decoder.encoding = input->encoding;
    const bool gives =
        !is_open || !input_read(&file, &start, LOOKED_AT_BYTES, &(enum cut){0}, &ignored) ||
        !start.size ||
        mentions((struct text){start.data, min_u64(start.size, LOOKED_AT_BYTES)}, name);
    input_close(&file);
    buffer_free(&start);
    return gives;
}

static void warn_of_folder(const char *path, struct text name, bool is_field) {
    if (is_field)
        complain("%s: warning: its folder names the field %.*s, which the file lacks, so rows of "
                 "different folders count as one key; give --partitions to read the folders",
                 path, TEXT_SHOWN(name));
    else
        complain("%s: warning: %.*s in its folder's name is no field, and is passed over; if it "
                 "tells keys apart, it must be a dimension",
                 path, TEXT_SHOWN(name));
}

/* A folder such as hour=10 is usual, and repeats what the rows say. */
static bool is_worth_warning(const struct input_flags *input, const struct partition_walk *walk,
                             bool is_field) {
    if (input->partitions) return !is_field;
    return is_field || (walk->value.size && !is_digit(walk->value.data[0]));
}

/* Each name is warned of once. */
bool input_flags_warn_of_folders(const struct input_flags *input, char **paths, field_judge *judge,
                                 void *context, struct error *err) {
    struct interner names = {0};
    LIST(bool) is_due = {0};
    struct partition_walk walk = {0};
    bool ok = true;
    for (; ok && *paths; paths++)
        for (walk.rest = text_of(*paths); ok && partition_next(&walk);) {
            uint32_t number;
            bool is_field = false;
            ok = interner_add(&names, walk.name, &number, err) &&
                 (number < is_due.count ||
                  (judge(context, walk.name, &is_field, err) &&
                   list_push(&is_due, is_worth_warning(input, &walk, is_field), err)));
            if (!ok || !is_due.items[number] || gives_field(input, *paths, walk.name)) continue;
            if (!(ok = judge(context, walk.name, &is_field, err))) break;
            warn_of_folder(*paths, walk.name, is_field);
            is_due.items[number] = false;
        }
    buffer_free(&walk.room);
    free(is_due.items);
    interner_free(&names);
    return ok;
}
