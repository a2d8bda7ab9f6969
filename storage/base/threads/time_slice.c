#include "storage/base/threads/time_slice.h"

#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SHORT_SLICE_NS = 100000, USUAL_SLICE = 0 };

/* As in sched_setattr(2). Older C libraries lack it. */
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns, deadline, period;
};

/* The policy and the nice value stay as the operator set them. */
void time_slice_set_short(bool is_short) {
    static _Thread_local int current = -1;
    if (current == is_short) return;
    current = is_short;
    struct scheduling scheduling = {0};
    if (syscall(SYS_sched_getattr, 0, &scheduling, sizeof scheduling, 0) != 0) return;
    scheduling.slice_ns = is_short ? SHORT_SLICE_NS : USUAL_SLICE;
    syscall(SYS_sched_setattr, 0, &scheduling, 0);
}
