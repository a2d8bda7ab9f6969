#include "tools/clickroll/cli/folder_warnings.h"

#include "ingest/parse/spelling.h"
#include "ingest/read/input.h"
#include "ingest/read/partitions.h"
#include "storage/base/interner.h"
#include "storage/base/numbers.h"

#include <sys/stat.h>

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

bool warn_of_folders(const struct input_flags *input, char **paths, field_judge *judge,
                     void *context, struct error *err) {
    struct interner warned = {0};
    struct partition_walk walk = {0};
    bool ok = true;
    for (; ok && *paths; paths++)
        for (walk.rest = text_of(*paths); ok && partition_next(&walk);) {
            uint32_t number;
            bool is_field = false;
            if (interner_find(&warned, walk.name, &number)) continue;
            ok = judge(context, walk.name, &is_field, err);
            if (!ok || !is_worth_warning(input, &walk, is_field) ||
                gives_field(input, *paths, walk.name))
                continue;
            warn_of_folder(*paths, walk.name, is_field);
            ok = interner_add(&warned, walk.name, &number, err);
        }
    buffer_free(&walk.room);
    interner_free(&warned);
    return ok;
}
