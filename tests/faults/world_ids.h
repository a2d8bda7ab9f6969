/* The ids of the simulated world, and the small helpers that its files share. */
#pragma once

#include "storage/base/numbers.h"
#include "tests/faults/world.h"

/* Both numbers and texts, each too long to be in a file by chance. Accounts count from 1. */
extern const char *const account_names[1 + ACCOUNTS], *const ad_names[ADS];
const char *campaign_name(unsigned account, unsigned campaign);

/* `name` must be one of those. */
struct id id_named(const char *name);
static inline struct id account_id(unsigned account) { return id_named(account_names[account]); }
static inline struct id ad_id(unsigned ad) { return id_named(ad_names[ad]); }

static inline uint8_t first_owner(unsigned ad) { return (uint8_t)(1 + ad / 2); }

static inline uint8_t owner_of(const struct model *model, unsigned ad) {
    return model->accounts[ad] ? model->accounts[ad] : first_owner(ad);
}

static inline bool has_bit(unsigned bits, unsigned bit) { return bits >> bit & 1; }

static inline unsigned below(uint64_t *seed, unsigned bound) {
    return (unsigned)(mix_bits(mix_bits(++*seed)) % bound);
}

_Noreturn void give_up(const struct error *err);
#define need(ok, err) ((ok) ? (void)0 : give_up(err))
