/* Fetches a run's diff: its sums for each account, beside those of the stream or of another run. It
 * reads page by page, so that memory doesn't grow with the number of accounts. */
#pragma once

#include "tools/clickroll/client/client.h"

struct diff_page {
    struct text text; /* the reply as it came */
    json_t *accounts;
    json_t *first; /* the first page's reply, whose totals and drift stand for the whole diff */
    bool is_first, is_last;
};

/* `page` is only lent. */
typedef bool diff_page_reader(void *context, const struct diff_page *page, struct error *err);

/* `path` is the diff's, and has a query string already. Fails if a run changes between pages, and
 * warns if the stream does. */
bool diff_pages_read(struct client *client, const char *path, diff_page_reader *read, void *context,
                     struct error *err);
