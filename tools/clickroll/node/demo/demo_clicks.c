#include "tools/clickroll/node/demo/demo_clicks.h"

#include "ingest/parse/body_rows.h"
#include "storage/base/text/json_writer.h"
#include "storage/base/time/clock.h"

#include <inttypes.h>

enum { USUAL_DELAY_SECONDS = 5, ROWS_PER_REPEAT = 15 };

static const char config[] =
    "{\n"
    "  \"dimensions\": [\"country\", \"device\", \"reason\"],\n"
    "  \"measures\": [\"impressions\", {\"name\": \"cost\", \"decimals\": 6, \"money\": true}],\n"
    "  \"ratios\": {\"ctr\": \"valid/impressions\", \"cpc\": \"cost/valid\"},\n"
    "  \"budgets\": {\"measure\": \"cost\"},\n"
    "  \"clicks\": {\"secret_file\": \"click-secrets\", \"finalize_after\": \"6h\"},\n"
    "  \"rules\": {\"min_delay_ms\": 333, \"agents\": \"bots.txt\",\n"
    "            \"networks\": \"data-centres.txt\", \"dimension\": \"reason\"}\n"
    "}\n";

static bool write_in(const char *directory, const char *name, struct text contents,
                     struct error *err) {
    return fs_write_file(fs_system(), path_format("%s/%s", directory, name).text, contents, err);
}

bool demo_write_config(const char *directory, struct error *err) {
    char secret[2 * U64_HEX_DIGITS];
    u64_to_hex(u64_to_hex(secret, unguessable_u64()), unguessable_u64());
    return write_in(directory, DEMO_CONFIG_FILE, text_of(config), err) &&
           write_in(directory, "click-secrets", (struct text){secret, sizeof secret}, err) &&
           write_in(directory, "bots.txt", TEXT("crawler\n"), err) &&
           write_in(directory, "data-centres.txt", TEXT("203.0.113.0/24\n"), err);
}

static void write_click(struct buffer *out, const struct demo_row *row, uint64_t number) {
    const bool is_invalid = number >= row->valid;
    const bool is_too_fast = is_invalid && row->reason == REASON_TOO_FAST,
               is_bot = is_invalid && row->reason == REASON_BOT,
               is_hosted = is_invalid && row->reason == REASON_DATA_CENTRE;
    buffer_printf(out, "{\"id\":\"%" PRIu64 "-%" PRIu64 "\",\"ip\":\"%s.%" PRIu64 "\"", row->serial,
                  number, is_hosted ? "203.0.113" : "198.51.100", (row->serial + number) % 256);
    json_add_text(out, "agent", text_of(is_bot ? "ExampleCrawler/1.0" : "Mozilla/5.0"));
    json_add_number(out, "time", (uint64_t)row->time);
    json_add_number(out, "shown", (uint64_t)row->time - (is_too_fast ? 0 : USUAL_DELAY_SECONDS));
    json_add_number(out, "account", row->account);
    json_add_number(out, "campaign", row->campaign);
    json_add_number(out, "ad", row->ad);
    json_add_text(out, "country", text_of(row->country));
    json_add_text(out, "device", text_of(row->device));
    json_add_number(out, "impressions", number ? 0 : row->impressions);
    json_add_amount(out, "cost", row->price_micros, 6);
    json_end_line(out);
}

void demo_write_clicks(struct buffer *lines, const struct demo_row *row) {
    for (uint64_t number = 0; number < row->valid + row->invalid; number++)
        write_click(lines, row, number);
    if (row->serial % ROWS_PER_REPEAT == 0) write_click(lines, row, 0);
}

bool demo_send_clicks(const struct click_parts *parts, struct text lines, struct error *err) {
    if (!lines.size) return true;
    struct collector *collector = parts->collector;
    struct saving saving = {0};
    struct collection collection;
    const unsigned epoch = collector_enter(collector);
    collection_init(&collection, collector, &collector->format->rules, parts->outlet, &saving);
    const bool ok = body_read(&collection.recorder, lines, NULL, err) &&
                    (!saving.count || parts->outlet->save(parts->outlet->context, &saving, err));
    collector_leave(collector, epoch);
    if (ok) collection_report(&collection, &(struct warnings){0});
    collection_free(&collection);
    buffer_free(&saving.entries);
    return ok;
}

bool demo_sign_link(const struct link_keys *keys, const char *url, struct buffer *token,
                    struct error *err) {
    struct buffer claims = {0};
    buffer_printf(&claims,
                  "{\"id\":\"first\",\"ad\":\"" DEMO_LINK_AD "\",\"url\":\"%s\",\"iat\":%" PRId64
                  "}",
                  url, clock_now() - USUAL_DELAY_SECONDS);
    jwt_sign(&keys->keyring, buffer_text(&claims), token);
    const bool ok = buffer_check(&claims, err) && buffer_check(token, err);
    buffer_free(&claims);
    return ok;
}
