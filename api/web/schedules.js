// Schedules, which start runs, and holds, which keep them off the node.
import { get } from "./api.js";
import { card, code, h, heading, note, table, when } from "./dom.js";
import * as format from "./format.js";
import { actionButton, form, problemLine, textField } from "./forms.js";
import { requestFields } from "./request.js";
import { change } from "./token.js";

/** @param {string} plural @param {string} name */
function pathOf(plural, name) {
  // A browser resolves these as steps in the path, however they are escaped.
  if (name === "." || name === "..") throw new Error(`"${name}" cannot be used as a name from a browser.`);
  return `v1/${plural}/${encodeURIComponent(name)}`;
}

/** A live table of named things, each with a button that removes it.
 * @template {{name: string}} Item
 * @param {Page} page
 * @param {{plural: string, verb: string, none: string, headings: string[], cells: (item: Item) => Content[]}} kind */
async function namedList(page, { plural, verb, none, headings, cells }) {
  const problem = problemLine();
  const remove = (/** @type {Item} */ { name }) => actionButton(verb, { "aria-label": `${verb} ${name}` }, problem,
    () => change("DELETE", pathOf(plural, name)).then(page.refresh));
  const render = (/** @type {Item[]} */ items) => (items.length
    ? table(["Name", ...headings, ">"], items.map((item) => [h("strong", {}, item.name), ...cells(item), remove(item)]))
    : note(none));
  return [await page.live(async () => (await get(`v1/${plural}`))[plural], render), problem];
}

/** @param {Page} page */
async function scheduleCard(page) {
  const [list, { fields, read }] = await Promise.all([
    namedList(page, {
      plural: "schedules",
      verb: "Delete",
      none: "No schedule: this node is measured only on request.",
      headings: ["Cron", "~Measures", "~Devices", "Next"],
      cells: (/** @type {Schedule} */ { cron, suite, benchmark, params, devices, next_at: next }) => [
        h("span", { class: "nowrap" }, code(cron)),
        [suite ? `${suite} suite` : benchmark,
          Object.entries(params || {}).map(([key, value]) => ` ${key}=${format.plain(value)}`)],
        devices ? devices.join(", ") : "all",
        when(next),
      ],
    }),
    requestFields("standard"),
  ]);
  return card("Schedules", list, form("Save",
    [textField("Name", "name", { required: true, placeholder: "nightly" }),
      textField("Cron, in the node's time", "cron", { required: true, placeholder: "0 2 * * *" }), fields],
    (values) =>
      change("PUT", pathOf("schedules", values.name), { ...read(values), cron: values.cron }).then(page.refresh)));
}

/** @param {Page} page */
async function holdCard(page) {
  const list = await namedList(page, {
    plural: "holds",
    verb: "Release",
    none: "No hold. A hold stops the current run and keeps others from starting.",
    headings: ["~Reason", "~Placed", "Ends"],
    cells: (/** @type {Hold} */ hold) =>
      [format.plain(hold.reason), when(hold.created_at), hold.expires_at ? when(hold.expires_at) : "when released"],
  });
  return card("Holds", list, form("Hold",
    [textField("Name", "name", { required: true, placeholder: "maintenance" }),
      textField("Minutes", "minutes", { type: "number", min: 1, placeholder: "until released" })],
    ({ name, minutes }) =>
      change("PUT", pathOf("holds", name), minutes ? { ttl_seconds: 60 * Number(minutes) } : {}).then(page.refresh)));
}

/** @type {View} */
export const schedules = async (page) => [
  heading("Schedules and holds", "When this node is measured, and when it is left alone."),
  await Promise.all([scheduleCard(page), holdCard(page)]),
];
