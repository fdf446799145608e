// Takes samples side by side, and turns them into a Markdown table. Smaller is better in every one.

/** Noise alone can make a cost seem to grow this much faster than its job. */
const GROWTH_ALLOWANCE = 1.5;

/**
 * Calls each of `sides` in turn, `rounds` times after one round of warming up, and returns their
 * samples under the same keys. Each round starts one side later, so that drift and order cancel.
 * A side returns a sample, a list of them, or an object that holds several such by name.
 */
export async function interleave(rounds, sides) {
  const names = Object.keys(sides);
  const results = Object.fromEntries(names.map((name) => [name, []]));
  const [first, last] = process.env.BENCH_QUICK ? [1, 1] : [0, rounds];
  for (let round = first; round <= last; round++) {
    for (const index of names.keys()) {
      const name = names[(index + round) % names.length];
      const result = await sides[name]();
      if (round > 0) results[name].push(result);
    }
  }
  return mapValues(results, (list) =>
    list[0].constructor === Object ? mapValues(list[0], (_, key) => list.flatMap((it) => it[key])) : list.flat(),
  );
}

export function mapValues(object, change) {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}

/** The milliseconds that `action` takes. */
export async function timed(action) {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

function quantile(samples, share) {
  const sorted = [samples].flat().sort((a, b) => a - b);
  if (!sorted.length || !sorted.every(Number.isFinite)) throw new Error(`bad samples: ${samples}`);
  return sorted[Math.ceil(sorted.length * share) - 1];
}

const median = (samples) => quantile(samples, 0.5);
const digits = (number) => number.toLocaleString("en-US", { maximumSignificantDigits: 3 });
const ratioText = (ratio) => (ratio > 0 && ratio < 0.5 ? `1/${digits(1 / ratio)}` : `${digits(ratio)}×`);
const verdict = (met) => (met ? "met" : "**missed**");

/** How samples are shown. Times, and the time per message behind a `rate`, are in milliseconds. */
export const UNITS = {
  time: (ms) => (ms < 1 ? `${digits(ms * 1e3)} µs` : ms < 1e3 ? `${digits(ms)} ms` : `${digits(ms / 1e3)} s`),
  rate: (ms) => `${digits(1e3 / ms)}/s`,
  bytes: (bytes) => (bytes < 1e6 ? `${digits(bytes / 1e3)} kB` : `${digits(bytes / 1e6)} MB`),
  count: digits,
};

export class Table {
  #rows = [];

  /**
   * Adds chatpipe's samples beside a baseline's. The target, if there is one, is for chatpipe's
   * median: at most `times` the baseline's, `plus` a constant.
   */
  compare(measure, ours, baseline, theirs, { times, plus, unit = UNITS.time } = {}) {
    const bounds = [times !== undefined && ratioText(times), plus !== undefined && unit(plus)].filter(Boolean);
    const p99 = (samples) => (samples.length > 1 ? unit(quantile(samples, 0.99)) : "");
    this.#rows.push([
      ["Measure", measure],
      ["chatpipe", unit(median(ours))],
      ["p99", p99(ours)],
      ["Baseline", baseline],
      ["Median", unit(median(theirs))],
      ["p99", p99(theirs)],
      ["Ratio", median(theirs) ? ratioText(median(ours) / median(theirs)) : ""],
      ["Target", bounds.length ? `≤ ${bounds.join(" + ")}` : ""],
      ["Result", bounds.length ? verdict(median(ours) <= (times ?? 0) * median(theirs) + (plus ?? 0)) : ""],
    ]);
  }

  /** Adds a cost at two sizes. The large job is `job` times the small one. */
  growth(measure, sizes, small, large, { job = 10, unit = UNITS.time } = {}) {
    const growth = median(large) === median(small) ? 1 : median(large) / median(small);
    this.#rows.push([
      ["Measure", measure],
      ["Sizes", sizes],
      ["Small", unit(median(small))],
      ["Large", unit(median(large))],
      ["Job grew", `${digits(job)}×`],
      ["Cost grew", `${digits(growth)}×`],
      ["Result", verdict(growth <= job * GROWTH_ALLOWANCE)],
    ]);
  }

  toString() {
    const headings = this.#rows[0]?.map(([heading]) => heading) ?? [];
    const lines = [headings, headings.map(() => "---"), ...this.#rows.map((row) => row.map(([, cell]) => cell))];
    const widths = headings.map((_, column) => Math.max(...lines.map((cells) => cells[column].length)));
    return lines.map((cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`).join("\n");
  }
}
