// Reaching a window through its debug port, and waking a Local chat in it.

import assert from "node:assert/strict";

import { CHATPIPE } from "../../e2e/harness/programs.mjs";
import { LocalHost } from "../parts/hosts.mjs";
import { command } from "../parts/load.mjs";
import { interleave } from "../parts/table.mjs";
import { measureWaking } from "../parts/waking.mjs";

export const title = "Local chats";

export async function measure(table, scratch) {
  const host = await LocalHost.start();
  await measureAttach(table, host);
  await measureWaking(table, scratch, host, { rounds: 16 });
}

async function measureAttach(table, { vscode, driver }) {
  const { page } = vscode.window;
  const chat = await driver.newChat();
  const attach = (way) => async () => {
    // A window remembers the way in.
    await page.evaluate(() => delete globalThis[Symbol.for("chatpipe")]);
    const env = { HOME: vscode.home, CHATPIPE_LOG: "debug", CHATPIPE_CDP_ATTACH: way };
    const watch = await page.evaluateHandle(watchStalls);
    const { times, stdout, stderr } = await command([CHATPIPE, "sessions", ...vscode.flags], { env });
    const stall = await watch.evaluate((stop) => stop());
    assert.ok(stdout.includes(chat.uuid), stdout);
    assert.match(stderr, new RegExp(`way="${way}"`));
    return { times, stall };
  };
  const { scopes, breakpoint } = await interleave(3, { scopes: attach("scopes"), breakpoint: attach("breakpoint") });
  table.compare("Attach and list the chats", scopes.times, "breakpoint method", breakpoint.times, { times: 1 / 20 });
  const longest = ({ stall }) => Math.max(...stall);
  table.compare("Longest stall of the window", longest(scopes), "breakpoint method", longest(breakpoint), { plus: 50 });
}

/** Runs in the page. The function that it returns gives the longest time in which no timer could run. */
function watchStalls() {
  let [last, longest] = [performance.now(), 0];
  const tick = () => {
    const now = performance.now();
    [last, longest] = [now, Math.max(longest, now - last)];
    return longest;
  };
  const timer = setInterval(tick, 4);
  return () => (clearInterval(timer), tick());
}
