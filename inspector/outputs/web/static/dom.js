// Everything is built from nodes, never from markup, so that users' text stays text.

export const $ = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

export const element = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const shape = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Rebuilding a button under a finger would swallow the touch.
const lastKeys = new WeakMap();
export function rebuild(node, key, make) {
  const text = JSON.stringify(key);
  if (lastKeys.get(node) === text) return;
  lastKeys.set(node, text);
  node.replaceChildren(...make());
}

let toastTimer;
export function toast(text) {
  Object.assign($("toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 4000);
}

export const words = (code) => code[0].toUpperCase() + code.slice(1).replaceAll("_", " ");
export const percent = (share) => (share > 0.995 ? ">99%" : `${Math.round(100 * share)}%`);
export const clock = (time) => new Date(time).toLocaleTimeString([], { hour12: false });
export const unit = (size) => (size.unit === "um" ? "µm" : "px");
export const rounded = (value) => String(Number(value.toPrecision(3)));

export function age(seconds) {
  if (seconds < 1) return "now";
  return seconds < 120 ? `${Math.floor(seconds)} s ago` : `${Math.floor(seconds / 60)} min ago`;
}

export function likeliest(grade) {
  return Object.entries(grade.probabilities ?? {}).sort((a, b) => b[1] - a[1])[0];
}

export function gradesText(message) {
  const texts = Object.entries(message.grades).filter(([, grade]) => likeliest(grade)).map(([kind, grade]) => {
    const [name, share] = likeliest(grade);
    return `${kind === "label" ? "" : `${kind} `}${name}${grade.class ? "" : "?"} (${percent(share)})`;
  });
  return texts.join(", ");
}

export const shapeText = (shape, sides = shape) => `${sides.length.toFixed(1)} × ${sides.width.toFixed(1)} ${shape.unit}`;
