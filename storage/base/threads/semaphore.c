#include "storage/base/threads/semaphore.h"

void gate_init(struct gate *gate, size_t limit) {
    *gate = (struct gate){.limit = limit};
    pthread_mutex_init(&gate->queue, NULL);
    pthread_mutex_init(&gate->lock, NULL);
    pthread_cond_init(&gate->left, NULL);
}

/* The first in line holds `queue` while it waits, so that light ones can't keep a heavy one out. */
void gate_enter(struct gate *gate, size_t weight) {
    pthread_mutex_lock(&gate->queue);
    pthread_mutex_lock(&gate->lock);
    while (gate->inside && gate->inside + weight > gate->limit)
        pthread_cond_wait(&gate->left, &gate->lock);
    gate->inside += weight;
    pthread_mutex_unlock(&gate->lock);
    pthread_mutex_unlock(&gate->queue);
}

void gate_leave(struct gate *gate, size_t weight) {
    pthread_mutex_lock(&gate->lock);
    gate->inside -= weight;
    pthread_cond_signal(&gate->left);
    pthread_mutex_unlock(&gate->lock);
}
