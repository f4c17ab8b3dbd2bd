// A device's card: what it is, and its headline figures against their baselines.
import { preferred } from "./api.js";
import { badge, h, historyLink, note, tone } from "./dom.js";
import * as format from "./format.js";

const HEADLINES = [
  { label: "Memory bandwidth", benchmark: "stream", metric: "triad" },
  { label: "FP64 peak", benchmark: "ert", metric: "peak_f64" },
  { label: "FP32 peak", benchmark: "ert", metric: "peak_f32" },
  { label: "Memory latency", benchmark: "latency", metric: "latency_dram" },
  { label: "Launch latency", benchmark: "launch", metric: "launch_and_wait" },
];

/** @param {Verdict} verdict */
export const severity = (verdict) => ["unknown", "pass", "warn", "fail"].indexOf(verdict);

/** @param {Check[]} checks @returns {Check | undefined} */
const worst = (checks) => [...checks].sort((a, b) => severity(b.verdict) - severity(a.verdict))[0];

/** @param {Device} device */
function description(device) {
  const cores = device.kind !== "gpu" && device.cores && format.count(device.cores, "core");
  return [device.id, cores, device.memory_bytes && format.bytes(device.memory_bytes)].filter(Boolean).join(" · ");
}

/** Where a change lies in the allowed band, which is the middle half of the gauge.
 * @param {number} change @param {number} allowed @param {Figure["better"]} better */
function gauge(change, allowed, better) {
  const dot = h("i");
  const gain = (better === "higher" ? change : -change) / allowed;
  dot.style.left = `${Math.round(50 + 25 * Math.max(-2, Math.min(2, gain)))}%`;
  return h("span", { class: "gauge", "aria-hidden": "true" }, dot);
}

/** One figure. Where it has a check, value and change both come from that, so that they always agree.
 * @param {string} label @param {Result} result @param {string} metric @param {Check} [check] */
function figureRow(label, result, metric, check) {
  const { value, unit, better } = result.metrics[metric];
  const href = historyLink(result, metric);
  const name = h("span", {}, label);
  if (!check || typeof check.change !== "number" || !check.allowed) {
    return h("a", { class: "figure unjudged", href }, name, h("strong", {}, format.value(value, unit)));
  }
  const title = `Baseline ${format.value(check.expected, unit)}, allowed ${format.percent(check.allowed)}`;
  return h("a", { class: `figure ${tone(check.verdict)}`, href, title },
    name, h("strong", {}, format.value(check.value, unit)), gauge(check.change, check.allowed, better),
    h("span", { class: "change" }, format.change(check.change)));
}

/** The row of one metric. A variant in trouble is shown before the usual one.
 * @param {{label: string, benchmark: string, metric: string}} figure
 * @param {Result[]} results @param {Check[]} checks */
function headline({ label, benchmark, metric }, results, checks) {
  const candidates = results.filter((result) => result.benchmark === benchmark && metric in result.metrics);
  const own = checks.filter((check) =>
    check.kind === "speed" && check.benchmark === benchmark && check.metric === metric);
  const gravest = worst(own);
  const judged = candidates.filter(({ variant }) =>
    own.some((check) => check.variant === variant && gravest && check.verdict === gravest.verdict));
  const result = preferred(judged) || preferred(candidates);
  return result && figureRow(label, result, metric, own.find((check) => check.variant === result.variant));
}

/** The headlines; and for each other benchmark, a figure in trouble, or its first if there is no headline.
 * @param {Result[]} results @param {Check[]} checks */
function figures(results, checks) {
  const wanted = [...HEADLINES];
  for (const { benchmark, metric, verdict } of checks) {
    if (!benchmark || !metric || severity(verdict) < severity("warn")) continue;
    const shown = wanted.filter((figure) => figure.benchmark === benchmark).map((figure) => figure.metric);
    const told = checks.some((check) =>
      check.benchmark === benchmark && check.verdict === verdict && shown.includes(check.metric || ""));
    if (!told) wanted.push({ label: `${benchmark} ${metric}`, benchmark, metric });
  }
  const rows = wanted.map((figure) => headline(figure, results, checks)).filter(Boolean);
  const other = preferred(results);
  if (rows.length || !other) return rows;
  return Object.keys(other.metrics).slice(0, HEADLINES.length).map((metric) =>
    headline({ label: `${other.benchmark} ${metric}`, benchmark: other.benchmark, metric }, results, checks));
}

/** @param {Device} device @param {Result[]} results the device's latest @param {Check[]} checks its own */
export function deviceCard(device, results, checks) {
  const check = worst(checks);
  const rows = figures(results, checks);
  return h("section", { class: "card device", "data-device": device.id },
    h("div", {},
      h("div", { class: "spread" }, h("h2", {}, device.name), check && badge(check.verdict)),
      note(description(device))),
    rows.length > 0 && h("div", { class: "figures" }, rows),
    !device.usable && note(`Not usable: ${device.reason}.`),
    device.usable && !rows.length && note("Not measured yet."));
}
