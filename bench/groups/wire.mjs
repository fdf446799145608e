// The pipe alone: acknowledgements, throughput, the one-shot command and the broker's footprint.

import { CHATPIPE } from "../../e2e/harness/programs.mjs";
import { footprint, residentBytes, startEcho, startNodeServer } from "../parts/baselines.mjs";
import { Codex } from "../parts/codex.mjs";
import { ConsoleChat } from "../parts/console.mjs";
import { calls, command, injects, notice } from "../parts/load.mjs";
import { UNITS, interleave } from "../parts/table.mjs";

export const title = "The wire";

export async function measure(table, scratch) {
  const chat = await ConsoleChat.open(scratch);
  const node = await startNodeServer(scratch);
  await chat.free(1, () => calls({ ...injects(chat), rounds: 1 }));
  await footprint(table, chat.child, node);

  const [echo, codex] = [await startEcho(scratch), await Codex.start(scratch)];
  /** Each side sends rounds of this shape. Codex, being slower, gets fewer. */
  const sides = (shape, rounds, codexRounds) => {
    const size = shape.clients * shape.depth;
    const load = (fields) => calls({ ...shape, rounds, ...fields });
    return {
      held: () => chat.held(size * rounds, () => load({ ...injects(chat), expect: '"queued":true' })),
      free: () => chat.free(size * rounds, () => load(injects(chat))),
      node: () => load(injects(node)),
      echo: () => load({ ...injects(echo), hello: [], expect: '"inject"' }),
      codex: () => codex.held(size * codexRounds, (thread) => load({ ...codex.queues(thread), rounds: codexRounds })),
    };
  };

  const ack = await interleave(10, sides({ clients: 1, depth: 1 }, 1000, 30));
  for (const state of ["held", "free"]) {
    const measure = `Stored acknowledgement, ${state}`;
    table.compare(measure, ack[state], "Codex", ack.codex, { times: 1 / 20 });
    table.compare(measure, ack[state], "Node server", ack.node, { times: 2 });
    table.compare(measure, ack[state], "socket echo", ack.echo);
  }

  for (const [who, shape] of [
    ["1 client", { clients: 1, depth: 64 }],
    ["64 clients", { clients: 64, depth: 1 }],
  ]) {
    const rate = await interleave(5, sides(shape, 20, 1));
    const unit = UNITS.rate;
    table.compare(`Throughput, ${who}, held`, rate.held, "Codex", rate.codex, { times: 1 / 20, unit });
    table.compare(`Throughput, ${who}, free`, rate.free, "Codex", rate.codex, { times: 1 / 20, unit });
    table.compare(`Throughput, ${who}, held`, rate.held, "Node server", rate.node, { unit });
  }

  const runs = 20;
  const oneShot = await interleave(5, {
    ours: () => chat.held(runs, () => command([CHATPIPE, "send", notice()], { env: chat.env, runs })),
    codex: () => codex.held(runs, (thread) => command(codex.oneShot(thread), { env: codex.env, runs })),
    nothing: () => command(["/bin/true"], { runs }),
  });
  table.compare("One-shot `send`", oneShot.ours.times, "`codex queue`", oneShot.codex.times, { times: 1 / 5 });
  table.compare("One-shot `send`", oneShot.ours.times, "`true`", oneShot.nothing.times);
  table.compare("Memory after all this", residentBytes(chat.child), "Node server", residentBytes(node.child), { unit: UNITS.bytes });
}
