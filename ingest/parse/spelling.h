/* Maps the column names of the input to fields: `Ad ID` and `ad_id` both mean the ad. It knows the
 * built-in aliases, the schema's columns and the names that the config adds; docs/files.md lists
 * them. */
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

enum { FIRST_TRAIT = INPUT_EVENT, TRAITS = INPUT_FIELDS - FIRST_TRAIT, MOST_TRAIT_NAMES = 2 };
_Static_assert(INPUT_UNKNOWN < 31, "a set of fields is a uint32_t, with a bit to spare");

/* One of a trait's spellings, of which the first is its own name; or NULL. */
const char *input_trait_name(unsigned field, unsigned spelling);

/* A JSON row that starts with this is read without the config's `fields` and `ignore`. */
#define STANDARD_NAMES_MARK "\"standard_names\":true,"

/* Another name, or a dotted path, that a field is read from. */
struct renaming {
    struct text field, name;
};

/* What the rows are. The fields of a profile are the columns of a schema of its own. */
enum input_kind { READS_TOTALS, READS_CLICKS, READS_PROFILES };

/* How rows are to be read: what the config and the request say. All of it is borrowed. */
struct input_rules {
    enum input_kind kind;
    const struct schema *schema;
    const struct renaming *renamings;
    size_t renaming_count;
    struct text_list ignored;
    struct time_style times;
    bool strict;     /* an unknown field rejects its row */
    bool watermarks; /* they have effect */
    /* The clicks were written by a collector, perhaps under an earlier config. So a field's own
     * name always means that field, and a record with no event is a click. */
    bool is_standard_form;
    bool time_is_optional; /* a click that has none gets the time of its arrival */
};

/* The same rules, with no renamings and nothing ignored. */
static inline struct input_rules input_rules_standard(struct input_rules rules) {
    rules.renaming_count = rules.ignored.count = 0;
    return rules;
}

/* Whether the rules take some field's own name for something else. */
bool input_rules_misread_standard(const struct input_rules *rules);

/* Whatever their case, spaces, _ and -. */
bool names_match(struct text a, struct text b);

const char *input_field_name(const struct input_rules *rules, unsigned field);
/* The field whose own name this is, or INPUT_UNKNOWN. */
unsigned input_field_named(const struct input_rules *rules, struct text name);

/* The field that a name or a dotted path stands for, in any spelling. */
unsigned input_field_find(const struct input_rules *rules, struct text path);
/* Whether some spelling is that of a member of the object at `path`. */
bool input_has_fields_under(const struct input_rules *rules, struct text path);
/* Whether rows use this name for something, so that no dimension or measure can have it. */
bool input_reserves(struct text name);
