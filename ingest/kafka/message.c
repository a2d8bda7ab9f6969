#include "ingest/kafka/message.h"

#include "ingest/totals/collision.h"

enum { CONFLUENT_PREFIX_BYTES = 5 }; /* a zero, and the schema's id */

void message_reader_init(struct message_reader *reader, struct recorder *recorder) {
    *reader = (struct message_reader){.rows.reader.recorder = recorder, .key.recorder = recorder};
}

static struct text unwrap(struct text bytes) {
    if (bytes.size >= CONFLUENT_PREFIX_BYTES && bytes.data[0] == 0)
        bytes = text_after(bytes, CONFLUENT_PREFIX_BYTES);
    text_skip(&bytes, UTF8_BOM);
    return text_trim(bytes);
}

static bool is_binary(struct text bytes) {
    for (size_t size; bytes.size; bytes = text_after(bytes, size))
        if (!(size = utf8_character_size(bytes)) ||
            (utf8_is_control(bytes) && !is_space(bytes.data[0])))
            return true;
    return false;
}

static bool reject(struct message_reader *reader, struct text value, const char *why) {
    batch_reject(reader->rows.reader.recorder->batch, row_source(value, reader->rows.number),
                 REJECT_MALFORMED, "%s", why);
    return true;
}

/* A broken array stores nothing, so it is checked before any row is taken from it. */
static bool read_array(struct message_reader *reader, struct text array, struct error *err) {
    struct json json = {.at = array.data, .end = array.data + array.size};
    const bool whole = json_any_value(&json, &(struct cell){0}) &&
                       (json.at == json.end || json_fail(&json, "more follows its closing ]"));
    arena_free(&json.strings);
    if (json.out_of_memory) return error_nomem(err);
    if (whole) return json_read_array(&reader->rows, array, err);
    error_format(err, ERR_BAD_BODY, "the JSON array is broken: %s", json.fault);
    return reject(reader, array, err->message);
}

static bool read_value(struct message_reader *reader, struct text value, struct error *err) {
    const struct text json = unwrap(value);
    const bool looks_whole = json.size > 1 && (json.data[0] == '{' || json.data[0] == '[') &&
                             (json.data[json.size - 1] == '}' || json.data[json.size - 1] == ']');
    if (!looks_whole && is_binary(json.size ? json : value))
        return reject(reader, value,
                      "the message is binary, perhaps Avro or Protobuf; only JSON is read, so set "
                      "the producer's format to JSON");
    if (!json.size) return reject(reader, value, "the message is empty, but not a tombstone");
    return json.data[0] == '[' ? read_array(reader, json, err)
                               : json_read_lines(&reader->rows, json, err);
}

bool message_read(struct message_reader *reader, uint32_t number, struct text key,
                  struct text value, struct error *err) {
    object_reader_start(&reader->key, unwrap(key));
    const bool has_key = json_take(&reader->key.json, '{') && object_read(&reader->key);
    reader->rows.key = has_key ? &reader->key.record : NULL;
    reader->rows.number = number;
    struct recorder *recorder = reader->key.recorder;
    recorder->key_fingerprint = 0;
    if (has_key && recorder->rules->kind == READS_TOTALS)
        recorder->key_fingerprint = ignored_fingerprint(recorder);
    const bool ok = read_value(reader, value, err);
    return object_reader_finish(&reader->key, err) && ok;
}
