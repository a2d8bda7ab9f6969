/* The parsers of what clients send, and of zone files. */
#include "http/auth/jwt.h"
#include "http/auth/token.h"
#include "ingest/clicks/click.h"
#include "ingest/kafka/message.h"
#include "ingest/parse/body_rows.h"
#include "ingest/parse/number.h"
#include "ingest/parse/settings.h"
#include "ingest/parse/splitter.h"
#include "ingest/profiles/profile.h"
#include "ingest/read/body.h"
#include "ingest/totals/doubts.h"
#include "ingest/totals/shaped.h"
#include "ingest/totals/total.h"
#include "storage/base/fs/fs.h"
#include "storage/base/numbers.h"
#include "tests/fuzz/fuzz.h"

#include <inttypes.h>
#include <stdio.h>

enum { NOW = 1800000000, LARGEST_BODY = 1 << 20 };
static struct error err;

enum { OF_CLICKS = 32, OF_PROFILES = 64 }; /* bits of the first byte; both mean reports */

static enum input_kind kind_for(uint8_t choice) {
    if (choice & OF_CLICKS) return choice & OF_PROFILES ? READS_REPORTS : READS_CLICKS;
    return choice & OF_PROFILES ? READS_PROFILES : READS_TOTALS;
}

static struct input_rules rules_for(uint8_t choice) {
    static struct schema schema;
    static const struct renaming renaming = {.field = {"ad", 2}, .name = {"creative.id", 11}};
    static struct text ignored = {"note.x", 6};
    schema = kind_for(choice) == READS_PROFILES ? profile_input_schema(choice & 128 ? 0 : 2)
                                                : schema_default();
    return (struct input_rules){.schema = &schema,
                                .renamings = &renaming,
                                .renaming_count = 1,
                                .ignored = {&ignored, 1, 1},
                                .times = {.zone = zone_utc(), .date_order = choice % 3},
                                .strict = choice & 4,
                                .watermarks = true,
                                .kind = kind_for(choice)};
}

static bool check_click(void *count, struct click *click, struct error *cause) {
    (void)cause;
    require(click->time.seconds >= EARLIEST_START && !text_fault(click->ids[ID_AD], true) &&
            click->id.size <= LONGEST_VALUE && click->values[0].size <= LONGEST_VALUE);
    ++*(size_t *)count;
    return true;
}

/* What is accepted must be read back from the log, or the store would not open again. */
static void check_profile(const struct row_ids *ids, const struct profile_update *update) {
    const struct text name = profile_text(&update->given, PROFILE_NAME),
                      folded = update->folded_name;
    require(!id_is_null(ids->ids[ID_ACCOUNT]) && !(update->given.present & update->cleared));
    for (enum profile_field field = 0; field < PROFILE_FIELDS; field++)
        require(!profile_has(&update->given, field) ||
                profile_kind_has(profile_kind_of(ids), field));
    require(!name.size == !folded.size);
    for (size_t i = 0; i < folded.size; i++) require((uint8_t)folded.data[i] >= ' ');
    struct buffer bytes = {0};
    struct profile again = {0};
    profile_encode(&update->given, &bytes);
    require(profile_decode(buffer_text(&bytes), &again) &&
            text_equal(profile_text(&again, PROFILE_NAME), name));
    buffer_free(&bytes);
}

/* How many rows it accepts or rejects; SIZE_MAX if it is no body. */
static size_t read_body(struct text body, const struct input_rules *rules, bool as_message) {
    struct batch batch;
    struct recorder recorder;
    struct buffer room = {0};
    struct message_reader reader;
    batch_init(&batch, rules->schema, TIER_MINUTE);
    size_t clicks = 0;
    struct click_format format;
    struct click_reader sink = {.format = &format, .take = check_click, .context = &clicks};
    if (rules->kind == READS_CLICKS || rules->kind == READS_REPORTS) {
        require(click_format_init(&format, rules, NULL, 0, &err));
        click_recorder_init(&recorder, &sink, rules, &batch);
    } else if (rules->kind == READS_PROFILES) {
        recorder_init(&recorder, rules, &batch, NOW, profile_read);
    } else {
        total_recorder_init(&recorder, rules, &batch, NOW);
    }
    message_reader_init(&reader, &recorder);
    const struct text key = as_message ? text_split(&body, '|') : TEXT("");
    const bool ok = as_message ? message_read(&reader, 1, key, body.data ? body : key, &err)
                               : body_unpack(&body, rules->encoding, LARGEST_BODY, &room, &err) &&
                                     body_read(&recorder, body, NULL, &err);
    for (size_t i = 0; i < batch.rows.count; i++)
        require(batch.rows.measure[MEASURE_VALID][i] <= LARGEST_TOTAL &&
                batch_start(&batch, i) >= EARLIEST_START &&
                !id_is_null(batch.ids.items[i].ids[ID_AD]));
    for (size_t i = 0; i < batch.profiles.count; i++)
        check_profile(&batch.ids.items[i], &batch.profiles.items[i]);
    struct warnings warnings = {0};
    require(!ok || rules->kind != READS_TOTALS || doubts_warn(&recorder, &warnings, &err));
    warnings_free(&warnings);
    const size_t count =
        ok ? clicks + batch.rows.count + batch.profiles.count + batch.rejected : SIZE_MAX;
    recorder_free(&recorder);
    batch_free(&batch);
    buffer_free(&room);
    return count;
}

