// What passes through the command line: a long log, a command's output and MCP calls.

import assert from "node:assert/strict";
import { readdirSync, rmSync, statSync } from "node:fs";
import path from "node:path";

import { CHATPIPE } from "../../e2e/harness/programs.mjs";
import { NODE_SERVER } from "../parts/baselines.mjs";
import { ConsoleChat } from "../parts/console.mjs";
import { calls, request, shell } from "../parts/load.mjs";
import { LAST_LINE, logFile } from "../parts/logs.mjs";
import { UNITS, interleave } from "../parts/table.mjs";

export const title = "Streams";

export async function measure(table, scratch) {
  const chat = await ConsoleChat.open(scratch);
  const [short, long] = [logFile(scratch, 100), logFile(scratch, 1000)];
  const saved = path.join(chat.env.CHATPIPE_STATE_DIR, "logs");

  /** Runs a script that must leave a whole copy of the log in `saved`. */
  const copies = (script, log) => async () => {
    const outcome = await shell(script, [log, CHATPIPE, saved], { env: chat.env });
    const [copy] = readdirSync(saved).map((name) => path.join(saved, name));
    assert.equal(statSync(copy).size, statSync(log).size);
    rmSync(copy);
    if (script.includes("$2")) await chat.arrivalOf(LAST_LINE);
    return outcome;
  };

  const send = 'cat "$1" | "$2" send --id $$';
  const piped = await interleave(3, {
    long: copies(send, long),
    short: copies(send, short),
    cat: copies('cat "$1" | cat > "$3/copy"', long),
  });
  table.compare("Piping a 1 GB log", piped.long.times, "`cat` to a file", piped.cat.times, { times: 2 });
  const constant = { times: 1.1, unit: UNITS.bytes };
  table.compare("Peak memory, 1 GB log", piped.long.peakBytes, "100 MB log", piped.short.peakBytes, constant);

  const run = await interleave(5, {
    ours: copies('"$2" run --id $$ -- cat "$1" | cat > /dev/null', short),
    tee: copies('cat "$1" | tee "$3/copy" | cat > /dev/null', short),
  });
  table.compare("`run`, 100 MB of output", run.ours.times, "`tee`", run.tee.times);

  const call = request("tools/call", { name: "build", arguments: { target: "release" } });
  const roundTrips = (stdio) => () => calls({ server: { stdio }, request: call, rounds: 2000, env: chat.env });
  const mcp = await interleave(3, {
    ours: roundTrips([CHATPIPE, "mcp", "--", ...NODE_SERVER]),
    direct: roundTrips(NODE_SERVER),
  });
  table.compare("`mcp`, one tool call", mcp.ours, "the server alone", mcp.direct);
}
