#include "tests/faults/disk.h"

#include "storage/base/buffer.h"
#include "storage/base/memory.h"
#include "storage/base/numbers.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_NODES = 1024, LONGEST_NAME = 64, SECTOR_BYTES = 64, ROOT = 1 };

struct entry {
    char name[LONGEST_NAME];
    int node;
};

/* A file has bytes, and a directory has entries in them. */
struct change {
    enum { WRITE, TRUNCATE, RELINK } kind;
    size_t offset;
    struct buffer bytes;
    struct entry unlinked, linked; /* either may be empty; a rename has both */
};

struct node {
    bool is_directory;
    struct buffer seen, synced;
    LIST(struct change) unsynced;
    const char *previous;
    char path[160];
};

struct disk {
    struct fs fs;
    disk_watcher *watcher;
    void *context;
    int node_count;
    struct node nodes[MOST_NODES];
};

static struct error ignored;

static void need(bool ok) {
    if (!ok) abort();
}

static void resize(struct buffer *bytes, size_t size) {
    if (size > bytes->size)
        memset(buffer_reserve(bytes, size - bytes->size), 0, size - bytes->size);
    bytes->size = size;
}

static void put_bytes(struct buffer *bytes, size_t offset, struct text text) {
    resize(bytes, max_u64(bytes->size, offset + text.size));
    if (text.size) memcpy(bytes->data + offset, text.data, text.size);
}

static struct entry *find_entry(const struct buffer *entries, const char *name) {
    for (size_t at = 0; at < entries->size; at += sizeof(struct entry))
        if (strcmp(entries->data + at, name) == 0) return (struct entry *)(entries->data + at);
    return NULL;
}

static void unlink_entry(struct buffer *entries, const char *name) {
    struct entry *entry = find_entry(entries, name);
    if (entry) memmove(entry, entries->data + (entries->size -= sizeof *entry), sizeof *entry);
}

static void apply(struct buffer *bytes, const struct change *change) {
    if (change->kind == WRITE) put_bytes(bytes, change->offset, buffer_text(&change->bytes));
    if (change->kind == TRUNCATE) resize(bytes, change->offset);
    if (change->kind != RELINK) return;
    unlink_entry(bytes, change->unlinked.name);
    unlink_entry(bytes, change->linked.name);
    if (change->linked.node) buffer_add(bytes, &change->linked, sizeof change->linked);
}

static void make_change(struct node *node, const char *call, struct change change) {
    apply(&node->seen, &change);
    need(list_push(&node->unsynced, change, &ignored));
    node->previous = call;
}

static void forget_changes(struct node *node) {
    for (size_t i = 0; i < node->unsynced.count; i++) buffer_free(&node->unsynced.items[i].bytes);
    node->unsynced.count = 0;
}

/* Where a path leads: its directory, and its entry, whose node is 0 if there is none. */
struct place {
    int directory;
    struct entry entry;
};

static struct place find(const struct disk *disk, const char *path) {
    int trail[16] = {ROOT}, depth = 0;
    struct place place = {ROOT, {"", ROOT}};
    for (struct text rest = text_of(path); rest.data;) {
        const struct text name = text_split(&rest, '/');
        if (!name.size) continue;
        if (!trail[depth]) return (struct place){0};
        if (text_is(name, "..")) {
            place = (struct place){ROOT, {"", trail[--depth]}};
            continue;
        }
        place = (struct place){.directory = trail[depth]};
        need(name.size < LONGEST_NAME);
        snprintf(place.entry.name, LONGEST_NAME, "%.*s", TEXT_SHOWN(name));
        const struct entry *entry =
            find_entry(&disk->nodes[place.directory].seen, place.entry.name);
        trail[++depth] = place.entry.node = entry ? entry->node : 0;
    }
    return place;
}

static int watch(struct fs *fs, const char *name, const char *path, int node) {
    struct disk *disk = (struct disk *)fs;
    const char *previous = disk->nodes[node].previous;
    return disk->watcher
               ? disk->watcher(disk->context, disk, (struct disk_call){name, path, previous})
               : 0;
}

static struct node *node_at(struct fs *fs, int number) {
    return &((struct disk *)fs)->nodes[number];
}

static int create(struct fs *fs, struct place place, const char *call, bool is_directory) {
    struct disk *disk = (struct disk *)fs;
    need(disk->node_count < MOST_NODES);
    place.entry.node = disk->node_count++;
    disk->nodes[place.entry.node] = (struct node){.is_directory = is_directory};
    make_change(node_at(fs, place.directory), call, (struct change){RELINK, .linked = place.entry});
    return place.entry.node;
}

static int disk_open(struct fs *fs, const char *path, enum fs_mode mode, int *handle) {
    const struct place place = find((struct disk *)fs, path);
    const int failure = watch(fs, "open", path, 0);
    if (failure) return failure;
    if (!place.directory || (!place.entry.node && mode == FS_UPDATE)) return ENOENT;
    *handle = place.entry.node ? place.entry.node : create(fs, place, "open", false);
    snprintf(node_at(fs, *handle)->path, sizeof node_at(fs, 0)->path, "%s", path);
    if (place.entry.node && mode == FS_CREATE)
        make_change(node_at(fs, *handle), "open", (struct change){.kind = TRUNCATE});
    return 0;
}

