import { $, element, toast } from "./dom.js";

const given = new URLSearchParams(location.hash.slice(1)).get("token");
if (given) {
  localStorage.setItem("token", given);
  history.replaceState(null, "", "/");
}

let asking;
function askForToken() {
  asking ??= new Promise((resolve) => {
    $("login").onclose = () => {
      const entered = $("login").returnValue === "ok";
      if (entered) localStorage.setItem("token", $("token").value.replace(/[^\w-]/g, ""));
      asking = null;
      resolve(entered);
    };
    $("login").returnValue = "";
    $("login").showModal();
  });
  return asking;
}

// `body` makes what is posted, anew once the token has been asked for.
export async function request(path, body, timeoutMs = 5000) {
  const headers = { Authorization: `Bearer ${localStorage.getItem("token")}` };
  const posting = body && { method: "POST", body: JSON.stringify(body()) };
  if (posting) headers["Content-Type"] = "application/json";
  const response = await fetch(path, { headers, signal: AbortSignal.timeout(timeoutMs), ...posting });
  if (response.status === 401 && (await askForToken())) return request(path, body, timeoutMs);
  if (!response.ok) throw new Error((await response.json()).error ?? "the request was refused");
  return response;
}

export const get = async (path, timeoutMs) => (await request(path, null, timeoutMs)).json();

// Runs a step that a person asked for, and says so if it fails.
export async function attempt(step) {
  try {
    await step();
  } catch (error) {
    toast(`Not done: ${error.message}`);
  }
}

// An action carries the time, on the line's clock, after which this page may have said "Not done".
const ACTION_LIFE_S = 4;
let lineClockAhead;
export const setLineClock = (seconds) => (lineClockAhead = seconds - performance.now() / 1000);
const expiry = () => lineClockAhead + performance.now() / 1000 + ACTION_LIFE_S;

export const act = (action, value, done) =>
  attempt(async () => {
    await request("/api/action", () => ({ action, value, expires_s: expiry() }));
    if (done) toast(done);
  });

// An image tag could not send the token.
export async function loadPicture(image, path) {
  const response = await request(path);
  image.hidden = response.status !== 200;
  if (image.hidden) return;
  const old = image.src;
  image.src = URL.createObjectURL(await response.blob());
  URL.revokeObjectURL(old);
}

export async function download(path, name) {
  const href = URL.createObjectURL(await (await request(path, null, 600000)).blob());
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
