/* Maps the column names of the input to fields: `Ad ID` and `ad_id` both mean the ad. It knows the
 * built-in aliases, the schema's columns and the names that the config adds;
 * docs/reference/input.md lists them. */
#pragma once

#include "storage/base/time/instant.h"
#include "storage/model/id.h"
#include "storage/model/schema.h"

/* The ids come first, numbered as in enum id_kind. */
enum input_field {
    INPUT_START = ID_KINDS, /* or a click's time */
    INPUT_DIMENSIONS,
    INPUT_MEASURES = INPUT_DIMENSIONS + MOST_DIMENSIONS,
    INPUT_WATERMARK = INPUT_MEASURES + MOST_MEASURES,
    INPUT_CLICK_ID,
    /* A click's traits: what is known of it besides its key and its measures. */
    INPUT_EVENT,
    INPUT_REASON,
    INPUT_SHOWN,
    INPUT_IP,
    INPUT_AGENT,
    INPUT_VIEWER,
    INPUT_IN_DATA_CENTRE,
    INPUT_FIELDS,
    INPUT_PASSED_OVER = INPUT_FIELDS, /* in silence */
    INPUT_UNKNOWN,
};

/* A total has none of a click's fields, so those that only it has share their numbers. */
enum { INPUT_END = INPUT_CLICK_ID, INPUT_WINDOW_TIME = INPUT_EVENT };

enum { FIRST_TRAIT = INPUT_EVENT, TRAITS = INPUT_FIELDS - FIRST_TRAIT, MOST_TRAIT_NAMES = 2 };
_Static_assert(INPUT_UNKNOWN < 31, "a set of fields is a uint32_t, with a bit to spare");

/* One of a trait's spellings, of which the first is its own name; or NULL. */
const char *input_trait_name(unsigned field, unsigned spelling);

/* A JSON row that starts with this is read without the config's `fields` and `ignore`. */
#define STANDARD_NAMES_MARK "\"standard_names\":true,"

enum { MOST_JOINED_NAMES = 4, MOST_PARTS = 16 };

/* Another name, or a dotted path, that a field is read from; or several, the parts, whose values
 * are joined with a space. A part keeps any meaning that it has of its own. If a row has `name`
 * itself, that wins. */
struct renaming {
    struct text field, name;
    unsigned part_count; /* all renamings together have at most MOST_PARTS */
    struct text parts[MOST_JOINED_NAMES];
    /* It is for one file, whose column then wins over a built-in spelling even where it is empty.
     */
    bool is_for_file;
};

/* The value of a field that a row lacks. */
struct constant {
    unsigned field;
    struct text value;
};

/* What the rows are. The fields of a profile are the columns of a schema of its own. */
enum input_kind { READS_TOTALS, READS_CLICKS, READS_PROFILES, READS_REPORTS };

/* How rows are to be read: what the config and the request say. All of it is borrowed. */
struct input_rules {
    enum input_kind kind;
    const struct schema *schema;
    const struct renaming *renamings;
    size_t renaming_count;
    const struct constant *constants;
    size_t constant_count;
    struct text_list ignored;
    struct text columns;  /* of CSV that has no header, with commas between; or `data` is NULL */
    const char *encoding; /* see encoding.h; it is for whoever reads the bytes */
    char decimal_mark;    /* 0 unless it was given */
    struct time_style times;
    bool strict;     /* an unknown field rejects its row */
    bool watermarks; /* they have effect */
    /* The clicks were written by a collector, perhaps under an earlier config. So a field's own
     * name always means that field, and a record with no event is a click. */
    bool is_standard_form;
    bool skips_subtotals;  /* a report's row with no ad is passed over */
    bool assumes_utc;      /* no zone was given for a report */
    bool time_is_optional; /* a click that has none gets the time of its arrival */
};

/* The same rules, with no renamings and nothing ignored. */
static inline struct input_rules input_rules_standard(struct input_rules rules) {
    rules.renaming_count = rules.constant_count = rules.ignored.count = 0;
    return rules;
}

/* Whether the rules take some field's own name for something else. */
bool input_rules_misread_standard(const struct input_rules *rules);

/* Whatever their case, spaces, _ and -. */
bool names_match(struct text a, struct text b);

const char *input_field_name(const struct input_rules *rules, unsigned field);
/* The field whose own name this is, or INPUT_UNKNOWN. */
unsigned input_field_named(const struct input_rules *rules, struct text name);

/* What a column, or a member of an object, is read as. */
struct input_column {
    unsigned field;
    const struct renaming *renaming; /* that maps it to the field, or NULL */
    unsigned parts; /* a bit for each part that it is, counted over all renamings */
};

/* For a name or a dotted path, in any spelling. */
struct input_column input_column_find(const struct input_rules *rules, struct text path);
static inline unsigned input_field_find(const struct input_rules *rules, struct text path) {
    return input_column_find(rules, path).field;
}
/* Those without which no row can be read, with a bit for each. */
static inline uint32_t input_fields_needed(const struct input_rules *rules) {
    if (rules->kind == READS_PROFILES) return 1U << ID_ACCOUNT;
    return 1U << ID_AD | (rules->time_is_optional ? 0 : 1U << INPUT_START);
}
/* The fields that rows with these columns have, with a bit for each. `*named` gets those that a
 * column stands for by itself. */
uint32_t input_fields_given(const struct input_rules *rules, const struct text_list *names,
                            uint32_t *named);
/* Whether some spelling is that of a member of the object at `path`. */
bool input_has_fields_under(const struct input_rules *rules, struct text path);
/* Whether rows use this name for something, so that no dimension or measure can have it. */
bool input_reserves(struct text name);
