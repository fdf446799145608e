/* chatpipe: sends a notification to a Copilot chat in VS Code.
 *
 * Generated from sdk-ffi/src/c by `cargo xtask header`.
 *
 * Every function follows these rules:
 * - If it can fail, it returns a chatpipe_status, and chatpipe_last_error tells more.
 * - Outputs come last and are untouched on failure. Each has its own _free, which ignores NULL.
 * - A NULL that the function cannot accept is CHATPIPE_INVALID_PARAMS.
 * - A zero field means its default, so start from {0}.
 * - Text is UTF-8. Inputs are copied before the function returns.
 * - Any thread may call it at any time, except that nothing may use a handle that is being freed.
 */

#ifndef CHATPIPE_H
#define CHATPIPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// As a timeout or retry period: no limit.
#define CHATPIPE_FOREVER 4294967295

// How a call ended. Negative numbers are the wire's error codes. No number is ever reused.
typedef enum chatpipe_status {
  // The call succeeded.
  CHATPIPE_OK = 0,
  // The broker could not read the line.
  CHATPIPE_PARSE_ERROR = -32700,
  // The broker did not take the line for a request.
  CHATPIPE_INVALID_REQUEST = -32600,
  // The broker does not know the method.
  CHATPIPE_METHOD_NOT_FOUND = -32601,
  // An argument is wrong. The message names it.
  CHATPIPE_INVALID_PARAMS = -32602,
  // The handshake did not reach the broker in time.
  CHATPIPE_NOT_INITIALIZED = -32001,
  // The token is wrong.
  CHATPIPE_UNAUTHORIZED = -32002,
  // The broker does not speak this client's protocol version.
  CHATPIPE_UNSUPPORTED_VERSION = -32003,
  // The user refused this client, or an attachment lies outside the chat's folders.
  CHATPIPE_DENIED = -32004,
  // The message, or a part of it, is past a limit.
  CHATPIPE_TOO_LARGE = -32005,
  // This client sends too fast or holds too many connections.
  CHATPIPE_RATE_LIMITED = -32006,
  // The broker has no room for the message.
  CHATPIPE_QUEUE_FULL = -32007,
  // The id was used before, for other content.
  CHATPIPE_ID_CONFLICT = -32008,
  // The message's time to live ran out before delivery.
  CHATPIPE_EXPIRED = -32009,
  // The user discarded the message.
  CHATPIPE_DISCARDED = -32010,
  // The channel was closed, revoked, renamed or given a new token.
  CHATPIPE_CHANNEL_CLOSED = -32011,
  // The chat's host will not take a machine-signed notification.
  CHATPIPE_UNSUPPORTED = -32012,
  // The message was handed over, but nothing proves that the agent took it up.
  CHATPIPE_UNCERTAIN = -32013,
  // No usable pipe was given, and the environment names none.
  CHATPIPE_NO_CREDENTIAL = 1,
  // Nobody listens on the pipe. Nothing was sent.
  CHATPIPE_UNREACHABLE = 2,
  // The pipe belongs to another OS user. Nothing was sent, not even the token.
  CHATPIPE_UNTRUSTED = 3,
  // The connection broke before the answer. The message may have been accepted.
  CHATPIPE_DISCONNECTED = 4,
  // No answer came in time. The message may have been accepted.
  CHATPIPE_TIMED_OUT = 5,
  // The call was cancelled. The message may have been accepted.
  CHATPIPE_INTERRUPTED = 6,
  // The client was closed. A message under way may have been accepted.
  CHATPIPE_CLOSED = 7,
  // What listens on the pipe is not a chatpipe broker.
  CHATPIPE_PROTOCOL = 8,
  // An error of a newer broker, or a failure of the operating system.
  CHATPIPE_OTHER = 9,
} chatpipe_status;

