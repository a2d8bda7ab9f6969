/* Writes the HTTP requests that click_driver sends, and their true counts to standard error.
 *
 *   click_gen links|clicks|probed|ids FIRST COUNT PER_BODY BEGIN
 *
 * links   signed redirects, all valid, as a proxy passes them on from browsers
 * clicks  bodies of JSON Lines, whose times go on from BEGIN (Unix seconds) at 58,000 a second.
 *         3% are repeats; of the rest, 3% are bots, 2% come from data centres, 1% are too fast,
 *         and 1% are by a few eager viewers. Every other click has a viewer of its own.
 * probed  the same, but body N ends with the only click of the ad probe-N
 * ids     bodies of CSV, with only an id and an ad
 *
 * Ids are made from the numbers that go on from FIRST. No count depends on the order of arrival.
 * It reads the files that click_lists.py writes, from the working directory. */
#include <inttypes.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum { CLICKS_PER_SECOND = 58000, ADS = 50000, LINE_BYTES = 1024, MOST_LINES = 1 << 16 };
enum { PER_MINUTE = 5, EAGER_VIEWERS = 500, MOST_MINUTES = 600, REPEAT_REACH = 100000 };

/* Ads, campaigns and accounts are numbered from here, clear of gen.c's. */
enum { FIRST_ID = 900000000 };

/* This bit is clear throughout click_lists.py's networks, and set in every viewer's address: in
 * the last 16 bits of IPv4, and in the third group of IPv6. */
enum { VIEWER_BIT = 0x400 };

enum kind { VALID, TOO_FAST, BOT, DATA_CENTRE, RATE, REPEAT, KINDS };

struct lines {
    char *text[MOST_LINES];
    size_t count;
};

struct click {
    uint64_t id;
    unsigned ad, cents;
    int64_t time_ms, shown_ms;
    const char *country, *device, *agent;
    char ip[48];
    enum kind kind;
    unsigned eager_viewer; /* if its kind is RATE */
};

static struct lines browsers, crawlers, hosts, secrets;
static uint64_t first, counts[KINDS], valid_cents;
static int64_t begin;

static void require(bool holds, const char *problem) {
    if (holds) return;
    fprintf(stderr, "click_gen: %s\n", problem);
    exit(1);
}

static void read_lines(const char *path, struct lines *lines) {
    FILE *file = fopen(path, "r");
    require(file, path);
    for (char line[LINE_BYTES]; lines->count < MOST_LINES && fgets(line, sizeof line, file);)
        lines->text[lines->count++] = strndup(line, strcspn(line, "\n"));
    fclose(file);
    require(lines->count, path);
}

