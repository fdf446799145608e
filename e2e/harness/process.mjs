// Starts child processes, and ends them and their descendants by id.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, readdirSync } from "node:fs";
import net from "node:net";

const running = new Set();
process.on("exit", () => running.forEach((child) => killTree(child.pid)));
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

/** A child process whose output is kept. */
export class Child {
  stdout = "";
  stderr = "";
  /** The exit code or signal, once it has ended. */
  ended = undefined;

  constructor([program, ...args], options) {
    this.process = spawn(program, args, options);
    this.pid = this.process.pid;
    running.add(this);
    this.process.stdin.on("error", () => {});
    for (const stream of ["stdout", "stderr"]) {
      const keep = (text) => (this[stream] = (this[stream] + text).slice(-(4 << 20)));
      this.process[stream].setEncoding("utf8").on("data", keep);
    }
    this.exited = once(this.process, "exit").then(([code, signal]) => {
      running.delete(this);
      return (this.ended = code ?? signal);
    });
    /** Resolves once its output is complete too. */
    this.closed = once(this.process, "close").then(() => this.exited);
  }

  /** Sends SIGKILL to it and to everything that it started. */
  async kill() {
    if (this.ended === undefined) killTree(this.pid);
    await this.exited;
  }

  /** Its resident memory in kB. */
  residentKb() {
    return Number(/VmRSS:\s+(\d+)/.exec(proc(this.pid, "status"))[1]);
  }
}

/** A file under `/proc/<pid>/`, or nothing if the process has gone. */
export function proc(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

/** The ids of a process and its descendants, parents first. */
export function family(pid) {
  const children = Map.groupBy(
    readdirSync("/proc").filter((name) => /^\d+$/.test(name)),
    (id) => /^PPid:\s+(\d+)/m.exec(proc(id, "status"))?.[1],
  );
  const walk = (id) => [Number(id), ...(children.get(id) ?? []).flatMap(walk)];
  return walk(String(pid));
}

export function killTree(pid) {
  for (const id of family(pid)) {
    try {
      process.kill(id, "SIGKILL");
    } catch (error) {
      if (error.code !== "ESRCH") throw error;
    }
  }
}

/** A loopback port that nothing listens on. */
export async function freePort() {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}
