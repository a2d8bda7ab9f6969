#include "http/server/head.h"

#include <strings.h>

/* `part` must lie in the head's own bytes, before a byte that is no longer needed. */
static struct text terminated(struct text part) {
    ((char *)part.data)[part.size] = '\0';
    return part;
}

static struct text take_line(struct text *rest) {
    struct text line = text_split(rest, '\n');
    if (line.size && line.data[line.size - 1] == '\r') line.size--;
    return line;
}

/* A request to a proxy has a scheme and a host before its path. */
static void read_target(struct head *head, struct text target) {
    struct text query = text_split(&target, '#'), path = text_split(&query, '?');
    if (text_skip(&path, "http://") || text_skip(&path, "https://"))
        while (path.size && path.data[0] != '/') path = text_after(path, 1);
    head->path = terminated(path);
    head->query = query.data ? terminated(query) : TEXT("");
}

static bool read_request_line(struct head *head, struct text line, struct error *err) {
    const struct text method = text_split(&line, ' ');
    line = line.data ? text_trim(line) : TEXT("");
    const char *space = memrchr(line.data, ' ', line.size);
    struct text version = space ? text_between(space + 1, line.data + line.size) : TEXT("");
    if (!method.size || !text_skip(&version, "HTTP/1.") || version.size != 1 ||
        !is_digit(version.data[0]))
        return error_set(err, ERR_INVALID, "a request must start like GET /healthz HTTP/1.1");
    head->is_http_1_0 = version.data[0] == '0';
    head->method = terminated(method);
    read_target(head, text_between(line.data, space));
    return true;
}

/* A line that starts with a space continues the header before it. Their line end becomes spaces. */
static void unfold(struct header *header, struct text line) {
    char *end = (char *)header->value.data + header->value.size;
    memset(end, ' ', (size_t)(line.data - end));
    header->value = text_between(header->value.data, line.data + line.size);
}

static bool read_header(struct head *head, struct text line, struct error *err) {
    const bool is_folded = is_space(line.data[0]);
    struct header header = {.value = line};
    header.name = text_split(&header.value, ':');
    if (memchr(line.data, '\r', line.size) ||
        (is_folded ? !head->headers.count : !header.name.size || !header.value.data))
        return error_set(err, ERR_INVALID, "a header must be a line like Name: value");
    if (!is_folded) return list_push(&head->headers, header, err);
    unfold(&head->headers.items[head->headers.count - 1], line);
    return true;
}

bool head_parse(struct head *head, struct error *err) {
    if (!buffer_check(&head->bytes, err)) return false;
    struct text rest = buffer_text(&head->bytes);
    if (!read_request_line(head, take_line(&rest), err)) return false;
    for (struct text line; rest.data && (line = take_line(&rest)).size;)
        if (!read_header(head, line, err)) return false;
    for (size_t i = 0; i < head->headers.count; i++) {
        struct header *header = &head->headers.items[i];
        *header = (struct header){terminated(header->name), terminated(text_trim(header->value))};
    }
    return true;
}

const char *head_find(const struct head *head, const char *name) {
    const size_t size = strlen(name);
    for (size_t i = 0; i < head->headers.count; i++) {
        const struct header *header = &head->headers.items[i];
        if (header->name.size == size && strcasecmp(header->name.data, name) == 0)
            return header->value.data;
    }
    return NULL;
}

static bool has_connection_option(const struct head *head, const char *option) {
    const char *options = head_find(head, "Connection");
    for (struct text rest = options ? text_of(options) : (struct text){0}; rest.data;)
        if (text_is_any_case(text_trim(text_split(&rest, ',')), option)) return true;
    return false;
}

bool head_keeps_alive(const struct head *head) {
    return !has_connection_option(head, "close") &&
           (!head->is_http_1_0 || has_connection_option(head, "keep-alive"));
}

void head_free(struct head *head) {
    buffer_free(&head->bytes);
    free(head->headers.items);
}
