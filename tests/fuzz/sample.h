/* A small store with rows and profiles, for the targets that need one. */
#pragma once

#include "query/engine.h"

#define SAMPLE_DIRECTORY "/d"
enum { SAMPLE_NOW = 1792065600 }; /* 2026-10-15T12:00Z */

/* One of its accounts, and a word that is in every name of the others. */
#define SAMPLE_ACCOUNT "42"
#define SAMPLE_FOREIGN_WORD "Foreign"

/* Its log has one record of profiles, which needs no earlier ids, and then the rest. */
struct store *sample_open(struct fs *fs);

/* Lists all the profiles that `search` finds, and works out the budgets. Either may fail. */
void read_profiles(const struct session *session, struct text search);
