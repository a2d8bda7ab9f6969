#include "storage/base/fs/mapping_guard.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A spin lock, since a signal handler may not take a mutex. No thread touches a mapped file while
 * it holds this lock, so the handler never interrupts the holder. */
static atomic_flag locked = ATOMIC_FLAG_INIT;
static struct mapping_guard guards = {.previous = &guards, .next = &guards}; /* a ring's head */

static void lock(void) {
    while (atomic_flag_test_and_set(&locked)) sched_yield();
}

static void unlock(void) { atomic_flag_clear(&locked); }

void mapping_guard_start(struct mapping_guard *guard, struct text bytes) {
    lock();
    *guard = (struct mapping_guard){.bytes = bytes, .previous = &guards, .next = guards.next};
    guard->previous->next = guard->next->previous = guard;
    unlock();
}

void mapping_guard_stop(struct mapping_guard *guard) {
    lock();
    guard->previous->next = guard->next;
    guard->next->previous = guard->previous;
    unlock();
}

static struct mapping_guard *guard_at(uintptr_t address) {
    lock();
    struct mapping_guard *guard = guards.next;
    while (guard != &guards && address - (uintptr_t)guard->bytes.data >= guard->bytes.size)
        guard = guard->next;
    unlock();
    return guard == &guards ? NULL : guard;
}

bool mapping_guard_recover(const void *address) {
    /* The interrupted thread is using the mapping, so its guard can't be stopped meanwhile. */
    struct mapping_guard *guard = guard_at((uintptr_t)address);
    if (!guard) return false;
    /* The mark comes first, so that any thread which sees the zeros sees it too. */
    guard->failed = true;
    /* The bare system call: sanitizers wrap mmap in code that isn't safe in a handler. */
    return syscall(SYS_mmap, guard->bytes.data, guard->bytes.size, (long)PROT_READ,
                   (long)(MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED), -1L, 0L) != -1;
}
