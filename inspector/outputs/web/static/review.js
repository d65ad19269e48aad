import { attempt, get, loadPicture, request } from "./api.js";
import { $, element, percent, toast, words } from "./dom.js";

function card(decision) {
  const labels = Object.fromEntries(Object.entries(decision.grades).map(([name, grade]) => [name, grade.class]));
  const finish = (given) => attempt(async () => {
    await request(`/api/reviews/${decision.name}`, () => ({ labels: given }));
    toast(given ? "Added to the label set" : "Dismissed");
    node.remove();
    await ($("review").children.length ? countReviews() : openReview());
  });
  const confirm = element("button", { disabled: "", onclick: () => finish(labels) }, "Confirm");
  const choices = Object.entries(decision.grades).map(([name, grade]) => {
    const buttons = Object.entries(grade.probabilities).map(([label, share]) =>
      element("button", { "aria-pressed": label === labels[name], onclick: ({ target }) => {
        labels[name] = label;
        buttons.forEach((button) => button.setAttribute("aria-pressed", button === target));
        confirm.disabled = !Object.values(labels).every(Boolean);
      } }, `${label} (${percent(share)})`));
    return element("div", {}, element("small", {}, name), element("div", { class: "buttons" }, buttons));
  });
  const image = element("img", { alt: `Part ${decision.part ?? "unknown"}` });
  attempt(() => loadPicture(image, `/api/pictures/${decision.name}`));
  const when = new Date(decision.captured).toLocaleString([], { hour12: false });
  const node = element("div", { class: "panel" },
    element("h2", {}, `Part ${decision.part ?? "unknown"}`, element("small", {}, when)), image,
    element("p", {}, `${words(decision.status)}. ${decision.reason.text}`), choices,
    element("div", { class: "buttons" }, confirm, element("button", { onclick: () => finish(null) }, "Dismiss")));
  return node;
}

export async function countReviews() {
  const { waiting, shown } = await get("/api/reviews");
  $("waiting").textContent = waiting ? `(${waiting})` : "";
  return shown;
}

export const openReview = () => attempt(async () => {
  const shown = await countReviews();
  $("review").replaceChildren(...(shown.length ? shown.map(card) : [element("p", { class: "panel" }, "Nothing waits for review.")]));
});
