#include "http/server/connections.h"

#include "storage/base/memory.h"
#include "storage/base/numbers.h"
#include "storage/base/time/clock.h"

#include <event2/event.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MOST_CONNECTIONS = 10000,
    SPARE_DESCRIPTORS = 128,     /* for files, Kafka and the loops themselves */
    MOST_HELD_BYTES = 256 << 20, /* besides one body */
};

struct connections {
    size_t body_bytes, most_connections;
    struct event *room_made;
    atomic_size_t held_bytes;

    pthread_mutex_t lock; /* for the fields below */
    TAILQ_HEAD(, seat) seats;
    struct seat *chosen; /* has been given notice; may be NULL */
    size_t count;
    uint64_t turned_away;
};

static bool is_crowded(const struct connections *connections) {
    return connections->count > connections->most_connections;
}

bool connections_is_overfull(const struct connections *connections) {
    return connections->held_bytes > MOST_HELD_BYTES + connections->body_bytes;
}

size_t connections_spare_bytes(const struct connections *connections) {
    return MOST_HELD_BYTES / 2 - min_u64(connections->held_bytes, MOST_HELD_BYTES / 2);
}

/* How much the client weighs on the limit that is exceeded; 0 if it is not to be turned away. */
static uint64_t cost_of(const struct connections *connections, const struct seat *seat,
                        int64_t now_ms) {
    if (now_ms < seat->safe_until_ms) return 0;
    const uint64_t waited_ms = (uint64_t)max_i64(now_ms - seat->since_ms, 0) + 1;
    if (is_crowded(connections)) return waited_ms;
    return connections_is_overfull(connections) ? waited_ms * seat->held_bytes : 0;
}

/* If a limit is exceeded, gives notice to the worst client. The caller holds the lock. */
static void review(struct connections *connections) {
    if (connections->chosen || !(is_crowded(connections) || connections_is_overfull(connections)))
        return;
    const int64_t now_ms = clock_steady_ms();
    uint64_t worst_cost = 0;
    struct seat *seat;
    TAILQ_FOREACH(seat, &connections->seats, link) {
        const uint64_t cost = cost_of(connections, seat, now_ms);
        if (cost <= worst_cost) continue;
        connections->chosen = seat;
        worst_cost = cost;
    }
    if (connections->chosen) event_active(connections->chosen->notice, 0, 0);
}

static void choose_again(struct connections *connections) {
    connections->chosen = NULL;
    review(connections);
    event_active(connections->room_made, 0, 0);
}

bool connections_is_making_room(struct connections *connections) {
    pthread_mutex_lock(&connections->lock);
    const bool is_making_room = connections->chosen && is_crowded(connections);
    pthread_mutex_unlock(&connections->lock);
    return is_making_room;
}

/* If no room could be made for the last newcomer, this one is chosen, so the count can't creep up.
 */
void connections_admit(struct connections *connections, struct seat *seat) {
    pthread_mutex_lock(&connections->lock);
    if (is_crowded(connections)) connections->chosen = seat;
    TAILQ_INSERT_TAIL(&connections->seats, seat, link);
    connections->count++;
    review(connections);
    event_active(seat->notice, 0, 0);
    pthread_mutex_unlock(&connections->lock);
}

void connections_leave(struct connections *connections, struct seat *seat) {
    connections_hold(connections, seat, 0);
    pthread_mutex_lock(&connections->lock);
    TAILQ_REMOVE(&connections->seats, seat, link);
    connections->count--;
    if (connections->chosen == seat) choose_again(connections);
    pthread_mutex_unlock(&connections->lock);
}

/* A request that arrives in one read holds nothing, and so writes to nothing that loops share. */
void connections_hold(struct connections *connections, struct seat *seat, size_t bytes) {
    if (bytes == seat->held_bytes) return;
    connections->held_bytes += bytes - atomic_exchange(&seat->held_bytes, bytes);
    if (!bytes || !connections_is_overfull(connections)) return;
    pthread_mutex_lock(&connections->lock);
    review(connections);
    pthread_mutex_unlock(&connections->lock);
}

/* A chosen client stays if it has sent a whole request since, or if others have left. */
enum seat_verdict connections_verdict(struct connections *connections, struct seat *seat) {
    enum seat_verdict verdict = SEAT_STAY;
    pthread_mutex_lock(&connections->lock);
    if (connections->chosen == seat) {
        if (cost_of(connections, seat, clock_steady_ms()))
            verdict = is_crowded(connections) ? SEAT_LEAVE : SEAT_FREE_MEMORY;
        connections->turned_away += verdict != SEAT_STAY && !seat->is_closing;
        if (verdict == SEAT_FREE_MEMORY) connections_hold(connections, seat, 0);
        if (verdict != SEAT_LEAVE) choose_again(connections);
    }
    pthread_mutex_unlock(&connections->lock);
    return verdict;
}

/* A client that has been chosen to make room for a newcomer no longer counts. */
struct connections_counts connections_counts(struct connections *connections) {
    pthread_mutex_lock(&connections->lock);
    const struct connections_counts counts = {
        .connections = connections->count - (connections->chosen && is_crowded(connections)),
        .turned_away = connections->turned_away};
    pthread_mutex_unlock(&connections->lock);
    return counts;
}

/* Once a process has threads, the kernel takes tens of milliseconds each time that it enlarges the
 * table of descriptors, and a burst of connections would wait for that (bench: clicks). */
static void enlarge_descriptor_table(rlim_t size) {
    const int last = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, (int)size - 1);
    if (last >= 0) close(last);
}

static size_t connections_allowed(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return MOST_CONNECTIONS;
    const rlim_t wanted = min_u64(limit.rlim_max, MOST_CONNECTIONS + SPARE_DESCRIPTORS);
    if (wanted > limit.rlim_cur &&
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){wanted, limit.rlim_max}) == 0)
        limit.rlim_cur = wanted;
    enlarge_descriptor_table(min_u64(wanted, limit.rlim_cur));
    return min_u64(MOST_CONNECTIONS,
                   limit.rlim_cur - min_u64(SPARE_DESCRIPTORS, limit.rlim_cur / 2));
}

bool connections_create(size_t body_bytes, struct event *room_made, struct connections **out,
                        struct error *err) {
    struct connections *connections = allocate(1, sizeof *connections, err);
    if (!connections) return false;
    *connections = (struct connections){.body_bytes = body_bytes,
                                        .most_connections = connections_allowed(),
                                        .room_made = room_made,
                                        .lock = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&connections->seats);
    *out = connections;
    return true;
}

void connections_free(struct connections *connections) { free(connections); }
