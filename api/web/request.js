// The fields that make a run request, which runs and schedules share.
import { get, getDevices } from "./api.js";
import { deviceChoices, selectField, textField } from "./forms.js";

/** "dtype=f32 effort=quick" as an object. The daemon reads the values as the command line would give them.
 * @param {string} text */
function readParams(text) {
  const pairs = text.split(/\s+/).filter(Boolean).map((word) => {
    const equals = word.indexOf("=");
    if (equals < 1) throw new Error(`A parameter is written KEY=VALUE, not "${word}".`);
    return [word.slice(0, equals), word.slice(equals + 1)];
  });
  const params = Object.fromEntries(pairs);
  if (Object.keys(params).length < pairs.length) throw new Error("A parameter is given twice.");
  return params;
}

/** The fields, and the function that turns their values into a request.
 * @param {string} what the benchmark or suite chosen at first @param {string} [device] */
export async function requestFields(what, device) {
  /** @type {[{suites: {name: string}[]}, {benchmarks: {name: string}[]}, Device[]]} */
  const [{ suites }, { benchmarks }, devices] =
    await Promise.all([get("v1/suites"), get("v1/benchmarks"), getDevices()]);
  /** @param {{name: string}[]} list @param {string} suffix @returns {Choice[]} */
  const choices = (list, suffix) => list.map(({ name }) => [name, name + suffix]);
  return {
    fields: [
      selectField("Measure", "what", [...choices(suites, " suite"), ...choices(benchmarks, "")], what),
      selectField("Devices", "device", [["", "CPU and every GPU"], ...deviceChoices(devices)], device),
      textField("Parameters", "params", { placeholder: "effort=quick" }),
    ],
    read: (/** @type {Record<string, string>} */ values) => ({
      [suites.some(({ name }) => name === values.what) ? "suite" : "benchmark"]: values.what,
      devices: values.device && [values.device],
      params: values.params && readParams(values.params),
    }),
  };
}
