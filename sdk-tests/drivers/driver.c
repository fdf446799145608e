/* Drives the C library: `driver blocking|async`. */

#include <chatpipe.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LINE = 2 << 20, MAX_FIELDS = 16, MAX_CALLS = 1024 };

typedef struct {
    char *line, *tag, *operation;
    char *names[MAX_FIELDS];
    chatpipe_str values[MAX_FIELDS];
    int count;
    chatpipe_client *client;
    pthread_t thread;
    bool has_thread;
} request;

static pthread_mutex_t printing = PTHREAD_MUTEX_INITIALIZER;

/* Wine 8 can break a pipe when a thread that began a read on it ends, so threads stay until joined. */
static pthread_mutex_t staying = PTHREAD_MUTEX_INITIALIZER;

static int digit(char c) { return c <= '9' ? c - '0' : c - 'a' + 10; }

static void parse(request *r, const char *line) {
    r->line = strdup(line);
    r->tag = strtok(r->line, " \n");
    r->operation = strtok(NULL, " \n");
    for (char *pair; (pair = strtok(NULL, " \n")); r->count++) {
        char *hex = strchr(pair, '=');
        *hex++ = '\0';
        size_t len = strlen(hex) / 2;
        for (size_t i = 0; i < len; i++) hex[i] = (char)(digit(hex[2 * i]) << 4 | digit(hex[2 * i + 1]));
        hex[len] = '\0';
        r->names[r->count] = pair;
        r->values[r->count] = (chatpipe_str){hex, len};
    }
}

static chatpipe_str field(const request *r, const char *name) {
    for (int i = 0; i < r->count; i++)
        if (strcmp(r->names[i], name) == 0) return r->values[i];
    return (chatpipe_str){0};
}

static uint32_t number(const request *r, const char *name) {
    const char *text = field(r, name).data;
    return text ? (uint32_t)atoi(text) : 0;
}

static const char *truth(bool value) { return value ? "true" : "false"; }

static void say(void *context, const chatpipe_receipt *receipt, const chatpipe_error *error) {
    static const char *const statuses[] = {
        [CHATPIPE_ACCEPTED] = "accepted",   [CHATPIPE_AWAITING_APPROVAL] = "awaitingApproval",
        [CHATPIPE_DELIVERED] = "delivered", [CHATPIPE_DUPLICATE] = "duplicate",
        [CHATPIPE_REPLACED] = "replaced",
    };
    const char *last = receipt ? receipt->id.data : error ? error->hint : "";
    pthread_mutex_lock(&printing);
    printf("%s ", ((const request *)context)->tag);
    if (receipt)
        printf("sent %s %s %s ", statuses[receipt->status], receipt->steering ? "steering" : "queued",
               truth(receipt->queued));
    else if (error)
        printf("failed %s %s %d ", error->kind, truth(error->retryable), (int)error->retry_after_ms);
    else
        printf("done");
    for (; *last; last++) printf("%02x", (unsigned char)*last);
    printf("\n");
    fflush(stdout);
    pthread_mutex_unlock(&printing);
}

static chatpipe_message message(const request *r, chatpipe_attachment attachments[4]) {
    size_t count = 0;
    chatpipe_str none = {0}, value;
    if ((value = field(r, "path")).data)
        attachments[count++] = (chatpipe_attachment){CHATPIPE_ATTACH_PATH, value, none};
    if ((value = field(r, "image")).data)
        attachments[count++] = (chatpipe_attachment){CHATPIPE_ATTACH_IMAGE, none, value};
    if ((value = field(r, "notes")).data)
        attachments[count++] = (chatpipe_attachment){CHATPIPE_ATTACH_TEXT, chatpipe_cstr("notes"), value};
    if ((value = field(r, "output")).data)
        attachments[count++] = (chatpipe_attachment){CHATPIPE_ATTACH_TERMINAL, chatpipe_cstr("make"), value};
    return (chatpipe_message){
        .text = field(r, "text"),
        .label = field(r, "label"),
        .id = field(r, "id"),
        .topic = field(r, "topic"),
        .attachments = attachments,
        .attachment_count = count,
        .ttl_seconds = number(r, "ttlSeconds"),
        .timeout_ms = number(r, "timeoutMs"),
        .retry_for_ms = number(r, "retryForMs"),
        .steering = field(r, "mode").data != NULL,
        .wait_delivered = field(r, "wait").data != NULL,
    };
}

static void *inject(void *context) {
    request *r = context;
    chatpipe_attachment attachments[4];
    chatpipe_message m = message(r, attachments);
    chatpipe_receipt *receipt = NULL;
    chatpipe_status status = chatpipe_client_inject(r->client, &m, &receipt);
    say(r, receipt, status == CHATPIPE_OK ? NULL : chatpipe_last_error());
    chatpipe_receipt_free(receipt);
    pthread_mutex_lock(&staying);
    pthread_mutex_unlock(&staying);
    return NULL;
}

static void start(request *r) {
    chatpipe_attachment attachments[4];
    chatpipe_message m = message(r, attachments);
    if (chatpipe_client_start(r->client, &m, say, r, NULL) != CHATPIPE_OK) say(r, NULL, chatpipe_last_error());
}

static chatpipe_client *make_client(request *r) {
    chatpipe_options options = {field(r, "name"), field(r, "pipe"), field(r, "token"),
                                number(r, "timeoutMs"), number(r, "retryForMs")};
    chatpipe_str meta = field(r, "meta");
    chatpipe_client *client = NULL;
    chatpipe_status status = meta.data ? chatpipe_client_for_caller(meta, &options, &client)
                                       : chatpipe_client_new(&options, &client);
    say(r, NULL, status == CHATPIPE_OK ? NULL : chatpipe_last_error());
    return client;
}

static void join(request *requests, int count) {
    pthread_mutex_unlock(&staying);
    for (request *r = requests; r < requests + count; r++) {
        if (r->has_thread) pthread_join(r->thread, NULL);
        r->has_thread = false;
    }
    pthread_mutex_lock(&staying);
}

int main(int argc, char **argv) {
    static char line[MAX_LINE];
    static request requests[MAX_CALLS];
    bool blocking = argc > 1 && strcmp(argv[1], "blocking") == 0;
    chatpipe_client *client = NULL;
    int count = 0;
    pthread_mutex_lock(&staying);
    while (count < MAX_CALLS && fgets(line, sizeof line, stdin)) {
        request *r = &requests[count++];
        parse(r, line);
        r->client = client;
        if (strcmp(r->operation, "client") == 0) {
            join(requests, count);
            chatpipe_client_free(client);
            client = make_client(r);
        } else if (strcmp(r->operation, "close") == 0) {
            chatpipe_client_close(client);
            say(r, NULL, NULL);
        } else if (blocking) {
            r->has_thread = pthread_create(&r->thread, NULL, inject, r) == 0;
        } else {
            start(r);
        }
    }
    join(requests, count);
    chatpipe_client_free(client);
    while (count--) free(requests[count].line);
    return 0;
}
