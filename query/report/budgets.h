/* How much each campaign has spent of its budgets, and so whether an ad server should go on. The
 * spend comes from the engine: one query for all time, and one for each "today" that the accounts'
 * zones have. */
#pragma once

#include "query/engine.h"

enum budget_period { BUDGET_DAILY, BUDGET_TOTAL, BUDGET_PERIODS };
enum budget_state { BUDGET_SERVE, BUDGET_SLOW, BUDGET_STOP, BUDGET_STATES };

struct budget_spec {
    unsigned measure;       /* that is spent */
    struct filters filters; /* on accounts and campaigns */
    int64_t now;
};

struct campaign_budget {
    uint64_t key; /* of its profile */
    struct id account, campaign;
    struct span today;
    enum budget_state state;
    /* Amounts are in the measure's units. */
    struct spending {
        bool has_budget;
        uint64_t budget, spent;
    } periods[BUDGET_PERIODS];
};

/* Starts as {0}. */
struct budget_report {
    LIST(struct campaign_budget) campaigns; /* in order of account and campaign */
    struct warnings warnings;
};

/* The caller calls budget_report_free whatever happens. */
bool budget_report_make(const struct session *session, const struct budget_spec *spec,
                        struct budget_report *out, struct error *err);
void budget_report_free(struct budget_report *report);
