// Waits for conditions. No test sleeps for a fixed time in the hope that something has happened.

import { setTimeout as sleep } from "node:timers/promises";

/** Long enough for a loaded two-core machine. */
export const PATIENCE_MS = 120_000;

/** Polls `probe` until it returns something truthy, and returns that. `what` may be a function. */
export async function until(what, probe, timeout = PATIENCE_MS) {
  const deadline = Date.now() + timeout;
  for (let pause = 5; ; pause = Math.min(pause * 2, 100)) {
    const value = await probe();
    if (value) return value;
    if (Date.now() > deadline) {
      throw new Error(`timed out waiting for ${typeof what === "function" ? what() : what}`);
    }
    await sleep(pause);
  }
}
