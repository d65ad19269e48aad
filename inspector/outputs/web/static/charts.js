import { clock, rounded, shape } from "./dom.js";

const RIGHT = 14, TOP = 14, BOTTOM = 22;

function ticks(low, high) {
  const rough = (high - low) / 4, decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

function frame(holder, height, [x0, x1], [y0, y1], xTicks, yTicks, left = 44) {
  const width = holder.clientWidth;
  const x = (value) => left + ((value - x0) / (x1 - x0)) * (width - left - RIGHT);
  const y = (value) => height - BOTTOM - ((value - y0) / (y1 - y0)) * (height - TOP - BOTTOM);
  const axes = [
    ...yTicks.flatMap(([value, text]) => [
      shape("line", { class: "grid", x1: x(x0), x2: x(x1), y1: y(value), y2: y(value) }),
      shape("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, text),
    ]),
    ...xTicks.map(([value, text]) => shape("text", { x: x(value), y: height - 5, "text-anchor": "middle" }, text)),
  ];
  const draw = (under, over) => holder.replaceChildren(shape("svg", { height, role: "img" }, under, axes, over));
  return { x, y, draw };
}

const numbered = (low, high) => ticks(low, high).map((value) => [value, rounded(value)]);

function timeAxis(points) {
  const end = points.at(-1).ms, start = Math.min(Math.max(points[0].ms, end - 900000), end - 30000);
  return [[start, end], [0.1, 0.5, 0.9].map((share) => start + share * (end - start)).map((ms) => [ms, clock(ms)])];
}

// A value over time, against its target and tolerance, with each move of the gap marked.
export function drawTrend(holder, points, key, target, tolerance, moves) {
  const values = points.map((point) => point[key]).filter((value) => value != null);
  if (!values.length) return holder.replaceChildren("Waiting for the first window.");
  const spread = target == null ? values : [...values, target - 1.5 * tolerance, target + 1.5 * tolerance];
  const pad = 0.08 * (Math.max(...spread) - Math.min(...spread)) || 1;
  const [low, high] = [Math.min(...spread) - pad, Math.max(...spread) + pad];
  const [[start, end], times] = timeAxis(points);
  const { x, y, draw } = frame(holder, 190, [start, end], [low, high], times, numbered(low, high));
  const shown = points.filter((point) => point.ms >= start);
  const path = shown.map((point, i) =>
    point[key] == null ? "" : `${shown[i - 1]?.[key] == null ? "M" : "L"}${x(point.ms)},${y(point[key])}h0.5`);
  const span = { x: x(start), width: x(end) - x(start) };
  draw(
    target == null ? [] : [shape("rect", { class: "band", ...span, y: y(target + tolerance), height: y(target - tolerance) - y(target + tolerance) })],
    [
      target != null && shape("line", { class: "target", x1: x(start), x2: x(end), y1: y(target), y2: y(target) }),
      ...shown.filter((point) => !["ok", "unsure"].includes(point.status)).map((point) =>
        shape("rect", { class: "trouble", x: x(point.ms) - 4, width: 8, y: y(low) - 6, height: 6 })),
      ...moves.filter((move) => move.ms >= start && move.ms <= end + 500).flatMap((move) => [
        shape("line", { class: "move", x1: x(move.ms), x2: x(move.ms), y1: y(low), y2: y(high) }),
        shape("text", { x: x(move.ms), y: 11, "text-anchor": "middle" }, move.values.to_um < move.values.from_um ? "▼" : "▲"),
      ]),
      shape("path", { class: "curve", d: path.join("") }),
    ],
  );
}

// One mark for each part, in the row of its first class or of review.
export function drawParts(holder, points, classes) {
  if (!points.length) return holder.replaceChildren("Waiting for the first part.");
  const rows = ["not ok", ...classes], [[start, end], times] = timeAxis(points);
  const { x, y, draw } = frame(holder, 190, [start, end], [-0.5, rows.length - 0.5], times, rows.map((name, i) => [i, name.slice(0, 10)]), 72);
  draw([], points.filter((point) => point.ms >= start).map((point) => {
    const row = point.status === "ok" ? classes.indexOf(point.classes[0]) + 1 : 0;
    return shape("circle", { class: row ? "dot" : "trouble", cx: x(point.ms), cy: y(row), r: 3.5 });
  }));
}

export function drawSizes(holder, size) {
  const [low, high] = [0.9 * size.curve[0], 1.12 * size.curve.at(-1)];
  const { x, y, draw } = frame(holder, 170, [low, high], [0, 100], numbered(low, high), [0, 50, 100].map((share) => [share, `${share}%`]));
  draw([], [
    shape("polyline", { class: "curve", points: size.curve.map((value, i) => `${x(value)},${y(5 * i + 5)}`).join(" ") }),
    ...[10, 50, 90].flatMap((share) => [
      shape("circle", { class: "dot", cx: x(size[`d${share}`]), cy: y(share), r: 3.5 }),
      shape("text", { class: "strong", x: x(size[`d${share}`]) + 8, y: y(share) + 12 }, `D${share} ${rounded(size[`d${share}`])}`),
    ]),
  ]);
}