/* SplitMix64, whose first draw is different for every seed. */
static uint64_t draw(uint64_t *state) {
    uint64_t x = *state += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

/* Below `bound`, and more often small. */
static unsigned draw_skewed(uint64_t *state, size_t bound) {
    const double uniform = (double)(draw(state) >> 11) / 0x1p53;
    return (unsigned)(uniform * uniform * uniform * (double)bound);
}

/* Each viewer below 2^30 has another address. One in eight is IPv6. */
static void set_address(struct click *click, uint64_t viewer) {
    const unsigned bits = (unsigned)(viewer * 0x2545f491) & 0x3fffffff;
    const unsigned high = bits >> 15, low = (bits & 0x7c00) << 1 | VIEWER_BIT | (bits & 0x3ff);
    if (viewer % 8)
        sprintf(click->ip, "%u.%u.%u.%u", 128 + (high >> 8), high & 255, low >> 8, low & 255);
    else
        sprintf(click->ip, "2a02:%x:%x:1::%x", high, low, bits % 0xfff1);
}

static struct click valid_click(uint64_t number) {
    static const char *const countries[] = {"US", "IN", "BR", "GB", "DE", "JP", "FR", "MX",
                                            "CA", "ID", "ES", "IT", "AU", "PL", "NL", "SE"};
    static const char *const devices[] = {"mobile", "desktop", "tablet"};
    uint64_t state = number;
    struct click click = {.id = draw(&state), .kind = VALID};
    click.ad = draw_skewed(&state, ADS);
    click.cents = 1 + draw_skewed(&state, 400);
    click.time_ms = 1000 * begin + (int64_t)((number - first) * 1000 / CLICKS_PER_SECOND);
    click.shown_ms = click.time_ms - 1000 - draw_skewed(&state, 60000);
    click.country = countries[draw_skewed(&state, COUNT_OF(countries))];
    click.device = devices[draw_skewed(&state, COUNT_OF(devices))];
    click.agent = browsers.text[draw_skewed(&state, browsers.count)];
    set_address(&click, EAGER_VIEWERS + number);
    return click;
}

static struct click any_click(uint64_t number) {
    struct click click = valid_click(number);
    const uint64_t percentile = click.id % 100;
    uint64_t choice = click.id / 100;
    if (percentile < 3) {
        click.kind = BOT;
        click.agent = crawlers.text[choice % crawlers.count];
    } else if (percentile < 5) {
        click.kind = DATA_CENTRE;
        snprintf(click.ip, sizeof click.ip, "%s", hosts.text[choice % hosts.count]);
    } else if (percentile < 6) {
        click.kind = TOO_FAST;
        click.shown_ms = click.time_ms - (int64_t)(choice % 300);
    } else if (percentile < 7) {
        click.kind = RATE;
        click.eager_viewer = draw_skewed(&choice, EAGER_VIEWERS);
        click.agent = browsers.text[click.eager_viewer % browsers.count];
        click.cents = 25; /* so that it doesn't matter which of them are the valid ones */
        set_address(&click, click.eager_viewer);
    }
    return click;
}

static void tally(const struct click *click) {
    static unsigned made[MOST_MINUTES][EAGER_VIEWERS];
    enum kind kind = click->kind;
    if (kind == RATE) {
        const int64_t minute = click->time_ms / 60000 - begin / 60;
        require(minute < MOST_MINUTES, "there are too many clicks");
        if (++made[minute][click->eager_viewer] <= PER_MINUTE) kind = VALID;
    }
    counts[kind]++;
    if (kind == VALID) valid_cents += click->cents;
}

/* The members that a click and a link have in common. */
static char *add_fields(char *out, const struct click *click) {
    return out + sprintf(out,
                         "{\"id\":\"%016" PRIx64 "\",\"ad\":%u,\"campaign\":%u,\"account\":%u,"
                         "\"country\":\"%s\",\"device\":\"%s\",\"cost\":%u.%02u",
                         click->id, FIRST_ID + click->ad, FIRST_ID + click->ad / 5,
                         FIRST_ID + click->ad / 50, click->country, click->device,
                         click->cents / 100, click->cents % 100);
}

/* Writing the date is slow, so the text of recent seconds is kept. */
static char *add_time(char *out, int64_t ms) {
    static struct second {
        time_t number;
        char text[32];
    } recent[128];
    struct second *second = &recent[(size_t)(ms / 1000) % COUNT_OF(recent)];
    if (second->number != ms / 1000) {
        second->number = ms / 1000;
        strftime(second->text, sizeof second->text, "\"%FT%T.", gmtime(&second->number));
    }
    out = stpcpy(out, second->text);
    for (int unit = 100; unit; unit /= 10) *out++ = (char)('0' + ms / unit % 10);
    return stpcpy(out, "Z\"");
}

static char *add_click(char *out) {
    static uint64_t made, state;
    const bool is_repeat = made && draw(&state) % 100 < 3;
    const uint64_t reach = made < REPEAT_REACH ? made : REPEAT_REACH;
    const struct click click =
        any_click(first + (is_repeat ? made - 1 - draw(&state) % reach : made++));
    if (is_repeat)
        counts[REPEAT]++;
    else
        tally(&click);
    out = add_fields(out, &click);
    out = add_time(stpcpy(out, ",\"time\":"), click.time_ms);
    out = add_time(stpcpy(out, ",\"shown\":"), click.shown_ms);
    return out + sprintf(out, ",\"ip\":\"%s\",\"agent\":\"%s\"}\n", click.ip, click.agent);
}

static char *add_probe(char *out, uint64_t body) {
    counts[VALID]++;
    return out +
           sprintf(out, "{\"id\":\"p%" PRIu64 "\",\"ad\":\"probe-%" PRIu64 "\"}\n", body, body);
}

static char *add_id(char *out) {
    const uint64_t number = first + counts[VALID]++;
    return out + sprintf(out, "c%" PRIx64 ",%u\n", number, (unsigned)(1 + number % 97));
}

static void write_bodies(const char *form, uint64_t count, uint64_t per_body) {
    const bool is_ids = strcmp(form, "ids") == 0, is_probed = strcmp(form, "probed") == 0;
    char *body = malloc((per_body + 1) * LINE_BYTES);
    require(body, "no memory");
    for (uint64_t done = 0; done < count;) {
        char *out = stpcpy(body, is_ids ? "id,ad\n" : "");
        const uint64_t number = done / per_body;
        const uint64_t end = done + per_body < count ? done + per_body : count;
        while (done < end) {
            const bool is_last = ++done == end;
            out = is_ids                 ? add_id(out)
                  : is_probed && is_last ? add_probe(out, number)
                                         : add_click(out);
        }
        printf("POST /v1/clicks HTTP/1.1\r\nHost: localhost\r\nContent-Type: %s\r\n"
               "Content-Length: %td\r\n\r\n",
               is_ids ? "text/csv" : "application/x-ndjson", out - body);
        fwrite(body, 1, (size_t)(out - body), stdout);
    }
    free(body);
}

static char *add_base64url(char *out, const void *bytes, size_t size) {
    EVP_EncodeBlock((unsigned char *)out, bytes, (int)size);
    for (; *out && *out != '='; out++) {
        if (*out == '+') *out = '-';
        if (*out == '/') *out = '_';
    }
    *out = '\0';
    return out;
}

static void sign(const char *claims, char *token) {
    static const char header[] = "{\"alg\":\"HS256\",\"typ\":\"JWT\"}";
    unsigned char mac[32];
    char *out = add_base64url(token, header, strlen(header));
    out = add_base64url(stpcpy(out, "."), claims, strlen(claims));
    require(HMAC(EVP_sha256(), secrets.text[0], (int)strlen(secrets.text[0]),
                 (const unsigned char *)token, (size_t)(out - token), mac, NULL),
            "could not sign");
    add_base64url(stpcpy(out, "."), mac, sizeof mac);
}

static void write_link(uint64_t number) {
    const struct click click = valid_click(number);
    char claims[LINE_BYTES], token[2 * LINE_BYTES];
    tally(&click);
    sprintf(add_fields(claims, &click),
            ",\"url\":\"https://shop.example/autumn?utm_content=%u\",\"iat\":%" PRId64 ".25}",
            click.ad, begin - 2 - (int64_t)(click.id % 60));
    sign(claims, token);
    printf("GET /c/%s HTTP/1.1\r\nHost: localhost\r\nUser-Agent: %s\r\nAccept: text/html,*/*\r\n"
           "Referer: https://news.example/\r\nX-Forwarded-For: %s\r\n\r\n",
           token, click.agent, click.ip);
}

int main(int argc, char **argv) {
    require(argc == 6, "usage: click_gen links|clicks|probed|ids FIRST COUNT PER_BODY BEGIN");
    first = strtoull(argv[2], NULL, 10);
    const uint64_t count = strtoull(argv[3], NULL, 10), per_body = strtoull(argv[4], NULL, 10);
    begin = strtoll(argv[5], NULL, 10);
    require(per_body, "PER_BODY must be at least 1");
    read_lines("browsers.txt", &browsers);
    read_lines("crawlers.txt", &crawlers);
    read_lines("hosts.txt", &hosts);
    read_lines("secrets.txt", &secrets);

    if (strcmp(argv[1], "links") == 0)
        for (uint64_t i = 0; i < count; i++) write_link(first + i);
    else
        write_bodies(argv[1], count, per_body);
    require(fflush(stdout) == 0 && !ferror(stdout), "could not write");
    fprintf(stderr,
            "{\"valid\":%" PRIu64 ",\"too_fast\":%" PRIu64 ",\"bot\":%" PRIu64
            ",\"data_centre\":%" PRIu64 ",\"rate\":%" PRIu64 ",\"repeats\":%" PRIu64
            ",\"valid_cents\":%" PRIu64 "}\n",
            counts[VALID], counts[TOO_FAST], counts[BOT], counts[DATA_CENTRE], counts[RATE],
            counts[REPEAT], valid_cents);
    return 0;
}
