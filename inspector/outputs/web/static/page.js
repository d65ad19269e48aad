import { get, loadPicture, setLineClock } from "./api.js";
import { $, age } from "./dom.js";
import { showGlance } from "./glance.js";
import { openHistory } from "./history.js";
import { showAlarmsAndButtons, showLive } from "./live.js";
import { countReviews, openReview } from "./review.js";

const DEAD_S = 2.5;
const tabs = [...document.querySelectorAll("nav button")];
let codes;
let heard = performance.now();

for (const tab of tabs) {
  tab.onclick = () => {
    for (const other of tabs) {
      other.setAttribute("aria-pressed", other === tab);
      $(other.dataset.tab).hidden = other !== tab;
    }
    ({ history: openHistory, review: openReview })[tab.dataset.tab]?.();
  };
}

// A failed step needs no message of its own: the watch below shows that nothing fresh has come.
async function repeat(step, pauseMs) {
  await step().catch(console.warn);
  setTimeout(() => repeat(step, pauseMs), pauseMs);
}

repeat(async () => {
  const state = await get("/api/live", 2000);
  setLineClock(state.clock_s);
  if (!state.status) return;
  state.codes = codes ??= await get("/api/codes");
  document.title = $("line").textContent = state.line;
  $("simulated").hidden = !state.status.simulated;
  showGlance(state);
  showAlarmsAndButtons(state);
  if (!$("live").hidden) showLive(state);
  heard = performance.now() - 1000 * state.status_age_s;
}, 400);
repeat(async () => $("live").hidden || loadPicture($("frame"), "/api/frame.jpg"), 300);
repeat(countReviews, 5000);

setInterval(() => {
  const silent = (performance.now() - heard) / 1000;
  document.body.classList.toggle("dead", silent > DEAD_S);
  $("offline").hidden = silent <= DEAD_S;
  $("offline").textContent = `NO CONNECTION TO THE LINE. These values are from ${age(silent)}.`;
}, 250);
