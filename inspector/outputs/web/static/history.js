import { attempt, download, get, loadPicture } from "./api.js";
import { $, element, gradesText, rounded, shapeText, toast, unit, words } from "./dom.js";

const PAGE = 100;
const STATUSES = ["ok", "unsure", "unfamiliar", "defective", "no_product", "bad_image", "missed"];
const KINDS = ["alarm", "alarm_cleared", "gap_move", "control", "model", "action", "recording", "run"];
const form = $("search");
let last;

function query() {
  const values = [...new FormData(form)].filter(([, value]) => value);
  return new URLSearchParams(values.map(([name, value]) =>
    [name, ["since", "until"].includes(name) ? new Date(value).getTime() : value.trim()]));
}

const showPicture = (message) => attempt(async () => {
  const image = $("picture").querySelector("img");
  await loadPicture(image, `/api/pictures/${message.run}-${message.frame}`);
  if (image.hidden) toast("No picture was kept.");
  else $("picture").showModal();
});

function row(message) {
  const size = message.size && `D50 ${rounded(message.size.d50)} ${unit(message.size)}`;
  const missing = message.of && `${message.of} ${message.first} to ${message.last ?? "the end of its run"} is missing`;
  const cells = [
    new Date(message.place[0]).toLocaleString([], { hour12: false }),
    message.colour || message.defects ? element("button", { onclick: () => showPicture(message) }, message.part ?? "unknown") : message.part,
    words(message.status ?? message.kind ?? message.cause),
    message.grades && gradesText(message),
    [size, message.shape && shapeText(message.shape), message.reason?.text, message.text, missing].filter(Boolean).join(". "),
    message.model,
  ];
  return element("tr", {}, cells.map((cell) => element("td", {}, cell)));
}

const search = (older) => attempt(async () => {
  const found = await get(`/api/history?${query()}${older ? `&after_ms=${last[0]}&after_id=${last[1]}` : ""}`);
  if (!older) $("rows").replaceChildren();
  if (!older && !found.length) $("rows").append(element("tr", {}, element("td", { colspan: 6 }, "Nothing matches.")));
  $("rows").append(...found.map(row));
  $("more").hidden = found.length < PAGE;
  last = found.at(-1)?.place;
});

function listStatuses() {
  const names = form.topic.value === "event" ? KINDS : STATUSES;
  form.status.replaceChildren(element("option", { value: "" }, "Any"), ...names.map((value) => element("option", { value }, words(value))));
}

listStatuses();
form.topic.onchange = listStatuses;
form.onsubmit = (event) => {
  event.preventDefault();
  search(false);
};
$("more").onclick = () => search(true);
$("csv").onclick = () => attempt(() => download(`/api/history.csv?${query()}`, "history.csv"));
$("report").onclick = () => attempt(() => download(`/api/report?${query()}`, "shift-report.html"));

export const openHistory = () => search(false);
