#include "storage/base/threads/semaphore.h"

void semaphore_init(struct semaphore *semaphore, size_t limit) {
    *semaphore = (struct semaphore){.limit = limit};
    pthread_mutex_init(&semaphore->queue, NULL);
    pthread_mutex_init(&semaphore->lock, NULL);
    pthread_cond_init(&semaphore->left, NULL);
}

/* The first in line holds `queue` while it waits, so that light ones can't keep a heavy one out. */
void semaphore_enter(struct semaphore *semaphore, size_t weight) {
    pthread_mutex_lock(&semaphore->queue);
    pthread_mutex_lock(&semaphore->lock);
    while (semaphore->inside && semaphore->inside + weight > semaphore->limit)
        pthread_cond_wait(&semaphore->left, &semaphore->lock);
    semaphore->inside += weight;
    pthread_mutex_unlock(&semaphore->lock);
    pthread_mutex_unlock(&semaphore->queue);
}

void semaphore_leave(struct semaphore *semaphore, size_t weight) {
    pthread_mutex_lock(&semaphore->lock);
    semaphore->inside -= weight;
    pthread_cond_signal(&semaphore->left);
    pthread_mutex_unlock(&semaphore->lock);
}
