/* Sends COUNT messages with the text of FILE and any IMAGE, and prints each call's nanoseconds. */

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

/* Leaves the last byte of `buffer` alone, so that a text in it ends in NUL. */
static chatpipe_str load(const char *path, char *buffer, size_t size) {
    FILE *file = fopen(path, "rb");
    if (!file) exit(2);
    return (chatpipe_str){buffer, fread(buffer, 1, size - 1, file)};
}

int main(int argc, char **argv) {
    static char log[256 << 10], text[sizeof log + 64], pixels[2 << 20];
    if (argc < 3) return 2;
    load(argv[2], log, sizeof log);
    chatpipe_attachment image = {.kind = CHATPIPE_ATTACH_IMAGE};
    if (argc > 3) image.content = load(argv[3], pixels, sizeof pixels);
    int count = atoi(argv[1]);
    long long *times = calloc(count, sizeof *times);
    chatpipe_client *client;
    check(chatpipe_client_new(&(chatpipe_options){.name = chatpipe_cstr("bench")}, &client));
    for (int number = 0; number < count; number++) {
        snprintf(text, sizeof text, "message %d from C%s", number, log);
        chatpipe_receipt *receipt;
        long long start = now();
        chatpipe_message message = {.text = chatpipe_cstr(text), .attachments = &image, .attachment_count = argc > 3};
        check(chatpipe_client_inject(client, &message, &receipt));
        times[number] = now() - start;
        if (receipt->status != CHATPIPE_ACCEPTED) return 1;
        chatpipe_receipt_free(receipt);
    }
    for (int number = 0; number < count; number++) printf("%lld\n", times[number]);
    return 0;
}