// How far a message has come.
typedef enum chatpipe_message_status {
  // It is stored. It will be delivered once, or the user will be told.
  CHATPIPE_ACCEPTED = 0,
  // It is stored, and held until the user approves this client.
  CHATPIPE_AWAITING_APPROVAL = 1,
  // The agent has taken it up.
  CHATPIPE_DELIVERED = 2,
  // It repeats an earlier message and was not stored again.
  CHATPIPE_DUPLICATE = 3,
  // A newer message on its topic took its place.
  CHATPIPE_REPLACED = 4,
} chatpipe_message_status;

// What an attachment is.
typedef enum chatpipe_attachment_kind {
  // The file or directory at `name`, by reference. It must lie inside the chat's folders.
  CHATPIPE_ATTACH_PATH = 0,
  // A PNG, JPEG, GIF or WebP picture: the bytes in `content`, or else the file at `name`.
  CHATPIPE_ATTACH_IMAGE = 1,
  // The text in `content`, called `name`.
  CHATPIPE_ATTACH_TEXT = 2,
  // The output in `content` of the command in `name`.
  CHATPIPE_ATTACH_TERMINAL = 3,
} chatpipe_attachment_kind;

// A call that was started.
typedef struct chatpipe_call chatpipe_call;

// Sends to one chat. It connects when it is first used, and again when it needs to.
typedef struct chatpipe_client chatpipe_client;

// Bytes and their count. They may hold NUL and need not end in it. NULL `data` means absent.
typedef struct chatpipe_str {
  // The first byte.
  const char *data;
  // How many bytes there are.
  size_t len;
} chatpipe_str;

// Something that goes to the agent with the text.
typedef struct chatpipe_attachment {
  // A `chatpipe_attachment_kind`.
  uint32_t kind;
  // The path, or what to call the text.
  struct chatpipe_str name;
  // The picture's bytes, or the text.
  struct chatpipe_str content;
} chatpipe_attachment;

// One notification.
typedef struct chatpipe_message {
  // The text. It may be absent or empty only when something is attached.
  struct chatpipe_str text;
  // Who or what the chat row names. Default: the client's name.
  struct chatpipe_str label;
  // An idempotency key: for 24 hours, sending it again delivers nothing more.
  struct chatpipe_str id;
  // Replaces this client's still-held message on the same topic.
  struct chatpipe_str topic;
  // What goes to the agent with the text.
  const struct chatpipe_attachment *attachments;
  // How many attachments there are.
  size_t attachment_count;
  // Expire after this long rather than arrive late. Default: never.
  uint32_t ttl_seconds;
  // In place of the client's timeout, for this call.
  uint32_t timeout_ms;
  // In place of the client's retry period, for this call.
  uint32_t retry_for_ms;
  // Join the running turn, if the user allows it, instead of waiting until the chat is free.
  bool steering;
  // Answer once the agent has taken the message up, instead of once it is stored.
  bool wait_delivered;
} chatpipe_message;

// What became of a notification.
typedef struct chatpipe_receipt {
  // The message's id, followed by a NUL. For a duplicate, the original's.
  struct chatpipe_str id;
  // How far the message has come.
  enum chatpipe_message_status status;
  // Whether it really went as steering.
  bool steering;
  // False if the chat was free and nothing held the message.
  bool queued;
} chatpipe_receipt;

// Why a call failed, and what to do about it. No string in it is NULL or holds the token.
typedef struct chatpipe_error {
  // The case to act on.
  enum chatpipe_status status;
  // Whether the same call may succeed later.
  bool retryable;
  // How many milliseconds to wait before trying again, or -1 if the broker cannot tell.
  int64_t retry_after_ms;
  // The status's name as every SDK spells it, such as "RateLimited".
  const char *kind;
  // What went wrong, in a short lowercase phrase.
  const char *message;
  // What to do next, in a sentence for a person.
  const char *hint;
} chatpipe_error;

