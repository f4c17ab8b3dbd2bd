// Runs: the list with a form to start one, and a single run with its results.
import { address, get } from "./api.js";
import { badge, card, facts, folded, h, heading, historyLink, message, note, pairList, table, when } from "./dom.js";
import * as format from "./format.js";
import { actionButton, form, problemLine, textField } from "./forms.js";
import { requestFields } from "./request.js";
import { change } from "./token.js";

const PAGE_SIZE = 25;

/** Queues a run and opens its view.
 * @param {object} request */
export async function startRun(request) {
  const run = await change("POST", "v1/runs", request);
  location.hash = `#/runs/${run.id}`;
}

/** @param {Run} run */
const isActive = ({ state }) => state === "queued" || state === "running";

/** @param {Run} run */
function subject({ request: { suite, benchmark, jobs = [] } }) {
  // A confirming run lists its jobs.
  return suite ? `${suite} suite` : benchmark || [...new Set(jobs.map((job) => job.benchmark))].join(", ");
}

/** @param {Run} run */
const progress = (run) => h("progress", { value: run.progress, max: 1, "aria-label": `Progress of run ${run.id}` });

/** @param {Run} run */
const took = ({ started_at: start, finished_at: end }) =>
  (start && end ? format.duration((Date.parse(end) - Date.parse(start)) / 1000) : format.NONE);

/** @param {Page} page @param {Run} run @param {HTMLElement} problem */
const cancelButton = (page, run, problem) => isActive(run) &&
  actionButton("Cancel", { "aria-label": `Cancel run ${run.id}` }, problem,
    () => change("DELETE", `v1/runs/${run.id}`).then(page.refresh));

/** @param {Page} page */
async function startForm(page) {
  const { fields, read } = await requestFields(page.query.what || "standard", page.query.device);
  return card("Start a run", form("Start", [fields, textField("Label", "label", { placeholder: "after BIOS update" })],
    (values) => startRun({ ...read(values), label: values.label, force: "force" in values }),
    h("label", { class: "tick muted" }, h("input", { type: "checkbox", name: "force" }),
      "Run even if the node is busy")));
}

/** @type {View} */
async function runList(page) {
  const problem = problemLine();
  const render = (/** @type {{runs: Run[], next: string | null}} */ { runs: list, next }) =>
    card("Recent runs",
      !list.length && note("No run yet. The standard suite is the one to start with."),
      list.length > 0 && table(["Run", "State", "Measures", "~Label", "~Trigger", "~Created", ">Took", ">"],
        list.map((run) => [
          h("a", { href: `#/runs/${run.id}`, class: "nowrap" }, `Run ${run.id}`),
          badge(run.state),
          subject(run),
          [run.label, run.reason && note(run.reason)],
          run.trigger,
          when(run.created_at),
          run.state === "running" ? progress(run) : took(run),
          cancelButton(page, run, problem),
        ])),
      next && h("a", { href: address("#/runs", { cursor: next }) }, "Older runs"));
  const load = () => get("v1/runs", { limit: PAGE_SIZE, cursor: page.query.cursor, results: "false" });
  const [start, list] =
    await Promise.all([startForm(page), page.live(load, render, (data) => data.runs.some(isActive))]);
  return [heading("Runs", "One run goes at a time; the others wait in the queue."), start, problem, list];
}

/** @param {Result} result */
function resultCard(result) {
  const rows = Object.entries(result.metrics).map(([name, { value, median, unit }]) =>
    [h("a", { href: historyLink(result, name) }, name), format.value(value, unit), format.value(median, unit)]);
  const about = [result.variant, result.duration_seconds && format.duration(result.duration_seconds),
    result.status === "ok" && result.excluded && `not judged (${result.excluded})`];
  return h("section", { class: "card" },
    h("div", {},
      h("div", { class: "spread" }, h("h2", {}, `${result.benchmark} on ${result.device}`), badge(result.status)),
      note(about.filter(Boolean).join(" · "))),
    result.reason && message(result.reason),
    rows.length > 0 && table(["Metric", ">Value", ">Median"], rows),
    folded("Parameters and details", facts({ ...result.params, ...result.details })));
}

/** @type {View} */
async function oneRun(page) {
  const problem = problemLine();
  const render = (/** @type {Run} */ run) => [
    heading(`Run ${run.id}`, [subject(run), run.label].filter(Boolean).join(" · "), cancelButton(page, run, problem)),
    h("section", { class: "card run" },
      pairList("totals", [["State", h("span", { id: "run-state", role: "status" }, badge(run.state))],
        ["Created", when(run.created_at)], ["Trigger", run.trigger],
        isActive(run) ? ["Progress", `${Math.floor(run.progress * 100)}%`] : ["Took", took(run)]]),
      isActive(run) && progress(run),
      run.reason && message(run.reason)),
    h("div", { class: "results" }, (run.results || []).map(resultCard)),
  ];
  const load = () => get(`v1/runs/${encodeURIComponent(page.id)}`, { full: "false" });
  return [problem, await page.live(load, render, isActive)];
}

/** @type {View} */
export const runs = (page) => (page.id ? oneRun(page) : runList(page));
