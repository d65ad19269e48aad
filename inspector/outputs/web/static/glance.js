// The three answers: is the product right, is the sensor healthy, who controls the gap.
import { $, age, gradesText, rounded, unit, words } from "./dom.js";

export const TOLERANCE_UM = 20;
const STALE_S = 10;

function tile(id, level, headline, detail, when) {
  const node = $(id);
  node.className = `tile ${level}`;
  [headline, detail, when].forEach((text, i) => (node.children[i + 1].textContent = text));
}

function product({ result, result_age_s, status }) {
  if (!result) return tile("product", "", "Waiting", "", "");
  const size = result.size ? `D50 ${rounded(result.size.d50)} ${unit(result.size)}` : "";
  const when = `${result.part ? `Part ${result.part}, ` : ""}${age(result_age_s)}`;
  const deviation = result.gap?.deviation_um, grades = gradesText(result);
  if (result.frames && result_age_s > STALE_S && status.health.state === "fault") return tile("product", "warn", "Not known", "", when);
  if (!["ok", "unsure"].includes(result.status)) {
    return tile("product", "warn", result.status === "bad_image" ? "Not known" : words(result.status), result.reason.text, when);
  }
  if (deviation == null) {
    const headline = result.status === "ok" ? Object.values(result.grades).map((grade) => grade.class).join(", ") : "Unsure";
    return tile("product", "", headline, [grades, size].filter(Boolean).join(", "), when);
  }
  const off = Math.abs(deviation) > TOLERANCE_UM, side = deviation > 0 ? "coarse" : "fine";
  const worth = off ? `, gap off by ${Math.round(Math.abs(deviation))} µm` : "";
  tile("product", off ? "warn" : "", off ? `Too ${side}` : "On target", `${grades}, ${size}${worth}`, when);
}

function sensor({ status: { health }, status_age_s, codes }) {
  const { inspected, missed, skipped } = health.counters;
  const alarm = health.alarms.find((each) => codes[each.code]?.sensor);
  const counts = `${inspected.toLocaleString()} inspected, ${missed} missed, ${skipped} skipped`;
  const level = health.state === "fault" ? "bad" : alarm ? "warn" : "";
  const normal = health.state === "starting" ? "Starting" : "Healthy";
  const detail = alarm ? `${codes[alarm.code].words}. ${counts}` : counts;
  tile("sensor", level, { bad: "Fault", warn: "Check it" }[level] ?? normal, detail, age(status_age_s));
}

function control({ status: { health, plc }, status_age_s, delivery, codes }) {
  const gap = health.gap, when = age(status_age_s);
  $("control").firstElementChild.textContent = delivery === "every" ? "Sorter" : "Gap control";
  if (delivery === "every") {
    if (!plc) return tile("control", "", "No PLC", "Results go to the stream and the journal", when);
    const detail = `${plc.queued} waiting, ${plc.lost} lost`;
    return tile("control", plc.alive ? "" : "warn", plc.alive ? "PLC connected" : "PLC silent", detail, when);
  }
  if (!gap) return tile("control", "", "By hand", "The line file sets no target", when);
  const rolls = gap.readback_um ? `Rolls at ${gap.readback_um} µm` : "";
  const label = { advisory: "advice", automatic: "setpoint" }[gap.mode];
  const wanted = label && gap.setpoint_um ? `, ${label} ${gap.setpoint_um} µm` : "";
  const detail = [codes[gap.reason]?.words, rolls + wanted].filter(Boolean).join(". ");
  const headline = { automatic: "Automatic", advisory: "By hand, advised", holding: "Holding" }[gap.mode];
  tile("control", gap.mode === "holding" && gap.reason !== "starting" ? "warn" : "", headline, detail, when);
}

export const showGlance = (state) => [product, sensor, control].forEach((show) => show(state));
