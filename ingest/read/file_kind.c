#include "ingest/read/file_kind.h"

#include "storage/base/numbers.h"

#define ZIP_MAGIC "PK\x03\x04"

/* Converters that write a cell as it is shown round amounts and long ids, and drop the time from a
 * midnight. The options keep the id 007 and the country NA as they are. */
#define EXCEL_REMEDY                                                                               \
    "after pip install pandas python-calamine, convert its first sheet with: python3 -c \"import " \
    "pandas; pandas.read_excel('FILE', engine='calamine', header=None, dtype=str, "                \
    "na_filter=False).to_csv('out.csv', header=False, index=False)\""

/* A workbook is a zip file. Which of its parts comes first depends on the program that wrote it. */
static bool names_workbook_part(struct text after_magic) {
    enum { BYTES_BEFORE_NAME = 26 };
    static const char *const parts[] = {"[Content_Types].xml", "_rels/", "docProps/", "xl/"};
    if (after_magic.size < BYTES_BEFORE_NAME) return false;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (text_starts_with(text_after(after_magic, BYTES_BEFORE_NAME), parts[i])) return true;
    return false;
}

/* A CSV file's first column may be called PAR1. */
static bool starts_with_binary(struct text text) {
    return text.size && !is_space(text.data[0]) &&
           (!utf8_character_size(text) || utf8_is_control(text));
}

/* A digit for the block size comes first. */
static bool starts_bzip2_block(struct text text) {
    return text.size && is_digit(text.data[0]) && text_starts_with(text_after(text, 1), "1AY");
}

static const struct file_kind {
    const char *magic;
    bool (*confirm)(struct text after_magic); /* NULL if the magic is enough */
    const char *name, *remedy;
} kinds[] = {
    {ZIP_MAGIC, names_workbook_part, "an Excel workbook (.xlsx)", EXCEL_REMEDY},
    {ZIP_MAGIC, NULL, "a zip file", "unpack it with: unzip FILE -d out"},
    {"\xD0\xCF\x11\xE0", NULL, "an Excel workbook (.xls)", EXCEL_REMEDY},
    {"PAR1", starts_with_binary, "a Parquet file",
     "after pip install duckdb-cli, convert it with: "
     "duckdb -c \"COPY (FROM read_parquet('FILE')) TO 'out.csv'\""},
    {"Obj\x01", NULL, "an Avro file",
     "after pip install 'fastavro[codecs]', convert it with: fastavro FILE > out.json"},
    {"\x28\xB5\x2F\xFD", NULL, "compressed with zstd", "unpack it with: zstd -dc FILE > out"},
    {"\x78\x9C", NULL, "compressed with deflate", "unpack it with: pigz -dc < FILE > out"},
    {"\3757zXZ", NULL, "compressed with xz", "unpack it with: xz -dc FILE > out"},
    {"BZh", starts_bzip2_block, "compressed with bzip2", "unpack it with: bzip2 -dc FILE > out"},
};

bool file_kind_check(struct text start, struct error *err) {
    for (const struct file_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        struct text rest = start;
        if (text_skip(&rest, kind->magic) && (!kind->confirm || kind->confirm(rest)))
            return error_set(err, ERR_BAD_BODY,
                             "this is %s, but only CSV and JSON are read, plain or gzipped; %s",
                             kind->name, kind->remedy);
    }
    return true;
}
