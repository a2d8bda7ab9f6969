/* One pass over some of the archive's files, which replaces each that an edit changes. */
#pragma once

#include "ingest/clicks/archive/upkeep.h"
#include "ingest/parse/json/json.h"

#define REWRITE_SUFFIX ".rewritten"

/* Set the first three. A pass puts this first in a struct of its own. */
struct rewriting {
    struct archive *archive;
    /* Appends what becomes of a file's lines. */
    bool (*edit)(struct rewriting *rewriting, const struct archived_file *file, struct text lines,
                 struct buffer *out, struct error *err);
    const struct click_format *format;

    struct job job;
    struct error damage; /* the first; ERR_NONE if there is none */
};

void rewriting_begin(struct rewriting *rewriting, const char *job_name);
/* A damaged file is no failure yet, but leaves `is_done` false. */
bool rewriting_file(struct rewriting *rewriting, const struct archived_file *file, bool *is_done,
                    struct error *err);
/* Fails if the pass wasn't `ok`, or met a damaged file. */
bool rewriting_end(struct rewriting *rewriting, bool ok, struct error *err);

/* Takes a line, with its end, off `lines`. */
struct text take_line(struct text *lines);

/* Steps through the members of a line in the standard form (line.h). */
struct line_members {
    struct json json;
    struct text whole; /* the member in hand, with the brace or comma before it */
    struct text name;
    struct cell value;
};

struct line_members line_members_of(struct text line);
bool line_members_next(struct line_members *members);
/* Appends what follows the last member, and frees the rest. */
void line_members_end(struct line_members *members, struct buffer *out);
