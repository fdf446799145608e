/* Calls the C library in the ways that its header says are safe, however careless. The chat in
 * the environment is busy. */

#include <assert.h>
#include <chatpipe.h>
#include <semaphore.h>
#include <string.h>

typedef struct {
    sem_t ended;
    chatpipe_status status;
    int count;
} outcome;

static void record(void *context, const chatpipe_receipt *receipt, const chatpipe_error *error) {
    outcome *seen = context;
    assert(!receipt != !error);
    seen->status = error ? error->status : CHATPIPE_OK;
    seen->count++;
    sem_post(&seen->ended);
}

static void refused(chatpipe_status status, const char *words) {
    const chatpipe_error *error = chatpipe_last_error();
    assert(status == CHATPIPE_INVALID_PARAMS && error->status == status);
    assert(strcmp(error->kind, "InvalidParams") == 0 && strstr(error->message, words));
}

static void nulls(chatpipe_client *client) {
    chatpipe_message message = {.text = chatpipe_cstr("never sent")};
    refused(chatpipe_inject(NULL), "`text`");
    refused(chatpipe_client_new(NULL, NULL), "`client`");
    refused(chatpipe_client_for_caller(chatpipe_cstr(NULL), NULL, NULL), "`client`");
    refused(chatpipe_client_connect(NULL, NULL), "`client`");
    refused(chatpipe_client_inject(NULL, &message, NULL), "`client`");
    refused(chatpipe_client_inject(client, NULL, NULL), "`message`");
    refused(chatpipe_client_start(client, &message, NULL, NULL, NULL), "`callback`");
    refused(chatpipe_client_start(NULL, &message, record, NULL, NULL), "`client`");
    chatpipe_client_close(NULL);
    chatpipe_client_free(NULL);
    chatpipe_receipt_free(NULL);
    chatpipe_call_free(NULL);
}

static void bad_values(chatpipe_client *client) {
    struct {
        chatpipe_message message;
        const char *words;
    } cases[] = {
        {{.text = chatpipe_cstr("\xcd\xea\xb3\xc9")}, "`text` is not UTF-8"},
        {{.text = {NULL, 5}}, "`text` cannot have a length of 5"},
        {{.text = {"x", (size_t)-1}}, "`text` cannot have a length"},
        {{.attachment_count = 1}, "`attachments`"},
        {{.attachments = &(chatpipe_attachment){.kind = 99}, .attachment_count = 1}, "cannot be 99"},
        {{.attachments = &(chatpipe_attachment){0}, .attachment_count = 1}, "`attachment.name`"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        chatpipe_receipt untouched, *receipt = &untouched;
        refused(chatpipe_client_inject(client, &cases[i].message, &receipt), cases[i].words);
        assert(receipt == &untouched);
    }
    refused(chatpipe_client_for_caller(chatpipe_cstr("{"), NULL, &client), "not JSON");
}

static void unfinished_calls(chatpipe_client *client) {
    chatpipe_message waits = {.text = chatpipe_cstr("waits"), .wait_delivered = true};
    outcome cancelled = {0}, orphaned = {0};
    sem_init(&cancelled.ended, 0, 0);
    sem_init(&orphaned.ended, 0, 0);
    chatpipe_call *first, *second;
    assert(chatpipe_client_start(client, &waits, record, &cancelled, &first) == CHATPIPE_OK);
    waits.text = chatpipe_cstr("waits too");
    assert(chatpipe_client_start(client, &waits, record, &orphaned, &second) == CHATPIPE_OK);
    chatpipe_call_free(first);
    sem_wait(&cancelled.ended);
    chatpipe_client_free(client);
    sem_wait(&orphaned.ended);
    chatpipe_call_free(second);
    assert(cancelled.status == CHATPIPE_INTERRUPTED && cancelled.count == 1);
    assert(orphaned.status == CHATPIPE_CLOSED && orphaned.count == 1);
}

int main(void) {
    assert(chatpipe_last_error()->status == CHATPIPE_OK && !*chatpipe_last_error()->message);
    assert(strchr(chatpipe_version(), '.'));
    chatpipe_client *client;
    chatpipe_limits limits;
    assert(chatpipe_client_new(NULL, &client) == CHATPIPE_OK);
    assert(chatpipe_client_connect(client, &limits) == CHATPIPE_OK);
    assert(limits.max_text_bytes == 256 << 10 && limits.max_label_chars == 128);
    nulls(client);
    bad_values(client);
    unfinished_calls(client);
    return 0;
}
