/* The columns of a reply's list, which are the same in every format: the bucket, each group and its
 * name, the figures, those of the previous range, and finality. Their names are decided here.
 * Private to this folder. */
#pragma once

#include "http/api/render/render.h"

enum { MOST_COLUMNS = 1 + MOST_FIELDS + ID_KINDS + 2 * MOST_FIGURES + 1 };

struct reply_column {
    enum { CELL_BUCKET, CELL_LABEL, CELL_NAME, CELL_FIGURE, CELL_PREVIOUS, CELL_FINALITY } cell;
    unsigned index; /* of its group, or its figure */
    /* Its name in CSV and in columns is both. In a JSON row, a previous figure has no prefix. */
    const char *prefix, *name;
};

struct layout {
    unsigned count;
    struct reply_column columns[MOST_COLUMNS];
    const char *previous_name; /* of the object that has the previous figures */
};

void layout_make(struct layout *layout, const struct answer *answer);

/* A group's cell. */
void write_label(const struct answer *answer, unsigned group, struct label label, bool is_csv,
                 struct buffer *out);
void write_finality(const struct answer *answer, bool is_final, bool is_csv, struct buffer *out);

/* The lists. Rows in JSON each end with a comma. */
void write_rows(const struct answer *answer, const struct layout *layout, bool is_csv,
                struct buffer *out);
void write_columns(const struct answer *answer, const struct layout *layout, struct buffer *out);
/* A member, or an element, that is null for a ratio with no value. */
void json_add_figure(struct buffer *out, const char *name, const struct figures *figures,
                     unsigned figure, const uint64_t *sums);
