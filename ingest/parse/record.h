/* The interface between the parsers and what consumes their rows.
 *
 * A record is one row, split into fields but not yet validated; it is the same for JSON and CSV. A
 * parser passes each record to a recorder, whose handler validates it as a total (ingest/totals/),
 * a profile (ingest/profiles/) or a raw click (ingest/clicks/). Before that, the parser adds the
 * fields that the rules join or set. */
#pragma once

#include "ingest/parse/cell.h"
#include "ingest/parse/spelling.h"
#include "storage/base/time/calendar.h"
#include "storage/model/batch.h"

enum { MOST_IGNORED_NAMES = 16, MOST_REPEATS = 16, UNKNOWN_NAMES_BYTES = 600 };

/* A row as it was written. Its texts are borrowed. */
struct record {
    uint32_t present; /* a bit for each field */
    uint32_t nulls;   /* the same, for those that were given as null */
    struct cell cells[INPUT_FIELDS + 1];
    bool has_repeat; /* some field came again */
    /* Fields that came again, written otherwise. */
    unsigned repeat_count;
    struct repeat {
        unsigned field;
        struct cell cell;
    } repeats[MOST_REPEATS];
    /* Its unknown names, under strict rules: each in quotes, with commas between. */
    size_t unknown_size;
    bool has_unknown;
    char unknown_names[UNKNOWN_NAMES_BYTES];

    uint32_t mapped;      /* the fields whose value came through a renaming */
    uint32_t given_parts; /* the parts of joined fields that it has, a bit for each */
    struct text parts[MOST_PARTS];
    char joined[MOST_PARTS][LONGEST_VALUE + 1]; /* at each field's first part */
};

static inline void record_clear(struct record *record) {
    record->present = record->nulls = record->repeat_count = 0;
    record->mapped = record->given_parts = 0;
    record->has_unknown = record->has_repeat = false;
}

/* NULL if the field is absent. */
static inline const struct cell *record_cell(const struct record *record, unsigned field) {
    return record->present >> field & 1 ? &record->cells[field] : NULL;
}

/* Where a parser can read a field's value straight to, before it passes that to record_set. A copy
 * would stall on the stores that had just made it (bench: ingest). */
static inline struct cell *record_room(struct record *record, unsigned field) {
    return &record->cells[field >= INPUT_FIELDS || record->present >> field & 1 ? INPUT_FIELDS
                                                                                : field];
}

void record_repeat(struct record *record, unsigned field, const struct cell *cell);

/* A null or empty value is as none. */
static inline void record_set(struct record *record, unsigned field, const struct cell *cell) {
    if (field >= INPUT_FIELDS) return;
    if (cell->kind == CELL_NULL || !cell->text.size) {
        record->nulls |= (uint32_t)(cell->kind == CELL_NULL) << field;
        return;
    }
    if (record->present >> field & 1)
        record_repeat(record, field, cell);
    else if (cell != &record->cells[field])
        record->cells[field] = *cell;
    record->present |= 1U << field;
}

void record_set_renamed(struct record *record, const struct input_column *column,
                        const struct cell *cell);

/* A value that came through a renaming wins over one that has a built-in spelling. */
static inline void record_set_column(struct record *record, const struct input_column *column,
                                     const struct cell *cell) {
    if (column->renaming || column->parts)
        record_set_renamed(record, column, cell);
    else
        record_set(record, column->field, cell);
}

/* Whether the ad is joined from several columns, of which one is a mark such as --. */
bool record_has_marked_part(const struct input_rules *rules, const struct record *record);

/* Takes from `other` the fields that `record` lacks. */
void record_complete(struct record *record, const struct record *other);

struct recorder;
struct run_spec;

/* Validates a record, and either stores it or rejects it in the recorder's batch. A rejected row is
 * not a failure. The handlers are total_read, profile_read and click_read. */
typedef bool record_handler(struct recorder *recorder, const struct record *record,
                            struct row_source source, struct error *err);

struct shape;

/* The lines from `at` on. Those that start before `stop` are to be read. */
struct shaped_lines {
    const char *at, *stop, *end;
    uint32_t line; /* of `at` */
};

/* Stores rows for as long as they have the shape (shape.h) and are valid, and steps past them. */
typedef bool shaped_handler(struct recorder *recorder, const struct shape *shape,
                            struct shaped_lines *lines, struct error *err);

