// A device's roofline, with a form that places a kernel under it. The kernel is part of the view's link.
import { address, get, getDevices, getLatest } from "./api.js";
import { fallbackPicture, figure, loadCharts } from "./chart.js";
import { card, downloadLink, heading, note, pairList, source, table, unmeasured } from "./dom.js";
import * as format from "./format.js";
import { form, pickDevice, selectField, textField } from "./forms.js";

const KERNEL_KEYS = ["flops", "bytes", "seconds", "dtype", "level"];

/** @param {Ceiling[]} ceilings @param {Ceiling["kind"]} kind */
const ofKind = (ceilings, kind) => ceilings.filter((ceiling) => ceiling.kind === kind);

/** Each slope rises to the highest peak, and each peak starts at the steepest slope.
 * @param {Roofline} roof @returns {Plot} */
function plot({ name, device, ceilings, placement }) {
  const [peaks, slopes] = [ofKind(ceilings, "compute"), ofKind(ceilings, "bandwidth")];
  const top = Math.max(...peaks.map(({ value }) => value));
  const steepest = Math.max(...slopes.map(({ value }) => value));
  const ridges = peaks.flatMap((peak) => slopes.map((slope) => peak.value / slope.value));
  const kernel = placement && placement.achieved > 0 ? [{ x: placement.intensity, y: placement.achieved }] : [];
  const left = Math.min(Math.min(...ridges) / 10, ...kernel.map(({ x }) => x / 2));
  const right = Math.max(Math.max(...ridges) * 10, ...kernel.map(({ x }) => x * 2));
  /** @param {Ceiling} ceiling @param {Point[]} points @returns {Line} */
  const line = ({ label, value, unit }, points) =>
    ({ label: `${label} ${format.value(value, unit)}`, points, bare: true });
  return {
    title: name || device,
    x: { unit: "", log: true, grid: true, title: "Arithmetic intensity (FLOP/B)" },
    y: { unit: "FLOP/s", log: true },
    lines: [
      ...peaks.map((peak) => line(peak, [{ x: peak.value / steepest, y: peak.value }, { x: right, y: peak.value }])),
      ...slopes.map((slope) => line(slope, [{ x: left, y: left * slope.value }, { x: top / slope.value, y: top }])),
      ...kernel.map((point) => ({ label: "Your kernel", points: [point], colour: "text" })),
    ],
  };
}

/** @param {Placement} placement */
const placementTotals = (placement) => [
  pairList("totals", [
    ["Intensity", format.value(placement.intensity, "FLOP/B")],
    ["Achieved", format.value(placement.achieved, "FLOP/s")],
    ["Attainable", format.value(placement.attainable, "FLOP/s")],
    ["Efficiency", format.percent(placement.efficiency)],
    ["Bound by", placement.bound],
  ]),
  placement.note && note(placement.note),
];

/** @param {Page} page @param {Roofline} roof */
function kernelForm(page, { device, ceilings }) {
  const { query } = page;
  /** The part of a ceiling's name after "peak_" or "bandwidth_" is what the API takes.
   * @param {Ceiling["kind"]} kind @returns {Choice[]} */
  const choices = (kind) => ofKind(ceilings, kind).map(({ name, label }) => [name.split("_")[1], label]);
  /** @param {string} label @param {string} name @param {string} placeholder */
  const figureField = (label, name, placeholder) =>
    textField(label, name, { required: true, placeholder, value: query[name] });
  return card("Place a kernel", form("Place", [
    figureField("Floating-point operations", "flops", "2e9"),
    figureField("Bytes moved", "bytes", "24GB"),
    figureField("Seconds", "seconds", "0.8"),
    selectField("Precision", "dtype", choices("compute"), query.dtype || "f64"),
    selectField("Data comes from", "level", choices("bandwidth"), query.level || "dram"),
  ], async (values) => {
    // Asking first keeps a mistake in the form, beside what was typed.
    await get(`v1/devices/${device}/roofline`, values);
    page.go({ device, ...values });
  }));
}

/** @type {View} */
export async function roofline(page) {
  const [devices] = await Promise.all([getDevices(), loadCharts()]);
  const { device, control } = pickDevice(page, devices);
  const title = heading("Roofline", "The most that a kernel can reach for its flops per byte.", control);
  const latest = await getLatest(page.node.name, { device: device.id, benchmark: "ert", status: "ok" });
  if (!latest.length) return [title, unmeasured("No roofline yet", "ert", device.id)];

  const path = `v1/devices/${device.id}/roofline`;
  const kernel = Object.fromEntries(KERNEL_KEYS.map((key) => [key, page.query[key]]));
  /** @type {[Roofline, string | undefined]} */
  const [roof, picture] = await Promise.all([get(path, kernel), fallbackPicture(path, kernel)]);
  const ceilings = table(["Ceiling", ">Value"],
    roof.ceilings.map(({ label, value, unit }) => [label, format.value(value, unit)]));
  if (!ofKind(roof.ceilings, "compute").length || !ofKind(roof.ceilings, "bandwidth").length) {
    return [title, card("Too few ceilings for a roofline", ceilings)];
  }
  const download = (/** @type {string} */ kind) =>
    [" ", downloadLink(address(path, { ...kernel, format: kind }), "roofline", kind)];
  return [
    title,
    figure(plot(roof), {
      caption: [source("ert", roof), download("svg"), download("csv")],
      above: roof.placement && placementTotals(roof.placement),
      table: ceilings,
      picture,
      tall: true,
    }),
    kernelForm(page, roof),
  ];
}
