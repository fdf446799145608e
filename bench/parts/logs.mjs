// Makes build logs to pipe, and pictures to attach.

import { randomBytes } from "node:crypto";
import { appendFileSync } from "node:fs";
import path from "node:path";

export const LAST_LINE = "error: the last line of the log";

/** `bytes` of text with colours and more than ASCII, as a build prints it. */
export function logText(bytes) {
  const line = (n) => `\x1b[32m ok \x1b[0m tests::module_${n % 97}::case_${n} → passed in ${n % 1000} ms\n`;
  const text = Buffer.from(Array.from({ length: bytes / 50 + 1 }, (_, n) => line(n)).join(""));
  return text.toString("utf8", 0, text.lastIndexOf("\n", bytes - 1) + 1);
}

/** Writes a log of this many megabytes, and returns its path. */
export function logFile(folder, megabytes) {
  const file = path.join(folder, `${megabytes}-mb.log`);
  const block = Buffer.from(logText(1e6));
  for (let written = 0; written < megabytes; written++) appendFileSync(file, block);
  appendFileSync(file, `${LAST_LINE}\n`);
  return file;
}

/** `bytes` of noise that begin as a PNG file does. */
export function png(bytes) {
  return Buffer.concat([Buffer.from("89504e470d0a1a0a", "hex"), randomBytes(bytes)]);
}