/* A value that is no field's. It lasts as long as its record. */
struct other_field {
    struct text name; /* a dotted path, if it is nested */
    struct cell cell;
    bool is_ignored; /* the rules pass over it, so it may have a field's name */
};

/* Where a parser sends its records: the state of reading one batch. */
struct recorder {
    const struct input_rules *rules;
    struct time_style times; /* the rules' own, with the zone as it was when the batch began */
    struct batch *batch;
    record_handler *handler;
    shaped_handler *shaped_handler; /* a quicker way for some rows; may be NULL */
    void *context;                  /* for the handler, if it needs one */
    int64_t now;
    const struct run_spec *run; /* that the rows are for; NULL for the stream */
    char delimiter;             /* of a CSV body; otherwise 0 */
    struct text header;         /* the same body up to its first row; otherwise empty */
    bool derives_fields;        /* the rules join or set some */
    struct interner ignored;    /* the first few unknown names */

    bool has_repeated_header; /* as when files have been joined */
    uint64_t key_fingerprint; /* of the ignored fields in a Kafka message's key; otherwise 0 */

    bool keeps_others;
    LIST(struct other_field) others; /* of the record in hand */

    /* Rows come in runs of one minute, so the last start is remembered (bench: ingest). */
    char last_start_text[40];
    size_t last_start_size;
    int64_t last_start;
};

void recorder_init(struct recorder *recorder, const struct input_rules *rules, struct batch *batch,
                   int64_t now, record_handler *handler);
void recorder_free(struct recorder *recorder);

void recorder_derive_fields(const struct recorder *recorder, struct record *record);
/* A parser calls this once it has read a record. It adds the fields that are joined or set. */
static inline void recorder_finish_record(const struct recorder *recorder, struct record *record) {
    if (recorder->derives_fields) recorder_derive_fields(recorder, record);
}

/* Notes that `record` has an unknown field: for the reply's `ignored`, or to reject it.
 * Unless the rules are strict, `record` may be NULL. */
bool recorder_ignore(struct recorder *recorder, struct record *record, struct text name,
                     struct error *err);
/* Adds to `others`, if they are kept. `field` is INPUT_UNKNOWN or INPUT_PASSED_OVER. */
static inline bool recorder_keep_other(struct recorder *recorder, unsigned field, struct text name,
                                       const struct cell *cell, struct error *err) {
    return !recorder->keeps_others ||
           list_push(&recorder->others,
                     ((struct other_field){name, *cell, field == INPUT_PASSED_OVER}), err);
}

/* Logs those of the ignored names that this process hasn't logged yet. */
void recorder_log_ignored(const struct recorder *recorder);

/* Reads a measure's value, in units of its last decimal, as the functions of cell.h do. */
static inline const char *recorder_read_measure(const struct recorder *recorder, unsigned measure,
                                                const struct cell *cell, uint64_t *value) {
    const unsigned decimals = recorder->rules->schema->measures.items[measure].decimals;
    const struct number_style style = {recorder->delimiter, recorder->rules->decimal_mark};
    return decimals || style.decimal_mark ? cell_as_amount(cell, decimals, style, value)
                                          : cell_as_count(cell, value);
}

#define NOT_UTF8_ADVICE                                                                            \
    "is not UTF-8; name the file's encoding, as in --encoding windows-1252 (the parameter encoding)"

/* Rejects a row for one value; `why` goes on from that. */
void recorder_reject(const struct recorder *recorder, struct row_source source, unsigned field,
                     const struct cell *cell, enum reject_code code, const char *why);
/* Rejects a row that lacks a field which it needs. */
void recorder_reject_missing(const struct recorder *recorder, const struct record *record,
                             struct row_source source, unsigned field);
/* Rejects a row for the fields that strict rules don't know, which are each in quotes. */
void recorder_reject_unknown(const struct recorder *recorder, struct row_source source,
                             struct text names);
/* Gives the row's reject the ids that can be read, so that an erasure can find it. */
bool recorder_name_reject(const struct recorder *recorder, const struct record *record,
                          struct row_source source, struct error *err);
void recorder_reject_repeat(const struct recorder *recorder, struct row_source source,
                            const struct record *record, const struct repeat *repeat);

static inline bool recorder_add(struct recorder *recorder, const struct record *record,
                                struct row_source source, struct error *err) {
    return recorder->handler(recorder, record, source, err);
}
