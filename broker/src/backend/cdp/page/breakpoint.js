// The slower way to the container: a breakpoint whose condition hands over `this`.
//
// The condition is always false, so the window never pauses and nobody has to resume it.

/* global keptInWindow, searchFrom */
/* exported breakpoints, searchCaptured */

/** Each ends where a function's body starts, and `this` there leads to a container. */
const ANCHORS = [
  // The container's own dispatcher, which runs for every command.
  /(?<![.\w])invokeFunction\([^)]*\)\s*\{/,
  // What the workbench does on a resize, which is harmless to provoke in an idle window.
  /\(\)\s*=>\s*\{(?=\s*this\.layoutService\.layout\(\))/,
];
const CAPTURE_PATIENCE_MS = 5000;

/** Where to break in the bundle at `url`, and on what condition. */
async function breakpoints(url) {
  const source = await (await fetch(url)).text();
  const captured = Promise.withResolvers();
  keptInWindow().captured = captured;
  const condition = `(globalThis[Symbol.for("chatpipe")].captured.resolve([this]), false)`;
  return ANCHORS.map((anchor) => anchor.exec(source))
    .filter(Boolean)
    .map((match) => {
      const lines = source.slice(0, match.index + match[0].length).split("\n");
      return { lineNumber: lines.length - 1, columnNumber: lines.at(-1).length, condition };
    });
}

/** Provokes a breakpoint, and searches from what it captured. */
async function searchCaptured() {
  const { captured } = keptInWindow();
  setTimeout(() => captured.resolve([]), CAPTURE_PATIENCE_MS);
  dispatchEvent(new Event("resize"));
  return searchFrom(await captured.promise);
}
