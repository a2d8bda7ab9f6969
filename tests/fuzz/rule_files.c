/* The target for the rules' two files. The input's first line is an agent or an address to look
 * for, and the rest is the file. */
#include "ingest/clicks/rules/agents.h"
#include "ingest/clicks/rules/list_file.h"
#include "ingest/clicks/rules/networks.h"
#include "storage/base/fs/fs.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

static struct error err;

static struct path file_with(struct text bytes) {
    static int file = -1;
    if (file < 0) file = memfd_create("rules", 0);
    require(ftruncate(file, 0) == 0 &&
            pwrite(file, bytes.data, bytes.size, 0) == (ssize_t)bytes.size);
    return path_format("/proc/self/fd/%d", file);
}

struct scan {
    struct text wanted;
    bool is_found, is_unsure;
};

static int match_plainly(struct text pattern, struct text agent, uint32_t options) {
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern.data, pattern.size,
                                     PCRE2_CASELESS | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | options,
                                     &(int){0}, &(size_t){0}, NULL);
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    pcre2_match_context *limits = pcre2_match_context_create(NULL);
    pcre2_set_match_limit(limits, 10000);
    const int result = pcre2_match(code, (PCRE2_SPTR)agent.data, agent.size, 0, 0, match, limits);
    pcre2_match_context_free(limits);
    pcre2_match_data_free(match);
    pcre2_code_free(code);
    return result < 0 ? result : 0;
}

/* PCRE2's own shortcuts change what a few patterns match. */
static bool scan_pattern(void *context, struct text pattern, struct error *cause) {
    (void)cause;
    struct scan *scan = context;
    const int result = match_plainly(pattern, scan->wanted, 0);
    scan->is_found |= result == 0;
    scan->is_unsure |= (result && result != PCRE2_ERROR_NOMATCH) ||
                       result != match_plainly(pattern, scan->wanted, PCRE2_NO_START_OPTIMIZE);
    return true;
}

static void check_agents(const char *path, struct text agent) {
    struct agents *agents;
    struct agent_matcher *matcher = NULL;
    if (agents_load(path, &agents, &err)) {
        struct scan scan = {.wanted = utf8_cut(agent, LONGEST_AGENT)};
        struct text slow = {0};
        require(agent_matcher_create(agents, &matcher, &err) &&
                list_file_read(path, scan_pattern, &scan, &err));
        require(agent_matches(matcher, agent, &slow) == scan.is_found || scan.is_unsure ||
                slow.size);
    } else {
        require(err.code == ERR_INVALID && strstr(err.message, path));
    }
    agent_matcher_free(matcher);
    agents_free(agents);
}

static bool scan_range(void *context, struct text line, struct error *cause) {
    struct scan *scan = context;
    struct networks one = {0};
    ip_address address;
    require(networks_add(&one, text_trim(text_split(&line, '#')), cause) &&
            networks_finish(&one, cause));
    scan->is_found |= ip_parse(scan->wanted, &address) && networks_hold(&one, address);
    networks_free(&one);
    return true;
}

static void check_networks(const char *path, struct text ip) {
    struct networks networks = {0};
    struct scan scan = {.wanted = ip};
    ip_address address;
    if (!networks_load(&networks, path, &err))
        require(err.code == ERR_INVALID && strstr(err.message, path));
    else if (ip_parse(ip, &address))
        require(list_file_read(path, scan_range, &scan, &err) &&
                networks_hold(&networks, address) == scan.is_found);
    networks_free(&networks);
}

void fuzz_rules(struct text input) {
    const uint8_t choice = take_choice(&input);
    const struct text wanted = text_split(&input, '\n');
    const struct path path = file_with(input.data ? input : wanted);
    (choice & 1 ? check_agents : check_networks)(path.text, wanted);
}
