/* A weighted semaphore. Threads enter one after another, while their weights add up to no more than
 * the limit; one that is heavier than the limit goes alone. With a limit of 1, it is a mutex that a
 * thread can't take again ahead of one that is waiting. */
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
