/* Keeps the connections of all event loops within the descriptors and the memory that they may
 * have. Past a limit, the client that has been most idle or wasteful is turned away, so the slow
 * can't keep the quick out. A client that is reading its reply is never turned away.
 *
 * Only a client's own loop may close it. So one client at a time is chosen and given notice, its
 * loop asks for the verdict, and then the next is chosen. Safe from any thread. */
#pragma once

#include "storage/base/error.h"

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

struct event;

/* What all threads may know of one client. Its loop keeps this up to date. */
struct seat {
    struct event *notice;     /* activated when the client is admitted, and when it is chosen */
    _Atomic int64_t since_ms; /* when the server began to wait for the client */
    _Atomic int64_t safe_until_ms; /* it isn't turned away before then */
    atomic_size_t held_bytes;
    atomic_bool is_closing; /* the server is done with it, so closing it turns no one away */
    TAILQ_ENTRY(seat) link;
};

struct connections;

/* `room_made` is activated whenever a chosen client has been dealt with. */
bool connections_create(size_t body_bytes, struct event *room_made, struct connections **out,
                        struct error *err);
/* Every seat must have left. Accepts NULL. */
void connections_free(struct connections *connections);

/* While this holds, no connection should be accepted: it would take a descriptor meant for files.
 */
bool connections_is_making_room(struct connections *connections);
/* From here on, the seat belongs to its client's loop. */
void connections_admit(struct connections *connections, struct seat *seat);
void connections_leave(struct connections *connections, struct seat *seat);

/* Sets the memory that the client's unfinished request takes. */
void connections_hold(struct connections *connections, struct seat *seat, size_t bytes);
/* While this holds, no unfinished request should grow. It lasts until a chosen client's loop acts.
 */
bool connections_is_overfull(const struct connections *connections);
/* The memory that a request may take before its bytes have arrived. */
size_t connections_spare_bytes(const struct connections *connections);

enum seat_verdict { SEAT_STAY, SEAT_FREE_MEMORY, SEAT_LEAVE };

/* What a client that has been given notice must do now. */
enum seat_verdict connections_verdict(struct connections *connections, struct seat *seat);

struct connections_counts {
    uint64_t connections, turned_away;
};

struct connections_counts connections_counts(struct connections *connections);
