/* The header and the first rows of a CSV body, from which column_guess.h guesses what its columns
 * hold. */
#pragma once

#include "ingest/parse/csv/csv.h"

/* Starts as {0}. The caller calls sample_free even after a failure. */
struct sample {
    struct text heading; /* the titles and the header, as they were written */
    char delimiter;
    struct text_list names;
    struct text_list cells; /* row after row; only rows as wide as the header are kept */
    size_t row_count;
    struct arena texts;
};

/* For a body with no usable header, which is then taken to be the first of its widest rows. */
bool sample_read_likeliest(struct sample *sample, struct text body, struct error *err);
/* `header` has just read the header of `body`. */
bool sample_read(struct sample *sample, struct text body, const struct csv *header,
                 struct error *err);
void sample_free(struct sample *sample);

static inline struct text sample_cell(const struct sample *sample, size_t row, int column) {
    return sample->cells.items[row * sample->names.count + (size_t)column];
}
/* The column's first cell that is neither empty nor a label such as Total; or an empty text. */
struct text sample_value(const struct sample *sample, int column);
