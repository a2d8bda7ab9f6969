#include "tools/clickroll/bus_error.h"

#include "storage/base/fs/mapping_guard.h"
#include "storage/base/text/text.h"
#include "tools/clickroll/cli/command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static void write_raw(const char *words) {
    if (write(STDERR_FILENO, words, strlen(words)) < 0) _exit(EXIT_FAILED);
}

static uintptr_t take_address(const char **at) {
    uintptr_t address = 0;
    for (int digit; (digit = hex_digit(*(*at)++)) >= 0;) address = 16 * address + (uintptr_t)digit;
    return address;
}

/* A line of the maps is "FIRST-END ... /PATH". Only calls that are safe in a handler are used. */
static const char *file_at(uintptr_t address, char *line, size_t room) {
    const int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    for (size_t size = 0; read(maps, line + size, 1) == 1;) {
        if (line[size] != '\n' && ++size < room - 1) continue;
        line[size] = '\0';
        size = 0;
        const char *at = line;
        const uintptr_t first = take_address(&at), end = take_address(&at);
        if (address >= first && address < end) return strchr(line, '/');
    }
    return NULL;
}

static void on_bus_error(int number, siginfo_t *cause, void *context) {
    (void)number, (void)context;
    const int interrupted_errno = errno;
    const bool is_fault = cause->si_code > 0; /* and not sent by kill */
    if (is_fault && mapping_guard_recover(cause->si_addr)) {
        errno = interrupted_errno;
        return;
    }
    char line[4400];
    const char *path = file_at((uintptr_t)cause->si_addr, line, sizeof line);
    write_raw("clickroll: ");
    write_raw(path ? path : "a mapped file");
    write_raw(
        " can't be read: the disk has failed, or the file was cut short; run clickroll verify, "
        "and if that stops here too, move the file away first\n");
    _exit(EXIT_FAILED);
}

void bus_error_explain(void) {
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
}
