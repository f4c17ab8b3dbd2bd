// One metric over time, with its baseline's band and the events of the period.
import { address, get, getLatest, preferred } from "./api.js";
import { fallbackPicture, figure, loadCharts } from "./chart.js";
import {
  badge, card, downloadLink, eventTable, h, heading, message, note, pairList, table, unmeasured,
} from "./dom.js";
import * as format from "./format.js";
import { picker } from "./forms.js";

/** @type {Choice[]} */
const PERIODS = [["", "All"], ["365", "A year"], ["90", "90 days"], ["7", "A week"], ["1", "A day"]];
const EVENTS_ASKED = 200;
const EVENTS_LISTED = 20;

/** @param {string[]} words @returns {Choice[]} */
const distinct = (words) => [...new Set(words)].sort().map((word) => [word, word || "default"]);

/** The series that the link names. What it leaves open is chosen: stream's triad on the CPU, if measured.
 * @param {Result[]} results @param {Page["query"]} query */
function choose(results, query) {
  /** @param {Result[]} among @param {"device" | "benchmark" | "variant"} key @param {string} usual */
  const narrow = (among, key, usual) => {
    const present = among.map((result) => result[key]);
    const value = [query[key], usual, ...present].find((word) => present.includes(word)) || "";
    return { value, choices: distinct(present), results: among.filter((result) => result[key] === value) };
  };
  const device = narrow(results, "device", "cpu");
  const benchmark = narrow(device.results, "benchmark", "stream");
  const variant = narrow(benchmark.results, "variant", "");
  const newest = preferred(variant.results) || variant.results[0];
  const names = Object.keys(newest.metrics);
  // A result that computed wrongly has no figures, but those before it do.
  const metric = [query.metric, "triad", ...names].find((name) => names.includes(name)) || query.metric;
  const choices = distinct(metric ? [metric, ...names] : names);
  return { device, benchmark, variant, metric: { value: metric, choices }, method: newest.method };
}

/** @param {Query} series @param {string | undefined} since */
async function load(series, since) {
  /** @type {[Series, Health, {events: NodeEvent[]}, string | undefined]} */
  const [answer, health, { events }, picture] = await Promise.all([
    get("v1/series", { ...series, since }), get("v1/health"), get("v1/events", { since, limit: EVENTS_ASKED }),
    fallbackPicture("v1/series", { ...series, since }),
  ]);
  const start = answer.points.length ? Date.parse(answer.points[0].time) : 0;
  return {
    answer,
    picture,
    check: health.checks.find((check) => check.kind === "speed" && check.device === answer.device &&
      check.benchmark === answer.benchmark && check.variant === answer.variant && check.metric === answer.metric),
    events: events.filter((event) =>
      (!event.device || event.device === answer.device) && Date.parse(event.at) >= start),
  };
}

/** @param {Series} answer @param {Check | undefined} check @param {NodeEvent[]} events @returns {Plot} */
function plot({ benchmark, metric, device, unit, points, count }, check, events) {
  const thinned = count > points.length;
  return {
    title: `${benchmark} ${metric} on ${device}`,
    x: { unit: "time" },
    y: { unit },
    lines: [{
      label: thinned ? `${metric}, the worst of each stretch` : metric,
      points: points.map(({ time, value }) => ({ x: Date.parse(time), y: value })),
    }],
    spread: thinned ? points.map(({ time, min, max }) => ({ x: Date.parse(time), min, max })) : undefined,
    band: check && check.expected && check.allowed ? {
      label: `baseline ±${format.percent(check.allowed)}`,
      middle: check.expected,
      min: check.expected * Math.max(0, 1 - check.allowed),
      max: check.expected * (1 + check.allowed),
    } : undefined,
    // A change of verdict follows from the line itself; the other events may explain it.
    marks: events.filter(({ kind }) => kind !== "verdict")
      .map(({ at, key, kind }) => ({ x: Date.parse(at), label: key || kind })),
  };
}

/** @param {Series} answer @param {Check | undefined} check */
function totals({ points, unit }, check) {
  const newest = points[points.length - 1];
  /** @type {[string, Content][]} */
  const pairs = [["Newest", format.value(newest.value, unit)]];
  if (check && typeof check.change === "number") {
    // The newest result may not count for health.
    if (check.result !== newest.result) pairs.push(["Last judged", format.value(check.value, unit)]);
    pairs.push(["Baseline", format.value(check.expected, unit)], ["Change", format.change(check.change)]);
  }
  if (check) pairs.push(["Verdict", badge(check.verdict)]);
  return pairList("totals", pairs);
}

/** @param {Awaited<ReturnType<typeof load>>} data @param {string} csv */
function render({ answer, picture, check, events }, csv) {
  const { points, unit, count, better } = answer;
  if (!points.length) return h("section", { class: "card blank" }, h("h2", {}, "No result in this period"));
  const rows = points.map((point) => [
    h("span", { class: "nowrap" }, format.moment(point.time)),
    ...[point.value, point.min, point.max].map((value) => format.value(value, unit)), String(point.count),
  ]);
  return [
    figure(plot(answer, check, events), {
      caption: [`${format.count(count, "result")}; ${better} is better. `, downloadLink(csv, "series", "csv")],
      above: [totals(answer, check), check && check.verdict !== "pass" && message(check.message)],
      table: table(["Time", ">Value", ">Lowest", ">Highest", ">Results"], rows.reverse()),
      picture,
      tall: true,
    }),
    card("Events",
      events.length ? eventTable(events.slice(0, EVENTS_LISTED)) : note("Nothing changed in this period.")),
  ];
}

/** @type {View} */
export async function history(page) {
  const [latest] = await Promise.all([getLatest(page.node.name), loadCharts()]);
  const title = heading("History", "Each figure over time, against its baseline.");
  if (!latest.length) return [title, unmeasured("No history yet", "standard")];

  const { method, ...parts } = choose(latest, page.query);
  const series = Object.fromEntries(Object.entries(parts).map(([key, { value }]) => [key, value]));
  const days = PERIODS.some(([value]) => value === page.query.days) ? page.query.days : "";
  const since = days ? new Date(Date.now() - Number(days) * format.DAY_MS).toISOString() : undefined;
  /** @param {string} label @param {string} key @param {{choices: Choice[], value: string}} part */
  const control = (label, key, { choices, value }) =>
    picker(label, choices, value, (chosen) => page.go({ ...series, days, [key]: chosen }));
  const csv = address("v1/series", { ...series, method, since, points: 10000, format: "csv" });
  return [
    title,
    h("div", { class: "fields" },
      control("Device", "device", parts.device), control("Benchmark", "benchmark", parts.benchmark),
      control("Variant", "variant", parts.variant), control("Metric", "metric", parts.metric),
      control("Period", "days", { choices: PERIODS, value: days })),
    series.metric
      ? await page.live(() => load({ ...series, method }, since), (data) => render(data, csv))
      : h("section", { class: "card blank" }, h("h2", {}, "The newest result of this series has no figure")),
  ];
}
