#include "ingest/parse/settings.h"

#include "ingest/read/encoding.h"
#include "storage/base/numbers.h"
#include "storage/base/text/suggest.h"

/* Rows call their time `start`, and clicks `time`, and either will do. */
unsigned input_setting_field(const struct input_rules *rules, struct text name) {
    const struct input_rules standard = input_rules_standard(*rules);
    unsigned field = input_field_find(&standard, name);
    const bool is_time = names_match(name, TEXT("time")) || names_match(name, TEXT("start"));
    if (field == INPUT_UNKNOWN && is_time && rules->kind != READS_PROFILES) return INPUT_START;
    if (field == INPUT_UNKNOWN) field = input_field_find(rules, name);
    return field < INPUT_FIELDS &&
                   input_field_named(rules, text_of(input_field_name(rules, field))) == field
               ? field
               : INPUT_UNKNOWN;
}

static bool find_field(const struct input_rules *rules, struct text name, unsigned *field,
                       struct error *err) {
    *field = input_setting_field(rules, name);
    if (*field != INPUT_UNKNOWN) return true;
    const char *names[INPUT_FIELDS];
    unsigned count = 0;
    for (unsigned other = 0; other < INPUT_FIELDS; other++)
        if (input_field_named(rules, text_of(input_field_name(rules, other))) == other)
            names[count++] = input_field_name(rules, other);
    return choose_word(name, names, count, field, err);
}

/* A + joins names. It may also stand for a space, as in a URL, so the whole is tried first. */
static bool read_names(struct input_settings *settings, struct text value,
                       struct renaming *renaming, struct error *err) {
    renaming->name = value;
    if (!memchr(value.data, '+', value.size)) return true;
    if (!text_copy(&settings->texts, &renaming->name, err)) return false;
    for (char *plus; (plus = strchr(renaming->name.data, '+'));) *plus = ' ';
    while (value.data && renaming->part_count < MOST_JOINED_NAMES)
        renaming->parts[renaming->part_count++] = text_split(&value, '+');
    if (value.data) renaming->part_count = 0;
    return true;
}

/* The new renaming goes first, and so wins a name over one of the config's. */
static bool add_renaming(struct input_settings *settings, struct text name, struct text value,
                         struct error *err) {
    struct input_rules *rules = settings->rules;
    struct renaming renaming = {.is_for_file = true};
    unsigned field;
    if (!find_field(rules, name, &field, err) || !read_names(settings, value, &renaming, err))
        return false;
    renaming.field = text_of(input_field_name(rules, field));
    unsigned parts = 0;
    for (size_t i = 0; i < rules->renaming_count; i++) {
        const struct renaming *other = &rules->renamings[i];
        parts += other->part_count;
        /* A column has one meaning of its own, and gives a second field its value as a part. */
        if (other->is_for_file && !renaming.part_count && names_match(other->name, renaming.name))
            renaming = (struct renaming){
                .field = renaming.field, .part_count = 1, .parts = {value}, .is_for_file = true};
    }
    if (parts + renaming.part_count > MOST_PARTS)
        return error_set(err, ERR_INVALID, "at most %d names may be joined in all", MOST_PARTS);
    const bool has_copy = settings->renamings.count;
    if (!list_reserve(&settings->renamings, rules->renaming_count + 1, err)) return false;
    struct renaming *all = settings->renamings.items;
    if (rules->renaming_count)
        memmove(all + 1, has_copy ? all : rules->renamings, rules->renaming_count * sizeof *all);
    all[0] = renaming;
    rules->renamings = all;
    settings->renamings.count = ++rules->renaming_count;
    return true;
}

/* A field that is set twice keeps the first value. */
static bool add_constant(struct input_settings *settings, struct text name, struct text value,
                         struct error *err) {
    struct input_rules *rules = settings->rules;
    struct constant constant = {.value = value};
    if (!find_field(rules, name, &constant.field, err)) return false;
    for (size_t i = settings->constants.count; i < rules->constant_count; i++)
        if (!list_push(&settings->constants, rules->constants[i], err)) return false;
    if (!list_push(&settings->constants, constant, err)) return false;
    rules->constants = settings->constants.items;
    rules->constant_count = settings->constants.count;
    return true;
}

static bool set_zone(struct input_settings *settings, struct text value, struct error *err) {
    return zone_find(value, &settings->rules->times.zone, err);
}

static bool set_date_order(struct input_settings *settings, struct text value, struct error *err) {
    return date_order_parse(value, &settings->rules->times.date_order, err);
}

static bool set_ignored(struct input_settings *settings, struct text names, struct error *err) {
    while (names.data)
        if (!list_push(&settings->ignored, text_split(&names, ','), err)) return false;
    settings->rules->ignored = settings->ignored;
    return true;
}

static bool set_columns(struct input_settings *settings, struct text value, struct error *err) {
    (void)err;
    settings->rules->columns = value;
    return true;
}

static bool set_encoding(struct input_settings *settings, struct text value, struct error *err) {
    settings->rules->encoding = value.data;
    return encoding_check(value.data, err);
}

static bool set_decimal_mark(struct input_settings *settings, struct text value,
                             struct error *err) {
    settings->rules->decimal_mark = value.data[0];
    return text_is(value, ",") || text_is(value, ".") ||
           error_set(err, ERR_INVALID, "\"%.*s\" is not , or .", TEXT_SHOWN(value));
}

static const struct plain_setting {
    const char *name;
    bool (*set)(struct input_settings *settings, struct text value, struct error *err);
} plain_settings[] = {{"input_tz", set_zone},     {"date_order", set_date_order},
                      {"ignore", set_ignored},    {"columns", set_columns},
                      {"encoding", set_encoding}, {"decimal_mark", set_decimal_mark}};

const char *input_setting_name(size_t index) {
    return index < COUNT_OF(plain_settings) ? plain_settings[index].name : NULL;
}

static const struct plain_setting *find_plain(struct text name) {
    for (size_t i = 0; i < COUNT_OF(plain_settings); i++)
        if (text_is(name, plain_settings[i].name)) return &plain_settings[i];
    return NULL;
}

bool input_setting_exists(struct text name) {
    return find_plain(name) || text_starts_with(name, "field.") || text_starts_with(name, "set.");
}

bool input_settings_apply(struct input_settings *settings, struct text name, struct text value,
                          struct error *err) {
    struct text field = name;
    const bool ok = text_copy(&settings->texts, &value, err) &&
                    (text_skip(&field, "field.") ? add_renaming(settings, field, value, err)
                     : text_skip(&field, "set.") ? add_constant(settings, field, value, err)
                                                 : find_plain(name)->set(settings, value, err));
    return ok || error_wrap(err, "%.*s", TEXT_SHOWN(name));
}

void input_settings_free(struct input_settings *settings) {
    free(settings->renamings.items);
    free(settings->constants.items);
    free(settings->ignored.items);
    arena_free(&settings->texts);
}
