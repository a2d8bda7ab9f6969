/* One row as a parser finds it, and the rules that make it a total or a reject. The JSON and CSV
 * parsers share everything from here on. */
#pragma once

#include "storage/batch.h"

/* The ids come first, numbered as in enum id_kind. */
enum input_field {
    INPUT_START = ID_KINDS,
    INPUT_DIMENSIONS,
    INPUT_MEASURES = INPUT_DIMENSIONS + MOST_DIMENSIONS,
    INPUT_FIELDS = INPUT_MEASURES + MOST_MEASURES,
    INPUT_UNKNOWN = INPUT_FIELDS,
};

enum cell_kind {
    CELL_NULL,
    CELL_INTEGER, /* up to 18 digits with no sign or leading zero, whose value is in `integer` */
    CELL_NUMBER,  /* any other JSON number */
    CELL_BOOLEAN,
    CELL_TEXT,
    CELL_NESTED,
};

struct cell {
    enum cell_kind kind;
    struct text text;
    uint64_t integer;
};

enum { MOST_IGNORED_NAMES = 16 };

struct recorder {
    const struct schema *schema;
    struct batch *batch;
    int64_t now;
    struct span range;       /* that rows must lie in */
    bool strict;             /* an unknown field rejects its row */
    struct interner ignored; /* the first few unknown names */

    /* The row in hand. Its texts are borrowed until recorder_end_row. */
    uint32_t present; /* a bit for each field */
    struct cell cells[INPUT_FIELDS + 1];
    unsigned clashing_field; /* one that came twice, or INPUT_UNKNOWN */
    struct text clashing_text;
    struct text unknown_name; /* if it has such a field, and the recorder is strict */

    /* Rows come in runs of one minute, so the last start is remembered (bench: ingest). */
    char last_start_text[40];
    size_t last_start_size;
    int64_t last_start;
};

void recorder_init(struct recorder *recorder, const struct schema *schema, struct batch *batch,
                   int64_t now);
void recorder_free(struct recorder *recorder);

const char *input_field_name(const struct schema *schema, unsigned field);
/* The field with this name, or INPUT_UNKNOWN. */
unsigned input_field_find(const struct schema *schema, struct text name);
/* Notes that the row in hand has an unknown field: for the reply's `ignored`, or to reject it. */
bool recorder_ignore(struct recorder *recorder, struct text name, struct error *err);

static inline void recorder_begin_row(struct recorder *recorder) {
    recorder->present = 0;
    recorder->clashing_field = INPUT_UNKNOWN;
    recorder->unknown_name.data = NULL;
}

/* Where a parser can read a field's value straight to, before it passes that to recorder_set. A
 * copy would stall on the stores that had just made it (bench: ingest). */
static inline struct cell *recorder_cell(struct recorder *recorder, unsigned field) {
    return &recorder->cells[recorder->present >> field & 1 ? INPUT_UNKNOWN : field];
}

static inline void recorder_set(struct recorder *recorder, unsigned field,
                                const struct cell *cell) {
    if (field == INPUT_UNKNOWN || cell->kind == CELL_NULL) return;
    if (!(recorder->present >> field & 1)) {
        recorder->present |= 1U << field;
        if (cell != &recorder->cells[field]) recorder->cells[field] = *cell;
    } else if (!text_equal(recorder->cells[field].text, cell->text)) {
        recorder->clashing_field = field;
        recorder->clashing_text = cell->text;
    }
}

/* Adds the row to the batch, or rejects it there. Fails only with ERR_NOMEM. */
bool recorder_end_row(struct recorder *recorder, uint32_t line, struct error *err);
