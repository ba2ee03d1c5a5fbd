// Building elements. A string always becomes a text node, never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false) element.setAttribute(name, value);
  }
  return put(element, children);
}

function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function embedded(id) {
  return JSON.parse(document.getElementById(id)?.textContent ?? "null");
}

function button(attributes, ...children) {
  return html("button", { type: "button", ...attributes }, children);
}

function empty(text) {
  return html("p", { class: "empty" }, text);
}

function problem(error) {
  return html("p", { class: "empty problem", role: "alert" }, error.message);
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

const unfinished = new Map();

// Marks the page as busy until the latest work of each kind is done. Screen readers and tests wait for that.
async function busyWith(kind, work) {
  const main = document.querySelector("main");
  unfinished.set(kind, work);
  main.ariaBusy = "true";
  try {
    await work;
  } finally {
    if (unfinished.get(kind) === work) unfinished.delete(kind);
    main.ariaBusy = String(unfinished.size > 0);
  }
}

const shown = new WeakMap();

// Builds an element's content anew only if `inputs` have changed. What was open or in focus stays
// so, where it has a `data-key`.
function redraw(element, inputs, build) {
  const signature = JSON.stringify(inputs);
  if (shown.get(element) === signature) return;
  shown.set(element, signature);
  const open = new Map([...element.querySelectorAll("details[data-key]")].map((each) => [each.dataset.key, each.open]));
  const focused = element.contains(document.activeElement) && document.activeElement.dataset.key;
  put(element, build());
  for (const each of element.querySelectorAll("[data-key]")) {
    if (open.has(each.dataset.key)) each.open = open.get(each.dataset.key);
    if (each.dataset.key === focused) each.focus({ preventScroll: true });
  }
}

function options(select, entries, value) {
  const known = entries.some(([key]) => String(key) === String(value));
  const all = known ? entries : [["", "–"], ...entries];
  redraw(select, all, () => all.map(([key, text]) => html("option", { value: key }, text)));
  select.value = known ? value : "";
}

// Runs a change that may alter the height of what lies above an element, and holds that in place.
function keepingInPlace(element, change) {
  const top = element?.getBoundingClientRect().top;
  change();
  const moved = element?.isConnected && element.getBoundingClientRect().top - top;
  if (moved) scrollBy({ top: moved, behavior: "instant" });
}
