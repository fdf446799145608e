// One `chatpipe broker` process, and the JSON-RPC lines on its standard streams.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { homedir } from "node:os";
import type { Readable } from "node:stream";

import type * as protocol from "./protocol";

export type Method = protocol.Request["method"];
export type Params<M extends Method> = Extract<protocol.Request, { method: M }>["params"];
export type Result<M extends Method> = M extends keyof Results ? Results[M] : unknown;

interface Results {
  listChats: protocol.ChatList;
  suggest: protocol.Suggestion;
  open: protocol.Credential;
  credential: protocol.Credential;
  rename: protocol.Credential;
  rotate: protocol.Credential;
  view: string;
  state: protocol.BrokerState;
  storedChats: protocol.StoredChat[];
  readAudit: protocol.AuditEntry[];
}

interface Response {
  id: number;
  result?: unknown;
  error?: { message: string; data?: protocol.Failure };
}

/** How to start a process. */
export interface Launch {
  readonly program: string;
  readonly args: readonly string[];
  readonly env: NodeJS.ProcessEnv;
}

/** The broker would not do what the user asked. */
export class Refused extends Error {
  constructor(readonly failure: protocol.Failure) {
    super(`${failure.message}. ${failure.hint}`);
  }
}

/** The broker ended before it answered. */
export class Ended extends Error {}

/** The broker takes up to three seconds to finish a hand-over, and VS Code allows five. */
const EXIT_GRACE_MS = 4000;

export class Connection {
  /** Resolves with the reason once the process is gone. */
  readonly ended: Promise<string>;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly owed = new Map<number, (outcome: Response | Ended) => void>();
  private lastId = 0;
  private reason: string | undefined;

  constructor(
    { program, args, env }: Launch,
    onNotification: (notification: protocol.Notification) => void,
    onLog: (line: string) => void,
  ) {
    // Windows could not delete or rename a workspace folder that a process works in.
    this.child = spawn(program, args, { env, cwd: homedir(), windowsHide: true });
    // A broken pipe means that the process is gone, which `close` reports.
    this.child.stdin.on("error", () => undefined);
    let lastWords = "";
    eachLine(this.child.stderr, (line) => {
      lastWords = line;
      onLog(line);
    });
    eachLine(this.child.stdout, (line) => {
      const message = parse(line);
      if (!message) {
        // The line is not quoted, since it could hold a token.
        onLog("the broker wrote a line that is not JSON-RPC");
      } else if ("method" in message) {
        onNotification(message);
      } else {
        this.owed.get(message.id)?.(message);
        this.owed.delete(message.id);
      }
    });
    this.ended = new Promise<string>((resolve) => {
      this.child.on("error", (error) => {
        resolve(error.message);
      });
      this.child.on("close", (code, signal) => {
        resolve(signal ?? (lastWords || `exit code ${String(code)}`));
      });
    }).then((reason) => {
      this.reason = reason;
      for (const settle of this.owed.values()) settle(new Ended(reason));
      this.owed.clear();
      return reason;
    });
  }

  async request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    if (this.reason !== undefined) throw new Ended(this.reason);
    const id = ++this.lastId;
    const outcome = await new Promise<Response | Ended>((settle) => {
      this.owed.set(id, settle);
      this.child.stdin.write(JSON.stringify({ jsonrpc: "2.0", id, method, params }) + "\n");
    });
    if (outcome instanceof Ended) throw outcome;
    if (outcome.error) {
      const { data, message } = outcome.error;
      throw data ? new Refused(data) : new Error(message);
    }
    return outcome.result as Result<M>;
  }

  /** Has the broker close its pipes and exit, and kills it if it will not. */
  async close(): Promise<void> {
    this.child.stdin.end();
    const timer = setTimeout(() => this.child.kill("SIGKILL"), EXIT_GRACE_MS);
    await this.ended;
    clearTimeout(timer);
  }
}

function parse(line: string): Response | protocol.Notification | undefined {
  try {
    const value: unknown = JSON.parse(line);
    return value instanceof Object ? (value as Response | protocol.Notification) : undefined;
  } catch {
    return undefined;
  }
}

// `readline` would also split at U+2028, which JSON leaves unescaped in a sender's text.
function eachLine(stream: Readable, onLine: (line: string) => void): void {
  let unfinished = "";
  stream.setEncoding("utf8").on("data", (chunk: string) => {
    const lines = chunk.split("\n");
    lines[0] = unfinished + (lines[0] ?? "");
    unfinished = lines.pop() ?? "";
    for (const line of lines) if (line.trim()) onLine(line);
  });
}
