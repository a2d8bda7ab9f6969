#include "tools/clickroll/print/warnings.h"

#include "storage/base/buffer.h"
#include "storage/base/interner.h"
#include "tools/clickroll/print/complain.h"

#include <jansson.h>
#include <pthread.h>

static void print_once(const char *node, const char *message) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct interner printed;
    struct buffer line = {0};
    if (node) buffer_printf(&line, "%s: ", node);
    buffer_add_string(&line, message);
    struct error ignored; /* with no memory, a message may come twice */
    uint32_t number;
    pthread_mutex_lock(&lock);
    if (!interner_find(&printed, buffer_text(&line), &number)) {
        interner_add(&printed, buffer_text(&line), &number, &ignored);
        complain("warning: %s", line.failed ? message : buffer_string(&line));
    }
    pthread_mutex_unlock(&lock);
    buffer_free(&line);
}

/* Only the list is parsed, since a whole reply may take a hundred times its size as a tree. The key
 * can't occur inside a JSON string, where its quotes would be escaped. The brace tells the list
 * from a column of that name, under format=columns. */
size_t warnings_print(struct text reply, const char *node) {
    const struct text key = TEXT("\"warnings\":[{");
    const char *found = memmem(reply.data, reply.size, key.data, key.size);
    if (!found) return 0;
    const struct text rest = text_between(found + key.size - 2, reply.data + reply.size);
    json_t *list = json_loadb(rest.data, rest.size, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, NULL);
    const size_t count = json_array_size(list);
    for (size_t i = 0; i < count; i++) {
        const char *message =
            json_string_value(json_object_get(json_array_get(list, i), "message"));
        if (message) print_once(node, message);
    }
    json_decref(list);
    return count;
}