/* One that fails gets halfway. */
static int disk_write(struct fs *fs, int handle, uint64_t offset, struct text bytes) {
    const int failure = watch(fs, "write", node_at(fs, handle)->path, handle);
    struct change change = {WRITE, .offset = offset};
    buffer_add(&change.bytes, bytes.data, failure ? bytes.size / 2 : bytes.size);
    make_change(node_at(fs, handle), "write", change);
    return failure;
}

static int disk_truncate(struct fs *fs, int handle, uint64_t size) {
    const int failure = watch(fs, "truncate", node_at(fs, handle)->path, handle);
    if (!failure)
        make_change(node_at(fs, handle), "truncate", (struct change){TRUNCATE, .offset = size});
    return failure;
}

static int sync_node(struct fs *fs, const char *path, int number) {
    struct node *node = node_at(fs, number);
    const int failure = watch(fs, "sync", path, number);
    if (failure == DISK_SKIP) return 0;
    for (size_t i = 0; i < node->unsynced.count; i++) {
        const struct change *change = &node->unsynced.items[i];
        if (!failure || change->kind == TRUNCATE) apply(&node->synced, change);
    }
    if (!failure || !node->is_directory) forget_changes(node);
    node->previous = NULL;
    return failure;
}

static int disk_sync(struct fs *fs, int handle) {
    return sync_node(fs, node_at(fs, handle)->path, handle);
}

static int disk_sync_directory(struct fs *fs, const char *path) {
    const int node = find((struct disk *)fs, path).entry.node;
    return node ? sync_node(fs, path, node) : ENOENT;
}

static void disk_close(struct fs *fs, int handle) { (void)fs, (void)handle; }

static int disk_map(struct fs *fs, const char *path, struct text *bytes) {
    const int node = find((struct disk *)fs, path).entry.node,
              failure = watch(fs, "map", path, node);
    if (failure || !node) return failure ? failure : ENOENT;
    const struct text seen = buffer_text(&node_at(fs, node)->seen);
    char *copy = malloc(seen.size + 1);
    need(copy != NULL);
    *bytes = (struct text){memcpy(copy, seen.data, seen.size), seen.size};
    return 0;
}

static void disk_unmap(struct fs *fs, struct text bytes) {
    (void)fs;
    free((char *)bytes.data);
}

static int disk_rename(struct fs *fs, const char *from, const char *to) {
    const struct place old = find((struct disk *)fs, from);
    struct place new = find((struct disk *)fs, to);
    const int failure = watch(fs, "rename", from, old.entry.node);
    if (failure || !old.entry.node) return failure ? failure : ENOENT;
    new.entry.node = old.entry.node;
    snprintf(node_at(fs, new.entry.node)->path, sizeof node_at(fs, 0)->path, "%s", to);
    struct change change = {RELINK, .unlinked = old.entry};
    if (old.directory == new.directory)
        change.linked = new.entry;
    else
        make_change(node_at(fs, new.directory), "rename",
                    (struct change){RELINK, .linked = new.entry});
    make_change(node_at(fs, old.directory), "rename", change);
    return 0;
}

static int disk_remove(struct fs *fs, const char *path) {
    const struct place place = find((struct disk *)fs, path);
    const struct node *node = node_at(fs, place.entry.node);
    const int failure = watch(fs, "remove", path, place.entry.node);
    if (failure || !place.entry.node) return failure ? failure : ENOENT;
    if (node->is_directory && node->seen.size) return ENOTEMPTY;
    make_change(node_at(fs, place.directory), "remove",
                (struct change){RELINK, .unlinked = place.entry});
    return 0;
}

static int disk_make_directory(struct fs *fs, const char *path) {
    const struct place place = find((struct disk *)fs, path);
    if (place.entry.node || !place.directory) return place.entry.node ? EEXIST : ENOENT;
    const int failure = watch(fs, "mkdir", path, 0);
    if (!failure) create(fs, place, "mkdir", true);
    return failure;
}

static int disk_list(struct fs *fs, const char *path, fs_visit *visit, void *context) {
    const int node = find((struct disk *)fs, path).entry.node,
              failure = watch(fs, "list", path, node);
    if (failure || !node) return failure ? failure : ENOENT;
    if (!node_at(fs, node)->is_directory) return ENOTDIR;
    struct buffer entries = {0};
    buffer_add_text(&entries, buffer_text(&node_at(fs, node)->seen));
    for (size_t at = 0; at < entries.size; at += sizeof(struct entry))
        visit(context, entries.data + at);
    buffer_free(&entries);
    return 0;
}

static int disk_lock(struct fs *fs, const char *path, int *handle) {
    *handle = find((struct disk *)fs, path).entry.node;
    return *handle ? 0 : ENOENT;
}

