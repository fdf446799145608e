/* Sends COUNT messages that end with the text of FILE, and prints each call's nanoseconds. */

#include <chatpipe.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void check(chatpipe_status status) {
    if (status == CHATPIPE_OK) return;
    fprintf(stderr, "%s\n", chatpipe_last_error()->message);
    exit(1);
}

int main(int argc, char **argv) {
    static char log[256 << 10], text[sizeof log + 64];
    FILE *file = argc == 3 ? fopen(argv[2], "rb") : NULL;
    if (!file) return 2;
    log[fread(log, 1, sizeof log - 1, file)] = 0;
    int count = atoi(argv[1]);
    long long *times = calloc(count, sizeof *times);
    chatpipe_client *client;
    check(chatpipe_client_new(&(chatpipe_options){.name = chatpipe_cstr("bench")}, &client));
    for (int number = 0; number < count; number++) {
        snprintf(text, sizeof text, "message %d from C%s", number, log);
        chatpipe_receipt *receipt;
        long long start = now();
        check(chatpipe_client_inject(client, &(chatpipe_message){.text = chatpipe_cstr(text)}, &receipt));
        times[number] = now() - start;
        if (receipt->status != CHATPIPE_ACCEPTED) return 1;
        chatpipe_receipt_free(receipt);
    }
    for (int number = 0; number < count; number++) printf("%lld\n", times[number]);
    return 0;
}
