// Controls, and forms that report their own errors.
import { h } from "./dom.js";

/** @param {string} label @param {Element} control */
const labelled = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

/** @param {string} label @param {string} name @param {Attributes} [attributes] */
export const textField = (label, name, attributes = {}) =>
  labelled(label, h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes }));

/** @param {string} label @param {string} name @param {Choice[]} choices @param {string} [chosen] */
export const selectField = (label, name, choices, chosen) =>
  labelled(label, h("select", { name },
    choices.map(([value, text]) => h("option", { value, selected: value === chosen }, text))));

/** A select that acts as soon as it changes.
 * @param {string} label @param {Choice[]} choices @param {string} chosen
 * @param {(value: string) => void} choose */
export function picker(label, choices, chosen, choose) {
  const field = selectField(label, label.toLowerCase(), choices, chosen);
  field.addEventListener("change", (event) => choose(/** @type {HTMLSelectElement} */ (event.target).value));
  return field;
}

/** @param {Device[]} devices @returns {Choice[]} */
export const deviceChoices = (devices) => devices.map(({ id, name }) => [id, `${id} · ${name}`]);

/** The device that a view's link names, or the first; and the control that picks another.
 * @param {Page} page @param {Device[]} devices */
export function pickDevice(page, devices) {
  const wanted = page.query.device || "cpu";
  const device = devices.find(({ id }) => id === wanted);
  if (!device) throw new Error(`This node has no device "${wanted}".`);
  return { device, control: picker("Device", deviceChoices(devices), device.id, (id) => page.go({ device: id })) };
}

/** Does a button's work once at a time, and says in `problem` why it failed.
 * @param {HTMLElement} button @param {HTMLElement} problem @param {() => Promise<unknown>} work */
async function attempt(button, problem, work) {
  // A button that is really disabled would lose the keyboard's focus.
  if (button.hasAttribute("aria-disabled")) return;
  button.setAttribute("aria-disabled", "true");
  problem.textContent = "";
  try {
    await work();
  } catch (error) {
    problem.textContent = /** @type {Error} */ (error).message;
  } finally {
    button.removeAttribute("aria-disabled");
  }
}

export const problemLine = () => h("p", { class: "problem", role: "alert" });

/** @param {string} text @param {Attributes} attributes @param {HTMLElement} problem
 * @param {() => Promise<unknown>} work */
export function actionButton(text, attributes, problem, work) {
  const button = h("button", { type: "button", ...attributes }, text);
  button.addEventListener("click", () => attempt(button, problem, work));
  return button;
}

/** A row of fields with a button. `submit` gets the fields that are filled in.
 * @param {string} verb @param {Content} fields @param {(values: Record<string, string>) => Promise<unknown>} submit
 * @param {...Content} below */
export function form(verb, fields, submit, ...below) {
  const button = h("button", { class: "primary" }, verb);
  const problem = problemLine();
  const element = h("form", {}, h("div", { class: "fields" }, fields, button), below, problem);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    const entries = [...new FormData(element)].map(([name, value]) => [name, String(value).trim()]);
    attempt(button, problem, () => submit(Object.fromEntries(entries.filter(([, value]) => value))));
  });
  return element;
}
