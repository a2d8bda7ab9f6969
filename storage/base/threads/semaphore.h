/* Lets threads through, in turn, while their weights add up to no more than a limit. One that is
 * heavier than the limit goes alone. */
#pragma once

#include <pthread.h>
#include <stddef.h>

struct semaphore {
    pthread_mutex_t queue, lock;
    pthread_cond_t left;
    size_t limit, inside;
};

void semaphore_init(struct semaphore *semaphore, size_t limit);
void semaphore_enter(struct semaphore *semaphore, size_t weight);
void semaphore_leave(struct semaphore *semaphore, size_t weight);
