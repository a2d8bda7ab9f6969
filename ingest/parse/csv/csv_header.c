#include "ingest/parse/csv/csv_header.h"

#include "ingest/parse/csv/header_advice.h"
#include "storage/base/numbers.h"

enum { LINES_TO_JUDGE_DELIMITER = 20 };

bool names_make_header(const struct input_rules *rules, const struct text_list *names) {
    uint32_t named;
    const uint32_t given = input_fields_given(rules, names, &named);
    if (input_fields_needed(rules) & ~given) return false;
    if (rules->kind == READS_PROFILES) return named & ~(1U << ID_ACCOUNT);
    /* What the rules set alone doesn't make any line a header. */
    return given != input_fields_given(rules, &(struct text_list){0}, &(uint32_t){0}) || named;
}

bool looks_like_data(struct text text) {
    for (const char *tried = CSV_DELIMITERS; *tried; tried++) {
        unsigned cells = 0, times = 0, counts = 0;
        for (struct text rest = text; rest.data; cells++) {
            struct text cell = text_trim(text_split(&rest, *tried));
            if (text_skip(&cell, "\"") && cell.size) cell.size--;
            const bool is_time = instant_is_written(cell);
            times += is_time;
            counts += !is_time && text_to_u64(cell, &(uint64_t){0});
        }
        if (cells >= 3 && times && counts) return true;
    }
    return false;
}

static size_t count_delimiters(struct text line, char delimiter) {
    size_t count = 0;
    for (size_t i = 0; i < line.size; i++) count += line.data[i] == delimiter;
    return count;
}

/* Sorting a file puts its header last, and its rows must not pass for titles. */
static bool check_titles(struct text titles, struct text header, char delimiter,
                         struct error *err) {
    for (uint32_t number = 1; titles.size; number++) {
        const struct text line = csv_take_line(&titles);
        if (count_delimiters(line, delimiter) == count_delimiters(header, delimiter) &&
            looks_like_data(line))
            return error_set(err, ERR_BAD_BODY,
                             "line %u is a row of data, but is above the header: %.*s", number,
                             TEXT_SHOWN(line));
    }
    return true;
}

bool csv_read_log_header(struct csv *csv, struct text line, struct error *err) {
    csv->cells.count = 0;
    for (text_skip(&line, LOG_HEADER_MARK); (line = text_trim(line)).size;) {
        struct text name = {line.data, 0};
        while (name.size < line.size && !is_space(line.data[name.size])) name.size++;
        if (!list_push(&csv->cells, name, err)) return false;
        line = text_after(line, name.size);
    }
    return true;
}

/* Reads the line at the start of `rest` with each delimiter, until it is a header. */
static bool try_line(const struct input_rules *rules, struct text rest, uint32_t number,
                     const char *delimiters, struct csv *csv, bool *found, struct error *err) {
    if (text_starts_with(rest, LOG_HEADER_MARK)) {
        if (!csv_read_log_header(csv, csv_take_line(&rest), err)) return false;
        csv->at = rest.data;
        csv->line = number + 1;
        csv->delimiter = csv_log_delimiter(rest);
        *found = names_make_header(rules, &csv->cells);
        return true;
    }
    for (; *delimiters && !*found; delimiters++) {
        csv->at = rest.data;
        csv->line = number;
        csv->delimiter = *delimiters;
        if (!csv_next(csv, err)) return false;
        *found = names_make_header(rules, &csv->cells);
    }
    return true;
}

static bool find_in_body(const struct input_rules *rules, struct text body, struct csv *csv,
                         enum header_kind *kind, struct error *err) {
    const char declared[] = {csv_declared_delimiter(body), 0};
    struct text rest = body;
    bool found = false;
    for (uint32_t line = 1; rest.size && line <= MOST_LINES_TO_HEADER;
         line++, csv_take_line(&rest)) {
        if (!try_line(rules, rest, line, *declared ? declared : CSV_DELIMITERS, csv, &found, err))
            return false;
        if (!found) continue;
        *kind = text_starts_with(rest, LOG_HEADER_MARK) ? HEADER_OF_LOG : HEADER_ROW;
        return *kind == HEADER_OF_LOG ||
               check_titles(text_between(body.data, rest.data),
                            text_trim(text_between(rest.data, csv->at)), csv->delimiter, err);
    }
    return advise_on_header(rules, body, err);
}

/* How many of the first rows have a time in that column, if `delimiter` is between the cells. */
static bool count_times(struct text body, char delimiter, size_t column, unsigned *count,
                        struct error *err) {
    struct csv csv = csv_over(body, delimiter);
    bool ok = true;
    *count = 0;
    while (ok && csv.at < csv.end && csv.line <= LINES_TO_JUDGE_DELIMITER) {
        ok = csv_next(&csv, err);
        *count +=
            csv.cells.count > max_u64(column, 1) && instant_is_written(csv.cells.items[column]);
    }
    csv_free(&csv);
    return ok;
}

/* A cell such as a browser's name may have more commas than its row has tabs. So the delimiter is
 * the one that puts a time in the time's column, and only failing that the commonest. */
static bool choose_delimiter(const struct input_rules *rules, struct text body, struct csv *csv,
                             struct error *err) {
    size_t column = 0;
    while (column < csv->cells.count &&
           input_field_find(rules, csv->cells.items[column]) != INPUT_START)
        column++;
    csv->delimiter = csv_likeliest_delimiter(csv_take_line(&(struct text){body.data, body.size}));
    unsigned most = 0;
    for (const char *tried = CSV_DELIMITERS " "; column < csv->cells.count && *tried; tried++) {
        unsigned count;
        if (!count_times(body, *tried, column, &count, err)) return false;
        if (count <= most || (*tried == ' ' && most)) continue;
        most = count;
        csv->delimiter = *tried;
    }
    return true;
}

static bool take_given(const struct input_rules *rules, struct text body, struct csv *csv,
                       struct error *err) {
    for (struct text rest = rules->columns; rest.data;)
        if (!list_push(&csv->cells, text_trim(text_split(&rest, ',')), err)) return false;
    if (!names_make_header(rules, &csv->cells))
        return error_set(err, ERR_BAD_BODY, "--columns must name %s, unless --set gives it",
                         rules->kind == READS_PROFILES ? "account and another field"
                         : rules->kind == READS_TOTALS ? "ad and start"
                                                       : "ad and time");
    return choose_delimiter(rules, body, csv, err);
}

bool csv_find_header(const struct input_rules *rules, struct text body, struct csv *csv,
                     enum header_kind *kind, struct error *err) {
    *csv = csv_over(body, 0);
    *kind = HEADER_GIVEN;
    return rules->columns.data ? take_given(rules, body, csv, err)
                               : find_in_body(rules, body, csv, kind, err);
}
