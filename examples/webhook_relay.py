"""Passes signed webhooks to the chat. It listens on loopback only, behind a tunnel or proxy.

    WEBHOOK_SECRET=... python webhook_relay.py 8750

It also needs CHATPIPE_PIPE and CHATPIPE_TOKEN. A request must carry the HMAC-SHA256 of its body as
GitHub sends it: `X-Hub-Signature-256: sha256=<hex>`. The signature proves who sent the request, not
who wrote the text in it, so subscribe only to events that strangers cannot write.
"""

import hashlib
import hmac
import os
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import chatpipe

MOST_BODY_BYTES = 200_000


class Relay(ThreadingHTTPServer):
    def __init__(self, port: int, secret: bytes, chat: chatpipe.Client) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.secret = secret
        self.chat = chat


class Handler(BaseHTTPRequestHandler):
    server: Relay
    timeout = 30

    def do_POST(self) -> None:
        self.send_response(self.relay())
        self.send_header("Content-Length", "0")
        self.end_headers()

    def relay(self) -> HTTPStatus:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal():
            return HTTPStatus.LENGTH_REQUIRED
        if len(length) > 9 or int(length) > MOST_BODY_BYTES:
            return HTTPStatus.REQUEST_ENTITY_TOO_LARGE
        body = self.rfile.read(int(length))
        expected = "sha256=" + hmac.new(self.server.secret, body, "sha256").hexdigest()
        signature = self.headers.get("X-Hub-Signature-256", "")
        if not hmac.compare_digest(signature.encode(), expected.encode()):
            return HTTPStatus.UNAUTHORIZED
        try:
            # Only the body is signed, so only the body reaches the chat and makes the id. For a
            # day, a redelivery or a replay is then a duplicate.
            message_id = hashlib.sha256(body).hexdigest()
            self.server.chat.inject(body.decode(errors="replace"), id=message_id)
        except chatpipe.Error as error:
            self.log_error("%s", error)
            bad_body = isinstance(error, chatpipe.InvalidParams | chatpipe.TooLarge)
            return HTTPStatus.BAD_REQUEST if bad_body else HTTPStatus.SERVICE_UNAVAILABLE
        return HTTPStatus.ACCEPTED


def main() -> None:
    secret = os.environ.get("WEBHOOK_SECRET", "")
    if not secret or len(sys.argv) != 2 or not sys.argv[1].isdecimal():
        sys.exit("usage: WEBHOOK_SECRET=... webhook_relay.py PORT")
    try:
        with chatpipe.Client("webhook") as chat:
            chat.connect()
            with Relay(int(sys.argv[1]), secret.encode(), chat) as relay:
                print(f"listening on http://127.0.0.1:{relay.server_port}", flush=True)
                relay.serve_forever()
    except (chatpipe.Error, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
