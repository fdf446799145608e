// Starts the plain socket servers, and sets a broker's footprint beside the Node server's.

import { existsSync, readdirSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { Child, proc } from "../../e2e/harness/process.mjs";
import { until } from "../../e2e/harness/wait.mjs";
import { calls, injects, startLoad } from "./load.mjs";
import { UNITS } from "./table.mjs";

export const NODE_SERVER = [process.execPath, path.join(import.meta.dirname, "node-server.mjs")];

const IDLE_SECONDS = 3;

async function listening(pipe, child) {
  await until(pipe, () => existsSync(pipe));
  return { pipe, child };
}

export function startEcho(scratch) {
  const pipe = path.join(scratch, "echo.sock");
  return listening(pipe, startLoad({ echo: pipe }));
}

/** The Node server, after one request. */
export async function startNodeServer(scratch) {
  const pipe = path.join(scratch, "node.sock");
  const server = await listening(pipe, new Child([...NODE_SERVER, pipe]));
  await calls({ ...injects(server), rounds: 1 });
  return server;
}

export const residentBytes = (child) => child.residentKb() * 1024;

/** The milliseconds of CPU that each of `children` uses while it is left alone. */
export async function idleCpu(...children) {
  const threads = ({ pid }) =>
    new Map(readdirSync(`/proc/${pid}/task`).map((id) => [id, parseInt(proc(pid, `task/${id}/schedstat`)) / 1e6 || 0]));
  await sleep(1000);
  const before = children.map(threads);
  await sleep(IDLE_SECONDS * 1000);
  const used = (now, index) => [...now].reduce((sum, [id, ms]) => sum + Math.max(ms - (before[index].get(id) ?? 0), 0), 0);
  return children.map(threads).map(used);
}

/** Adds the memory and idle CPU of `broker`, a child with one open channel. */
export async function footprint(table, broker, node) {
  const [ours, theirs] = await idleCpu(broker, node.child);
  const target = { times: 1 / 4, unit: UNITS.bytes };
  table.compare("Memory, one channel", residentBytes(broker), "Node server", residentBytes(node.child), target);
  table.compare(`CPU in ${IDLE_SECONDS} idle seconds`, ours, "Node server", theirs, { plus: 0 });
}
