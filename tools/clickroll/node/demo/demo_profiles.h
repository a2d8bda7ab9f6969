/* The names, zones and budgets of the made-up advertisers of `clickroll demo`. */
#pragma once

#include "storage/store.h"

enum { DEMO_ADS = 300, DEMO_ADS_PER_CAMPAIGN = 6, DEMO_CAMPAIGNS_PER_ACCOUNT = 7 };
enum {
    DEMO_FIRST_ACCOUNT = 1001,
    DEMO_FIRST_CAMPAIGN = 501,
    DEMO_CAMPAIGNS = DEMO_ADS / DEMO_ADS_PER_CAMPAIGN + 1
};

/* Ads are numbered from 1. */
static inline uint64_t demo_campaign_of(uint64_t ad) {
    return DEMO_FIRST_CAMPAIGN + ad / DEMO_ADS_PER_CAMPAIGN;
}
static inline uint64_t demo_account_of(uint64_t campaign) {
    return DEMO_FIRST_ACCOUNT + (campaign - DEMO_FIRST_CAMPAIGN) / DEMO_CAMPAIGNS_PER_ACCOUNT;
}

/* The first campaigns get budgets near `daily_micros`, which is what each spends in a day. */
bool demo_write_profiles(struct store *store, const uint64_t daily_micros[DEMO_CAMPAIGNS],
                         struct error *err);
