#include "ingest/read/partitions.h"

#include "storage/base/text/escape.h"

bool partition_next(struct partition_walk *walk) {
    while (walk->rest.data) {
        struct text value = text_split(&walk->rest, '/');
        walk->name = text_split(&value, '=');
        if (!walk->rest.data || !value.data || !walk->name.size) continue;
        walk->room.size = 0;
        walk->value = unescape_url(&walk->room, value, false) && !walk->room.failed
                          ? buffer_text(&walk->room)
                          : value;
        if (!value.size || text_is(value, "__HIVE_DEFAULT_PARTITION__")) walk->value = TEXT("\\N");
        return true;
    }
    return false;
}
