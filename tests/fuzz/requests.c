/* The target for HTTP requests. */
#include "http/server/incoming.h"
#include "storage/base/numbers.h"
#include "tests/fuzz/fuzz.h"

/* Returns how many bytes the request took. */
static size_t feed(struct incoming *request, struct text input, size_t step, size_t spare_bytes) {
    size_t at = 0;
    while (at < input.size && framing_wants_more(&request->framing)) {
        struct text bytes = {input.data + at, min_u64(step, input.size - at)};
        incoming_take(request, &bytes, spare_bytes);
        at = (size_t)(bytes.data - input.data);
    }
    return at;
}

static struct text body_of(struct incoming *request) {
    struct text body;
    require(pieces_join(&request->body, &body, &(struct error){0}));
    return body;
}

/* A request must mean the same however its bytes are cut into reads. One of the choices puts a
 * valid start before the input, so that chunks are soon reached. */
void fuzz_requests(struct text input) {
    static const char *const starts[] = {"", "GET / HTTP/1.1\r\n",
                                         "POST / HTTP/1.1\r\nContent-Length: ",
                                         "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"};
    const uint8_t choice = take_choice(&input);
    struct buffer sent = {0};
    buffer_add_string(&sent, starts[choice % COUNT_OF(starts)]);
    buffer_add_text(&sent, input);
    struct incoming whole = {.framing.body_limit = 1 << 16}, cut = whole;
    const size_t whole_end = feed(&whole, buffer_text(&sent), SIZE_MAX, SIZE_MAX),
                 cut_end = feed(&cut, buffer_text(&sent), 1 + choice / COUNT_OF(starts), 0);
    require(whole.framing.state == cut.framing.state);
    if (whole.framing.state == FRAMING_COMPLETE) {
        require(whole_end == cut_end && text_equal(body_of(&whole), body_of(&cut)));
        require(text_equal(whole.head.path, cut.head.path) &&
                head_keeps_alive(&whole.head) == head_keeps_alive(&cut.head));
        for (size_t i = 0; i < whole.head.headers.count; i++) {
            const struct text value = whole.head.headers.items[i].value;
            require(strcspn(value.data, "\r\n") == value.size);
        }
    }
    incoming_reset(&whole);
    incoming_reset(&cut);
    buffer_free(&sent);
}
