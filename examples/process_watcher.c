/* Tells the chat when a process that is already running ends: for the build that you did not know
 * would take an hour.
 *
 *     cc process_watcher.c $(pkg-config --cflags --libs chatpipe) -o process_watcher
 *     ./process_watcher PID "The release build"
 *
 * It needs CHATPIPE_PIPE and CHATPIPE_TOKEN.
 */
#define _POSIX_C_SOURCE 200809L

#include <chatpipe.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static bool is_running(pid_t pid) { return kill(pid, 0) == 0 || errno == EPERM; }

static chatpipe_status watch(const chatpipe_client *chat, pid_t pid, const char *what) {
    /* A wrong credential should show now, and not in an hour. */
    chatpipe_status status = chatpipe_client_connect(chat, NULL);
    if (status != CHATPIPE_OK) return status;
    printf("watching process %ld\n", (long)pid);
    fflush(stdout);

    time_t start = time(NULL);
    const struct timespec pause = {.tv_nsec = 250 * 1000 * 1000};
    while (is_running(pid)) nanosleep(&pause, NULL);

    /* No precision on `what`: it could cut a character in two, and text must be UTF-8. */
    const char *format = "%s (process %ld) has ended, %.0f s after the watch began.";
    double seconds = difftime(time(NULL), start);
    size_t size = (size_t)snprintf(NULL, 0, format, what, (long)pid, seconds) + 1;
    char *text = malloc(size);
    if (text == NULL) abort();
    snprintf(text, size, format, what, (long)pid, seconds);

    chatpipe_message message = {.text = chatpipe_cstr(text), .retry_for_ms = 10 * 60 * 1000};
    status = chatpipe_client_inject(chat, &message, NULL);
    free(text);
    return status;
}

int main(int argc, char **argv) {
    char *end = NULL;
    long pid = argc == 3 ? strtol(argv[1], &end, 10) : 0;
    if (pid <= 0 || pid > INT_MAX || *end != '\0') {
        fprintf(stderr, "usage: %s PID DESCRIPTION\n", argv[0]);
        return 2;
    }
    if (!is_running((pid_t)pid)) {
        fprintf(stderr, "there is no process %ld\n", pid);
        return 2;
    }

    chatpipe_options options = {.name = chatpipe_cstr("process watcher")};
    chatpipe_client *chat = NULL;
    chatpipe_status status = chatpipe_client_new(&options, &chat);
    if (status == CHATPIPE_OK) status = watch(chat, (pid_t)pid, argv[2]);
    if (status != CHATPIPE_OK) {
        const chatpipe_error *error = chatpipe_last_error();
        fprintf(stderr, "%s. %s\n", error->message, error->hint);
    }
    chatpipe_client_free(chat);
    return status == CHATPIPE_OK ? 0 : 1;
}
