import { act } from "./api.js";
import { drawParts, drawSizes, drawTrend } from "./charts.js";
import { $, age, clock, element, percent, rebuild, shapeText, unit, words } from "./dom.js";
import { TOLERANCE_UM } from "./glance.js";

const DISTURBANCES = { unplugged: "Pull the cable", strobe_dead: "Dead strobe", hard_wheat: "Harder wheat", empty: "No product", plc_off: "Stop the PLC", frozen: "Frozen camera", bran: "Much bran", breaks: "Broken parts", lamp_aged: "Aged lamp", lamp_failing: "Failing lamp" };

export function showAlarmsAndButtons({ status, ring_s, codes }) {
  const { alarms, gap } = status.health;
  rebuild($("alarms"), alarms.map((alarm) => [alarm.code, alarm.acknowledged, alarm.since]), () =>
    alarms.map((alarm) => element("li", { class: alarm.acknowledged ? "seen" : "warn" },
      element("span", {}, element("span", { class: "text" }), element("small", {}, `since ${clock(alarm.since)}`)),
      !alarm.acknowledged && element("button", { onclick: () => act("acknowledge", alarm.code) }, "Acknowledge"))));
  $("alarms").querySelectorAll(".text").forEach((node, i) => (node.textContent = `⚠ ${alarms[i].text} `));
  const stopped = status.held || Boolean(codes[gap?.reason]?.needs_resume);
  $("hold").hidden = !gap;
  $("hold").onclick = () => act(stopped ? "resume" : "hold");
  rebuild($("hold"), stopped, () => [stopped ? "Resume control" : "Hold gap"]);
  $("save").onclick = () => act("save", null, "Saving the recent frames");
  rebuild($("save"), Math.round(ring_s), () => [`Save the last ${Math.round(ring_s)} s`]);
}

function trend({ status, trend: points, events, gap_settings: settings, result, delivery }) {
  const moves = events.filter((event) => event.kind === "gap_move");
  let note = `D50${result?.size ? ` in ${unit(result.size)}` : ""}`;
  if (delivery === "every") {
    note = `each ${status.health.product}`;
    drawParts($("trend"), points, Object.values(status.classes)[0]);
  } else if (settings?.target_class) {
    note = `µm of gap from the target ${settings.target_class}; ▼ closed, ▲ opened`;
    drawTrend($("trend"), points, "deviation", 0, TOLERANCE_UM, moves);
  } else {
    drawTrend($("trend"), points, "d50", settings?.target_d50_um, TOLERANCE_UM * settings?.d50_per_gap, moves);
  }
  $("trend-note").textContent = note;
}

const signed = (share) => `${share < 0 ? "−" : "+"}${Math.abs(100 * share).toFixed(0)}%`;

function partRows({ colour, shape, defects, light }) {
  const rows = [];
  if (colour) {
    const nearest = Object.entries(Object.values(colour.delta_e)[0]).sort((a, b) => a[1] - b[1]).slice(0, 3);
    rows.push(["L*a*b*", colour.lab.map((value) => value.toFixed(1)).join(", ")]);
    rows.push(["ΔE", nearest.map(([name, delta]) => `${name} ${delta.toFixed(1)}`).join(", ")]);
  }
  if (shape) {
    rows.push(["Size", `${shapeText(shape)}, ${shape.out_of_square_deg.toFixed(1)}° out of square`]);
    if (shape.missing.length) rows.push(["Missing", `${shape.missing.map((gap) => gap.kind).join(", ")}; whole ${shapeText(shape, shape.whole_rectangle)}`]);
  }
  if (defects) {
    const worst = defects.found.slice(0, 3).map((each) => `${each.kind} ${each.size.toFixed(0)} ${defects.unit}`);
    const more = defects.found.length > worst.length ? `, and ${defects.found.length - worst.length} more` : "";
    rows.push(["Defects", `${worst.join(", ") || "none"}${more} (score ${defects.score.toFixed(2)}, limit 1)`]);
  }
  if (light) rows.push(["Light", `${signed(light.level)} on the ${light.source}, tint ${percent(light.tint)}`]);
  return rows.map(([name, text]) => element("tr", {}, element("th", { scope: "row" }, name), element("td", {}, text)));
}

function sizesOrPart({ status, result, result_age_s, delivery }) {
  const rows = result ? partRows(result) : [];
  $("size-panel").firstElementChild.firstChild.textContent = delivery === "every" ? `${words(status.health.product)} ` : "Sizes ";
  $("size-note").textContent = result?.size ? `volume passing, ${unit(result.size)}, ${age(result_age_s)}` : rows.length ? age(result_age_s) : "";
  if (result?.size) {
    drawSizes($("size"), result.size);
    const passing = ({ sieve_um, share }) => `${sieve_um} µm: ${share === null ? "out of range" : `${(100 * share).toFixed(1)}%`}`;
    const lumps = result.size.oversize ? [`oversize lumps: ${result.size.oversize}`] : [];
    $("size").append([...result.size.passing.map(passing), ...lumps].join(" · "));
  } else if (rows.length) {
    $("size").replaceChildren(element("table", {}, rows));
  } else {
    $("size").replaceChildren(result?.size_reason ? `No size. ${result.size_reason.text}.` : "Nothing measured.");
  }
}

function votes({ status, result_age_s }) {
  const part = status.votes_part ? `part ${status.votes_part}, ` : "";
  $("votes-note").textContent = Object.keys(status.votes).length ? part + age(result_age_s) : "";
  rebuild($("votes"), status.votes, () => Object.entries(status.votes).map(([grade, tables]) => {
    const classes = status.classes[grade];
    const cell = (share) => {
      const node = element("td", {}, percent(share));
      node.style.background = `rgb(84 94 103 / ${0.55 * share ** 2})`;
      return node;
    };
    return element("table", {},
      element("tr", {}, [grade === "label" ? "" : grade, ...classes].map((name) => element("th", {}, name))),
      Object.entries(tables).map(([name, vote]) =>
        element("tr", {}, element("td", {}, words(name)), classes.map((each) => cell(vote[each])))));
  }));
}

function modelAndRig({ status, disturbances }) {
  const { model, unchecked } = status.health;
  const lacks = unchecked.length ? `. It does not check: ${unchecked.join(", ")}` : "";
  $("model").textContent = `${status.model_number}: ${status.model_name} (${model})${lacks}`;
  rebuild($("models"), status.models, () =>
    Object.entries(status.models).map(([value, name]) => element("option", { value }, `${value}: ${name}`)));
  $("switch").disabled = Object.keys(status.models).length < 2;
  $("switch").onclick = () => act("switch", Number($("models").value), "Loading the model");
  $("roll-back").disabled = !status.previous_model;
  $("roll-back").onclick = () => act("roll_back", null, `Back to ${status.previous_model}`);
  $("disturb-panel").hidden = !disturbances;
  rebuild($("disturb"), disturbances, () => Object.entries(disturbances ?? {}).map(([name, on]) =>
    element("button", { "aria-pressed": on, onclick: () => act("disturb", { [name]: !on }) }, DISTURBANCES[name] ?? words(name))));
}

function eventsAndFrame({ events, frame }) {
  $("frame-note").textContent = frame ? `frame ${frame.number}, ${words(frame.status).toLowerCase()}, ${age(frame.age_s)}` : "no frame yet";
  if (events.length) rebuild($("events"), events.at(-1), () => events.slice(-30).reverse().map((event) =>
    element("li", {}, element("small", {}, clock(event.ms)), event.text)));
}

export const showLive = (state) => [trend, sizesOrPart, votes, modelAndRig, eventsAndFrame].forEach((show) => show(state));
