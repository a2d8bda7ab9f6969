/* A list of regular expressions for the user agents of bots. */
#pragma once

#include "storage/base/text/text.h"

/* Only this much of an agent is searched. */
enum { LONGEST_AGENT = 2048 };

/* It never changes, so any thread may use it. */
struct agents;

/* Reads a file of patterns (list_file.h). The caller calls agents_free even after a failure. */
bool agents_load(const char *path, struct agents **out, struct error *err);
/* Of the patterns. */
uint64_t agents_hash(const struct agents *agents);
/* Accepts NULL. */
void agents_free(struct agents *agents);

/* What one thread needs to search: room to work in, and a cache of verdicts. */
struct agent_matcher;

/* `agents` must outlive it. */
bool agent_matcher_create(const struct agents *agents, struct agent_matcher **out,
                          struct error *err);
/* Accepts NULL. */
void agent_matcher_free(struct agent_matcher *matcher);

/* A pattern that backtracks too much is given up. If no other matches, `*slow_pattern` is then set
 * to it, for as long as the agents last. */
bool agent_matches(struct agent_matcher *matcher, struct text agent, struct text *slow_pattern);