struct disk *disk_create(void) {
    struct disk *disk = malloc(sizeof *disk);
    need(disk != NULL);
    disk->fs = (struct fs){
        disk_open,  disk_write,  disk_truncate, disk_sync,           disk_close,          disk_map,
        disk_unmap, disk_rename, disk_remove,   disk_make_directory, disk_sync_directory, disk_list,
        disk_lock};
    disk_watch(disk, NULL, NULL);
    disk->node_count = ROOT + 1;
    disk->nodes[0] = (struct node){0};
    disk->nodes[ROOT] = (struct node){.is_directory = true};
    return disk;
}

void disk_free(struct disk *disk) {
    for (int i = 0; disk && i < disk->node_count; i++) {
        forget_changes(&disk->nodes[i]);
        free(disk->nodes[i].unsynced.items);
        buffer_free(&disk->nodes[i].seen);
        buffer_free(&disk->nodes[i].synced);
    }
    free(disk);
}

struct fs *disk_fs(struct disk *disk) { return &disk->fs; }

void disk_watch(struct disk *disk, disk_watcher *watcher, void *context) {
    disk->watcher = watcher;
    disk->context = context;
}

void disk_each_file(const struct disk *disk, const char *directory, disk_file_visitor *visit,
                    void *context) {
    const struct buffer *entries = &disk->nodes[find(disk, directory).entry.node].seen;
    for (size_t at = 0; at < entries->size; at += sizeof(struct entry)) {
        const struct entry *entry = (const struct entry *)(entries->data + at);
        const struct path path = path_format("%s/%s", directory, entry->name);
        if (disk->nodes[entry->node].is_directory)
            disk_each_file(disk, path.text, visit, context);
        else
            visit(context, path.text, buffer_text(&disk->nodes[entry->node].seen));
    }
}

struct disk *disk_after_kill(const struct disk *disk) {
    struct disk *copy = disk_create();
    for (int i = ROOT; i < (copy->node_count = disk->node_count); i++) {
        const struct node *from = &disk->nodes[i];
        struct node *to = &copy->nodes[i];
        *to = (struct node){.is_directory = from->is_directory,
                            .previous = from->unsynced.count ? "a kill" : NULL};
        buffer_add_text(&to->seen, buffer_text(&from->seen));
        buffer_add_text(&to->synced, buffer_text(&from->synced));
        for (size_t c = 0; c < from->unsynced.count; c++) {
            struct change change = from->unsynced.items[c];
            change.bytes = (struct buffer){0};
            buffer_add_text(&change.bytes, buffer_text(&from->unsynced.items[c].bytes));
            need(list_push(&to->unsynced, change, &ignored));
        }
    }
    return copy;
}

static bool chance(uint64_t *seed, unsigned percent) {
    return mix_bits(mix_bits(++*seed)) % 100 < percent;
}

/* Each sector gets there or not, and the file may grow either way. */
static void tear(struct buffer *bytes, const struct change *change, uint64_t *seed) {
    const size_t end = change->offset + change->bytes.size;
    for (size_t at = change->offset, next; at < end; at = next) {
        next = min_u64((at / SECTOR_BYTES + 1) * SECTOR_BYTES, end);
        if (chance(seed, 70))
            put_bytes(bytes, at,
                      (struct text){change->bytes.data + (at - change->offset), next - at});
    }
    if (chance(seed, 50)) resize(bytes, max_u64(bytes->size, end));
}

/* Copies a node and all under it, as the cut leaves them, and returns the copy's number. */
static int survive(const struct disk *disk, int number, struct disk *after, unsigned percent,
                   uint64_t *seed) {
    const struct node *from = &disk->nodes[number];
    const int copy = number == ROOT ? ROOT : after->node_count++;
    need(copy < MOST_NODES);
    struct node *to = &after->nodes[copy];
    *to = (struct node){.is_directory = from->is_directory};
    buffer_add_text(&to->seen, buffer_text(&from->synced));
    for (const struct change *change = from->unsynced.items;
         change && change < from->unsynced.items + from->unsynced.count; change++) {
        if (!chance(seed, percent)) continue;
        if (change->kind == WRITE && chance(seed, 25))
            tear(&to->seen, change, seed);
        else
            apply(&to->seen, change);
    }
    for (size_t at = 0; to->is_directory && at < to->seen.size; at += sizeof(struct entry)) {
        struct entry *entry = (struct entry *)(to->seen.data + at);
        entry->node = survive(disk, entry->node, after, percent, seed);
    }
    buffer_add_text(&to->synced, buffer_text(&to->seen));
    return copy;
}

struct disk *disk_after_power_cut(const struct disk *disk, uint64_t seed) {
    static const unsigned percents[] = {0, 50, 50, 90};
    struct disk *after = disk_create();
    survive(disk, ROOT, after, percents[mix_bits(seed) % COUNT_OF(percents)], &seed);
    return after;
}