static bool judge(void *rules, struct text lines, struct error *cause) {
    return read_body(lines, rules, false) != SIZE_MAX ||
           error_set(cause, ERR_BAD_BODY, "no header");
}

static void read_in_parts(struct text file, struct input_rules *rules) {
    enum { PART_BYTES = 150 };
    struct splitter splitter = {
        .judge = judge, .context = rules, .has_no_header = rules->columns.size != 0};
    struct part part = {0};
    buffer_add_text(&splitter.pending, file);
    while (splitter_take(&splitter, PART_BYTES, CUT_AT_END, &part, &err) &&
           (part.bytes.size || (splitter.pending.size && splitter.format != BODY_EMPTY &&
                                splitter_skip_line(&splitter))))
        require(part.rows.size <= part.bytes.size);
    part_free(&part);
    splitter_free(&splitter);
}

void fuzz_rows(struct text input) {
    const uint8_t choice = take_choice(&input);
    struct input_rules rules = rules_for(choice);
    read_body(input, &rules, choice & 8 && rules.kind != READS_PROFILES);
    if (choice & 16) read_in_parts(input, &rules);
}

void seed_rows(const char *corpus) {
    static const char *const profiles[] = {
        "{\"account\":42,\"name\":\"Straße\",\"tz\":\"Asia/Kolkata\",\"currency\":\"inr\"}\n",
        "[{\"account\":42,\"campaign\":81,\"daily_budget\":5.5,\"total_budget\":null}]",
        "account,campaign,ad,name,daily_budget\n42,81,7,\"Red, 300×250\",\n42,81,,Sale,500\n"};
    struct seeding seeding = {.corpus = corpus};
    for (size_t i = 0; i < COUNT_OF(profiles); i++)
        write_seed(&seeding, (struct text){&(char){OF_PROFILES}, 1}, text_of(profiles[i]));
}

/* The first line has settings, as in field.ad=a+b&columns=a,b, and the rest is a file. */
void fuzz_settings(struct text input) {
    const uint8_t choice = take_choice(&input);
    struct input_rules rules = rules_for(choice);
    struct input_settings settings = {.rules = &rules};
    bool ok = true;
    for (struct text line = text_split(&input, '\n'); ok && line.data;) {
        struct text value = text_split(&line, '&');
        const struct text name = text_split(&value, '=');
        ok = value.size && input_setting_exists(name) &&
             input_settings_apply(&settings, name, value, &err);
    }
    if (ok && input.data) {
        read_body(input, &rules, false);
        read_in_parts(input, &rules);
    }
    input_settings_free(&settings);
}

void seed_settings(const char *corpus) {
    static const char *const files[] = {
        "field.start=day+hour&set.account=42\nTitle\nad|day|hour|valid|note\n7|2026-10-14|10|5|a\n"
        "7|2026-10-14|10|6|b\n--|2026-10-14|10|11|\nGrand Total|||11|\n",
        "columns=ad,start,,valid,end&decimal_mark=,\n7;202610141000;x;1.234;202610141005\n",
        "encoding=windows-1252&field.ad=a+b\n#Fields: a b start valid\n\xe9 2 2026101410 3\n",
        "ignore=x&field.ad=n.a+n.b\n{\"n\":{\"a\":1,\"b\":2},\"start\":20261014,\"valid\":1,\"x\":1}"
        "{\"n\":{\"a\":1,\"b\":2},\"start\":20261014,\"valid\":2,\"x\":2}"};
    struct seeding seeding = {.corpus = corpus};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        write_seed(&seeding, (struct text){&(char){0}, 1}, text_of(files[i]));
}

