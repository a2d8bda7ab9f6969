#include "ingest/clicks/events.h"

#include "storage/base/checksum.h"

static bool read_kind(const struct event_setting *setting, const struct schema *schema,
                      struct event_kind *kind, struct error *err) {
    *kind = (struct event_kind){.name = setting->name};
    for (unsigned i = 0; i < setting->target_count; i++) {
        const struct text target = setting->targets[i];
        const int measure = column_defs_find(&schema->measures, target);
        if (text_is(target, "click"))
            kind->adds |= ADDS_CLICK;
        else if (measure >= BUILT_IN_MEASURES)
            kind->adds |= 1U << measure;
        else
            return error_set(
                err, ERR_INVALID,
                "events: %.*s: \"%.*s\" is neither click nor one of the config's measures",
                TEXT_SHOWN(setting->name), TEXT_SHOWN(target));
    }
    return true;
}

static unsigned choose_redirect_kind(struct events *events) {
    const int named = events_find(events, TEXT("click"));
    if (named >= 0 && events->kinds[named].adds & ADDS_CLICK) return (unsigned)named;
    for (unsigned i = 0; i < events->count; i++)
        if (events->kinds[i].adds == ADDS_CLICK) return i;
    events->kinds[events->count] =
        (struct event_kind){events->is_configured ? TEXT("redirect") : TEXT("click"), ADDS_CLICK};
    return events->count++;
}

bool events_init(struct events *events, const struct event_setting *settings, size_t count,
                 const struct schema *schema, struct error *err) {
    *events = (struct events){.is_configured = count > 0, .count = (unsigned)count};
    for (size_t i = 0; i < count; i++)
        if (!read_kind(&settings[i], schema, &events->kinds[i], err)) return false;
    events->of_redirect = choose_redirect_kind(events);
    return events_find(events, events->kinds[events->of_redirect].name) ==
               (int)events->of_redirect ||
           error_set(err, ERR_INVALID,
                     "events: redirect must add to click, since no other kind is just a click");
}

int events_find(const struct events *events, struct text name) {
    for (unsigned i = 0; i < events->count; i++)
        if (text_equal(events->kinds[i].name, name)) return (int)i;
    return -1;
}

bool event_amounts(const struct event_kind *kind, bool is_valid, const struct schema *schema,
                   uint64_t amounts[MOST_MEASURES]) {
    const bool is_click = kind->adds & ADDS_CLICK;
    amounts[MEASURE_VALID] = is_click && is_valid;
    amounts[MEASURE_INVALID] = is_click && !is_valid;
    for (unsigned m = BUILT_IN_MEASURES; m < schema->measures.count; m++) {
        const struct column_def *def = &schema->measures.items[m];
        if (is_valid && kind->adds >> m & 1) amounts[m] += power_of_ten(def->decimals);
        if (!is_valid && def->money == MONEY_YES) amounts[m] = 0;
    }
    return is_valid ? kind->adds != 0 : is_click;
}

bool warn_of_invalid_amounts(const struct schema *schema, const uint64_t *from_invalid,
                             struct warnings *warnings, struct error *err) {
    struct buffer amounts = {0};
    for (unsigned m = BUILT_IN_MEASURES; m < schema->measures.count; m++) {
        const struct column_def *def = &schema->measures.items[m];
        if (def->money == MONEY_UNSAID && from_invalid[m])
            buffer_printf(&amounts, "%s%s to %s", amounts.size ? ", and " : "",
                          amount_text(from_invalid[m], def->decimals).text, def->name);
    }
    const bool ok =
        !amounts.size ||
        warnings_add(
            warnings, WARN_INVALID_AMOUNTS, err,
            "invalid clicks added %s. If it is billed, give it \"money\":true in the config's measures; \"money\":false says that this is meant",
            buffer_string(&amounts));
    buffer_free(&amounts);
    return ok;
}

/* Those from FIRST_COUNT_SIGN on say how many clicks the record is. */
static const char *const sign_names[EVENT_SIGNS] = {"event",   "event_type", "type",   "click",
                                                    "clicked", "is_click",   "clicks", "label"};
enum { FIRST_COUNT_SIGN = 3 };

static bool is_other_than_one(const struct cell *cell) {
    return text_is_any_case(cell->text, "false") ||
           (cell->text.size <= 6 && text_to_u64(cell->text, &(uint64_t){0}) &&
            !text_is(cell->text, "1"));
}

static unsigned note_value(struct event_signs *signs, unsigned sign, const struct cell *cell) {
    if (cell->kind == CELL_NULL || !cell->text.size) return 0;
    const unsigned bit = 1U << sign;
    if (sign >= FIRST_COUNT_SIGN && is_other_than_one(cell)) signs->varying |= bit;
    if (signs->varying & bit) return bit;
    const uint64_t value = checksum(cell->text, 0) | 1;
    uint64_t first = signs->first_values[sign];
    if (!first && atomic_compare_exchange_strong(&signs->first_values[sign], &first, value))
        return 0;
    if (first != value) signs->varying |= bit;
    return first != value ? bit : 0;
}

/* Most names can be ruled out by their first letter (bench: rollup). */
static int find_sign(struct text name) {
    for (int sign = 0; name.size && sign < EVENT_SIGNS; sign++)
        if (ascii_lower(name.data[0]) == sign_names[sign][0] &&
            names_match(name, text_of(sign_names[sign])))
            return sign;
    return -1;
}

unsigned event_signs_note(struct event_signs *signs, const struct recorder *recorder,
                          const struct record *record) {
    const struct cell *event = record_cell(record, INPUT_EVENT);
    unsigned varying = event ? note_value(signs, 0, event) : 0;
    for (size_t i = 0; i < recorder->others.count; i++) {
        const struct other_field *other = &recorder->others.items[i];
        const int sign = other->is_ignored ? -1 : find_sign(other->name);
        if (sign >= 0) varying |= note_value(signs, (unsigned)sign, &other->cell);
    }
    return varying;
}

bool warn_of_event_signs(unsigned varying, struct warnings *warnings, struct error *err) {
    if (!varying) return true;
    const char *name = sign_names[__builtin_ctz(varying)];
    return warnings_add(
        warnings, WARN_EVENTS, err,
        "the field \"%s\" has several values, or says that a record isn't one click, but every "
        "record was counted as a click. If some are impressions or other events, map it with "
        "--field event=%s, and give the config such events as {\"events\":{\"0\":[],\"1\":"
        "[\"click\"]}}. If it is a count, use clickroll import. Otherwise list it under ignore",
        name, name);
}
