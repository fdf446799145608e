// Keeps one broker running for this window, and remembers what it last said.

import * as vscode from "vscode";

import { Connection, Ended, type Method, type Params, type Result } from "./connection";
import type * as protocol from "./protocol";
import { folders, type Settings } from "./settings";

export type Health = "starting" | "running" | "down" | "disabled";

/** chatpipe is switched off in the settings. */
export class Disabled extends Error {}

/** The broker could not be started. */
export class NotStarted extends Error {}

/** A broker that ends this often within this time is left down. */
const CRASHES = { max: 3, withinMs: 3 * 60_000 };
const OPENED_HERE = "openedHere";
const NOTHING_OPEN: protocol.BrokerState = { paused: false, channels: [] };

export class Broker {
  health: Health = "starting";
  state = NOTHING_OPEN;
  /** This workspace's chats that are closed, but were open before or have leftovers. */
  stored: protocol.StoredChat[] = [];
  /** Counts the brokers started. Each numbers its prompts afresh. */
  run = 0;

  private readonly changed = new vscode.EventEmitter<void>();
  private readonly notified = new vscode.EventEmitter<protocol.Notification>();
  private readonly crashed = new vscode.EventEmitter<{ reason: string; again: boolean }>();
  readonly onDidChange = this.changed.event;
  readonly onDidNotify = this.notified.event;
  /** The broker ended unasked. `again` says whether another is worth starting. */
  readonly onDidCrash = this.crashed.event;

  private current: Promise<Connection> | undefined;
  private stopping: Promise<void> = Promise.resolve();
  private crashTimes: number[] = [];
  private disposed = false;

  constructor(
    private readonly settings: Settings,
    private readonly memory: vscode.Memento,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  /** Sends a request, and first starts the broker if none is running. */
  async request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    if (this.disposed) throw new Ended("the window is closing");
    if (!this.settings.enabled) throw new Disabled();
    const connection = await (this.current ??= this.start());
    return connection.request(method, params);
  }

  channel(chat: protocol.ChatId): protocol.ChannelState | undefined {
    return this.state.channels.find((channel) => channel.chat.id === chat);
  }

  /** Opens a chat with the limits in the settings. */
  async open(options: protocol.OpenOptions & { chat: protocol.ChatId }): Promise<void> {
    await this.request("open", { ...options, limits: this.settings.limits });
    // A chat from another folder must be offered again in the window that opened it.
    const known = [...this.openedHere().filter((id) => id !== options.chat), options.chat];
    await this.memory.update(OPENED_HERE, known.slice(-100));
    await this.refresh();
  }

  /** Reads the state and the stored chats again. No notification tells of the second. */
  async refresh(): Promise<void> {
    const everywhere = await this.request("storedChats", { folders: null });
    const here = await this.request("storedChats", { folders: folders() });
    const ours = new Set([...this.openedHere(), ...here.map(({ chat }) => chat.id)]);
    this.stored = everywhere.filter(({ chat }) => ours.has(chat.id));
    this.show("running", await this.request("state", {}));
  }

  /** Ends the broker, which closes every pipe and keeps undelivered messages for the next one. */
  stop(): Promise<void> {
    const last = this.current;
    this.current = undefined;
    this.stored = [];
    this.show(this.settings.enabled ? "starting" : "disabled", NOTHING_OPEN);
    // A start that failed has been reported, and left nothing to close.
    const closed = last?.then((connection) => connection.close(), ignore);
    return (this.stopping = Promise.all([this.stopping, closed]).then(ignore));
  }

  async dispose(): Promise<void> {
    this.disposed = true;
    for (const emitter of [this.changed, this.notified, this.crashed]) emitter.dispose();
    await this.stop();
  }

  private start(): Promise<Connection> {
    const isCurrent = (): boolean => this.current === started;
    const started = this.connect(isCurrent).catch((error: unknown) => {
      const reason = error instanceof Error ? error.message : String(error);
      if (!isCurrent()) throw new Ended(reason);
      this.current = undefined;
      this.show("down", NOTHING_OPEN);
      throw new NotStarted(reason);
    });
    return started;
  }

  private async connect(isCurrent: () => boolean): Promise<Connection> {
    // The last broker owns its chats until it has exited.
    await this.stopping;
    const launch = await this.settings.launch();
    this.log.info(`Starting ${launch.program} ${launch.args.join(" ")}`);
    this.run++;
    const connection = new Connection(
      launch,
      (notification) => {
        if (!isCurrent()) return;
        if (notification.method === "state") this.show("running", notification.params);
        else this.notified.fire(notification);
      },
      (line) => {
        this.log.info(line);
      },
    );
    const state = await connection.request("state", {}).catch(async (error: unknown) => {
      await connection.close();
      throw error;
    });
    if (isCurrent()) this.show("running", state);
    void connection.ended.then((reason) => {
      if (isCurrent()) this.crash(reason);
    });
    return connection;
  }

  private crash(reason: string): void {
    this.log.error(`The broker ended: ${reason}`);
    const now = Date.now();
    this.crashTimes = [...this.crashTimes.filter((time) => now - time < CRASHES.withinMs), now];
    const again = this.crashTimes.length < CRASHES.max;
    this.current = undefined;
    this.show(again ? "starting" : "down", NOTHING_OPEN);
    this.crashed.fire({ reason, again });
  }

  private show(health: Health, state: protocol.BrokerState): void {
    this.health = health;
    this.state = state;
    this.stored = this.stored.filter(({ chat }) => !this.channel(chat.id));
    this.changed.fire();
  }

  private openedHere(): protocol.ChatId[] {
    return this.memory.get<protocol.ChatId[]>(OPENED_HERE, []);
  }
}

function ignore(): void {
  // The outcome does not matter.
}