// Hears how a call ended. One of `receipt` and `error` is NULL, and the other is valid until the
// callback returns. It runs on the library's one thread, so it should return quickly.
typedef void (*chatpipe_callback)(void *context,
                                  const struct chatpipe_receipt *receipt,
                                  const struct chatpipe_error *error);

// The choices that make a client.
typedef struct chatpipe_options {
  // The name that the user approves, and the default label. Default: the executable's name.
  struct chatpipe_str name;
  // The pipe's name or full address. Default: CHATPIPE_PIPE from the environment.
  struct chatpipe_str pipe;
  // The channel's token. Default: CHATPIPE_TOKEN from the environment.
  struct chatpipe_str token;
  // How long one attempt may take. Default: 30 seconds, and no limit on the wait for delivery.
  uint32_t timeout_ms;
  // For how long a retryable failure is tried again. Default: no second try.
  uint32_t retry_for_ms;
} chatpipe_options;

// The limits of a channel that decide how large a message may be.
typedef struct chatpipe_limits {
  // The most bytes of text in one message. Text attachments count.
  size_t max_text_bytes;
  // The most bytes in one encoded message, pictures included.
  size_t max_frame_bytes;
  // The most characters in a label, name, id or topic.
  size_t max_label_chars;
  // The most attachments in one message.
  size_t max_attachments;
} chatpipe_limits;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Starts sending one notification. Calls leave in the order in which they were started. If this
// returns CHATPIPE_OK, `callback` runs exactly once, perhaps before it returns; otherwise never.
// `call` may be NULL.
enum chatpipe_status chatpipe_client_start(const struct chatpipe_client *client,
                                           const struct chatpipe_message *message,
                                           chatpipe_callback callback,
                                           void *context,
                                           struct chatpipe_call **call);

// Frees a call. If it has not ended, it is cancelled, and its callback will hear
// CHATPIPE_INTERRUPTED. That does not take back a message that has left.
void chatpipe_call_free(struct chatpipe_call *call);

// The library's version, such as "0.1.0".
const char *chatpipe_version(void);

// Sends `text` to the chat that the environment names, on a connection of its own.
enum chatpipe_status chatpipe_inject(const char *text);

// Makes a client. `options` may be NULL.
enum chatpipe_status chatpipe_client_new(const struct chatpipe_options *options,
                                         struct chatpipe_client **client);

// Makes a client for the chat that started this process or made an MCP tool call. `meta` is that
// call's `_meta` as JSON, or absent. `options` may be NULL; its pipe and token are not used.
enum chatpipe_status chatpipe_client_for_caller(struct chatpipe_str meta,
                                                const struct chatpipe_options *options,
                                                struct chatpipe_client **client);

// Checks the pipe and token without sending a message. `limits` may be NULL.
enum chatpipe_status chatpipe_client_connect(const struct chatpipe_client *client,
                                             struct chatpipe_limits *limits);

// Sends one notification and waits for the answer. `receipt` may be NULL.
enum chatpipe_status chatpipe_client_inject(const struct chatpipe_client *client,
                                            const struct chatpipe_message *message,
                                            struct chatpipe_receipt **receipt);

// Hangs up. Calls in progress, on any thread, and later ones fail with CHATPIPE_CLOSED. Messages
// that were accepted are still delivered.
void chatpipe_client_close(const struct chatpipe_client *client);

// Closes a client and frees it. Calls that were only started may still be in progress.
void chatpipe_client_free(struct chatpipe_client *client);

// The calling thread's latest failure, valid until its next one. Never NULL: before any failure,
// its status is CHATPIPE_OK and its strings are empty.
const struct chatpipe_error *chatpipe_last_error(void);

// Wraps a NUL-terminated string without copying it. NULL gives an absent string.
struct chatpipe_str chatpipe_cstr(const char *text);

// Frees a receipt from `chatpipe_client_inject`.
void chatpipe_receipt_free(struct chatpipe_receipt *receipt);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* CHATPIPE_H */
