// node examples/socket-client.mjs "Build passed"
// A client that uses only the socket. CHATPIPE_PIPE must be a full address.
import { statSync } from "node:fs";
import { connect } from "node:net";
import { dirname } from "node:path";
import { createInterface } from "node:readline";

const { CHATPIPE_PIPE: path = "", CHATPIPE_TOKEN: token } = process.env;
function fail(reason) {
  console.error(reason);
  process.exit(1);
}
if (!/^(\/|\\\\\.\\pipe\\[^\\/]+$)/.test(path)) fail("Set CHATPIPE_PIPE to a full local address.");
// Node cannot ask who listens. On Unix, only our own user can put a socket in our private folder.
const folder = process.getuid && statSync(dirname(path), { throwIfNoEntry: false });
if (folder && (folder.uid !== process.getuid() || folder.mode & 0o077)) fail("The pipe is not ours.");

const socket = connect({ path }).on("error", (error) => fail(`Cannot reach the chat: ${error.code}`));
socket.setTimeout(30_000, () => fail("The broker does not answer."));
const call = (id, method, params) =>
  socket.write(JSON.stringify({ jsonrpc: "2.0", id, method, params }) + "\n");
call(1, "initialize", { clientName: "socket-client", token });

for await (const line of createInterface({ input: socket })) {
  const { id, result, error } = JSON.parse(line);
  if (error) fail(`${error.data.kind}: ${error.message}. ${error.data.hint}`);
  if (id === 1) call(2, "inject", { text: process.argv[2] });
  if (id === 2) {
    console.log(result.status, result.id);
    process.exit(0);
  }
}
fail("The channel closed before it answered.");
