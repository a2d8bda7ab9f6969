/* Lets threads through, in turn, while their weights add up to no more than a limit. One that is
 * heavier than the limit goes alone. */
#pragma once

#include <pthread.h>
#include <stddef.h>

struct gate {
    pthread_mutex_t queue, lock;
    pthread_cond_t left;
    size_t limit, inside;
};

void gate_init(struct gate *gate, size_t limit);
void gate_enter(struct gate *gate, size_t weight);
void gate_leave(struct gate *gate, size_t weight);
