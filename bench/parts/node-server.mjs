// A baseline: answers each JSON-RPC line once it is parsed. It checks and stores nothing.
//
//     node node-server.mjs [SOCKET]     without SOCKET, on standard input and output

import net from "node:net";

function serve(input, output) {
  let partial = "";
  input.setEncoding("utf8").on("data", (text) => {
    const lines = text.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop();
    const answer = (line) => `${JSON.stringify({ jsonrpc: "2.0", id: JSON.parse(line).id, result: { queued: true } })}\n`;
    if (lines.length) output.write(lines.map(answer).join(""));
  });
}

const [socket] = process.argv.slice(2);
if (socket) net.createServer((client) => serve(client, client)).listen(socket);
else serve(process.stdin, process.stdout);