void fuzz_csv(struct text input) {
    static const char *const headers[] = {
        "ad,start,valid,country\n", "Minute;Ad ID;;Clicks;count\r", "ad\tstart\tinvalid\t\r\n"};
    const uint8_t choice = take_choice(&input);
    struct input_rules rules = rules_for(choice);
    struct buffer file = {0};
    const char *const by_kind[] = {[READS_TOTALS] = headers[choice / 8 % COUNT_OF(headers)],
                                   [READS_CLICKS] = "id,ad,time,invalid,click_id\n",
                                   [READS_REPORTS] = "day,ad,clicks,Keyword,end\n",
                                   [READS_PROFILES] = "account,campaign,name,tz,daily_budget\n"};
    buffer_add_string(&file, by_kind[rules.kind]);
    buffer_add_text(&file, input);
    char *exact = memcpy(malloc(file.size), file.data, file.size);
    require(read_body((struct text){exact, file.size}, &rules, false) != SIZE_MAX ||
            strstr(err.message, "second header"));
    read_in_parts(buffer_text(&file), &rules);
    free(exact);
    buffer_free(&file);
}

/* A sum may be larger than any amount, but the two must agree on what they both read. */
static void check_numbers(struct text input, unsigned decimals, enum number_origin origin) {
    uint64_t amount, sum, again;
    const bool is_amount = !amount_parse(input, decimals, origin, &amount);
    if (sum_parse(input, decimals, &sum)) {
        require(sum <= INT64_MAX);
        require(is_amount ? amount == sum : origin != FROM_JSON || sum > LARGEST_TOTAL);
    }
    sum_parse(input, 0, &sum);
    if (!is_amount) return;
    char plain[2 * U64_DIGITS];
    const uint64_t one = power_of_ten(decimals);
    snprintf(plain, sizeof plain, "%" PRIu64 ".%0*" PRIu64, amount / one, (int)decimals,
             amount % one);
    require(amount <= LARGEST_TOTAL);
    require(!amount_parse(text_of(plain), decimals, FROM_JSON, &again) && again == amount);
    require(sum_parse(text_of(plain), decimals, &again) && again == amount);
}

/* What is read must be written, and read back, as the same. */
void fuzz_times(struct text input) {
    const uint8_t choice = take_choice(&input);
    struct time_style style = {.date_order = choice % 3};
    struct instant first, second;
    require(zone_find(text_of(choice & 4 ? "America/Havana" : "Australia/Lord_Howe"), &style.zone,
                      &err));
    if (instant_parse(input, style, &first, &err) && first.seconds >= 0 &&
        first.seconds < INT64_C(250000000000))
        require(instant_parse(text_of(instant_utc(first.seconds).text), style, &second, &err) &&
                second.seconds == first.seconds);
    duration_parse(input, &(int64_t){0});
    count_parse(input, choice & 8, &(uint64_t){0});
    check_numbers(input, 1 + choice / 16U % MOST_DECIMALS, choice % 3);
    id_tidy(&input, choice & 8);
}

/* As a token, the input is never signed. As claims, it is. */
void fuzz_tokens(struct text input) {
    struct text secret = TEXT("a secret of thirty-two bytes or more");
    struct hmac_key key = hmac_key_of(secret);
    const struct keyring keyring = {.secrets = {&secret, 1, 1}, .keys = {&key, 1, 1}};
    struct grant *grant = NULL;
    struct buffer token = {0};
    require(!token_verify(&keyring, input, NOW, &grant, &err) && !grant);
    jwt_sign(&keyring, input, &token);
    token_verify(&keyring, buffer_text(&token), NOW, &grant, &err);
    grant_release(grant);
    buffer_free(&token);
}

void fuzz_zones(struct text input) {
    struct zone *zone;
    if (!zone_parse(input, &zone, &err)) return;
    for (int64_t instant = 0; instant < INT64_C(5000000000); instant += 123456789) {
        const struct zone_period period = zone_period_at(zone, instant);
        require(period.begin <= instant && instant < period.end);
        zone_first_instant(zone, instant);
        zone_occurrences(zone, instant);
    }
    zone_free(zone);
}
