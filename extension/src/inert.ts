// Keeps other people's text from becoming markup in the workbench.

/**
 * Returns `text` as it reads, but with no `[link](command:…)` and no `$(icon)`.
 *
 * Toasts, dialogs and input boxes parse the first, labels parse the second, and they share no
 * escape. A word joiner before the bracket has no width and stops both.
 */
export function inert(text: string): string {
  return text.replace(/(?<=[\]$])\(/g, "\u2060(");
}

/** The first `max` characters of `text`, on one line. */
export function clip(text: string, max: number): string {
  const characters = Array.from(text.replace(/\s+/g, " ").trim());
  return characters.length > max
    ? characters.slice(0, max - 1).join("") + "…"
    : characters.join("");
}
