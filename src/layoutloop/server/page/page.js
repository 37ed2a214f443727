// The results: options at each size, and what can be done with the chosen one.
// Whatever a user typed or the server said enters the page as text, never as markup.

import { call, hasToken, keepToken, takeTokenFromLink } from "./api.js";
import { forgetMoves, showBoxes } from "./editor.js";
import { setUpForm } from "./form.js";

const OPTIONS = 4;
const MOST_ENLARGED = 4;
const UNAUTHORISED = 401;
const SIGN_IN_TO_PICK = "To pick, open the sign-in link that layoutloop serve printed when it started.";
const PICK_NOTES = {
  learned: "A pick is saved in this workspace, with its pictures and copy, as unaudited pairs. The next run learns from it.",
  kept: "A pick is saved in this workspace, with its pictures and copy, as unaudited pairs. No run is set to learn from it.",
};

const find = (selector) => document.querySelector(selector);
let info;
// The last brief that was sent: its `sizes`, the `current` one, and an `abort` for its requests.
// A size has its `options` and the `chosen` one. An option has its `layout`, the `canvas` that was asked for, the `url`
// of its picture, its `faults`, its `locks` by id, and the option that it was `before` a move.
let job;

async function start() {
  try {
    info = await call("info");
  } catch (error) {
    const wasTried = !find("#sign-in").hidden;
    find("#sign-in").hidden = false;
    find("#sign-in-error").textContent = error.status !== UNAUTHORISED ? error.message : wasTried ? "That is not the token." : "";
    return;
  }
  find("#sign-in").hidden = true;
  find("main").hidden = false;
  find("#picking").hidden = info.picks === "off";
  offerPicking();
  setUpForm(info, makePosters);
}

function offerPicking() {
  find("#pick").hidden = !hasToken();
  find("#pick-note").textContent = hasToken() ? (PICK_NOTES[info.picks] ?? "") : SIGN_IN_TO_PICK;
}

async function makePosters(brief, chosenSizes, photoPixels) {
  job?.abort.abort();
  job?.sizes.forEach((size) => size.options.forEach(discard));
  const sizes = chosenSizes.map(([name, width, height]) => ({ name, width, height, seed: 0, options: [], chosen: 0 }));
  sizes.forEach((size) => (size.doing = "Waiting for the sizes before it…"));
  const own = (job = { brief, photoPixels, sizes, current: sizes[0], abort: new AbortController() });
  find("#welcome").hidden = true;
  find("#results").hidden = false;
  show();
  find("#results").scrollIntoView();
  // One size at a time, so that the first shows soon, and an edit need not wait for all the others.
  for (const size of sizes) {
    if (own === job) await newOptions(size);
  }
}

// Runs one piece of work on a size, and shows its progress and its error. `work` gets a function to call the server with.
async function working(size, words, work) {
  const { brief, abort } = job;
  Object.assign(size, { doing: words, error: "" });
  show();
  try {
    await work((route, body) => call(route, body, abort.signal));
  } catch (error) {
    size.error = inPlainWords(error, brief);
  }
  size.doing = "";
  if (!abort.signal.aborted) show();
}

// The server names a field by its key, which means nothing to someone who sees only the form.
function inPlainWords({ message, field }, brief) {
  if (message.startsWith("open the sign-in link")) return SIGN_IN_TO_PICK;
  if (!field || !message.startsWith(`${field}: `)) return message;
  const element = brief.elements[field.match(/^brief\.elements\.(\d+)/)?.[1]];
  const name = field.endsWith("canvas.image") ? "picture" : field.endsWith("canvas") ? "size" : element?.id;
  const cause = message.slice(field.length + 2);
  return name ? `The ${name}: ${cause}.` : `${cause[0].toUpperCase()}${cause.slice(1)}.`;
}

// Lays out the brief on a canvas, around the locked boxes.
async function optionsOn(canvas, locks, choices, ask) {
  const locked = (one) => (one.id in locks ? { ...one, box: locks[one.id], optional: false } : one);
  const brief = { ...job.brief, canvas, elements: job.brief.elements.map(locked) };
  const { layouts } = await ask("generate", { brief, ...choices });
  const files = await Promise.all(layouts.map((layout) => ask("render", { layout, format: "jpeg" })));
  return layouts.map((layout, place) => ({ layout, canvas, locks: { ...locks }, url: URL.createObjectURL(files[place]) }));
}

function discard(option) {
  URL.revokeObjectURL(option.url);
  if (option.before) discard(option.before);
}

// A box was locked where it suits that option's crop, so the crop stays too.
function newOptions(size, option) {
  const locks = option?.locks ?? {};
  let canvas = { ...job.brief.canvas, width: size.width, height: size.height };
  if (Object.keys(locks).length) {
    const { ground, ink, accent } = option.layout.canvas.look;
    canvas = { ...option.layout.canvas, look: { ground, ink, accent } };
  }
  return working(size, "Laying out…", async (ask) => {
    const options = await optionsOn(canvas, locks, { keep: OPTIONS, seed: size.seed++ }, ask);
    size.options.forEach(discard);
    Object.assign(size, { options, chosen: 0 });
  });
}

// If the box has room where it was put, the others move as little as they can. Otherwise they are set afresh.
function move(size, option, id, box) {
  if (size.doing) return forgetMoves();
  const { layout } = option;
  const locks = { ...option.locks, [id]: box };
  const hasRoom = !layout.elements.some((one) => one.id !== id && overlap(one.box, box));
  const canvas = hasRoom ? option.canvas : { ...layout.canvas, look: { ...layout.canvas.look, logo: null } };
  working(size, "Laying out the rest…", async (ask) => {
    try {
      const [moved] = await optionsOn(canvas, locks, hasRoom ? { like: layout } : {}, ask);
      size.options[size.options.indexOf(option)] = Object.assign(moved, { before: option });
    } finally {
      forgetMoves();
    }
  });
}

function overlap(one, other) {
  return [0, 1].every((axis) => one[axis] < other[axis] + other[axis + 2] && other[axis] < one[axis] + one[axis + 2]);
}

function undo(size) {
  const { url, before } = size.options[size.chosen];
  size.options[size.chosen] = before;
  show();
  URL.revokeObjectURL(url);
}

function toggleLock(option, id) {
  if (id in option.locks) delete option.locks[id];
  else option.locks[id] = option.layout.elements.find((one) => one.id === id).box;
  show();
}

async function findFaults(option) {
  const { signal } = job.abort;
  option.isScored = true;
  try {
    option.faults = (await call("score", { layout: option.layout }, signal)).faults;
  } catch (error) {
    option.faults = [{ ids: [], reason: `it could not be checked: ${error.message}` }];
  }
  if (!signal.aborted) show();
}

function download(size, format) {
  const { layout } = size.options[size.chosen];
  const words = layout.elements[0].text?.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["poster"];
  const name = `${words.join("-").slice(0, 40)}-${size.width}x${size.height}.${format.replace("jpeg", "jpg")}`;
  working(size, "Making the file…", async (ask) => {
    const href = URL.createObjectURL(await ask("render", { layout, format }));
    make("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
}

function pick(size) {
  const picked = size.options[size.chosen];
  const others = size.options.filter((one) => one !== picked).map((one) => one.layout);
  // All sizes and rounds of one brief share a group, so that none is tested on while another is trained on.
  const group = digest(JSON.stringify(job.brief));
  working(size, "Saving your pick…", async (ask) => {
    await ask("picks", { picked: picked.layout, others, group });
    size.picked = picked;
  });
}

// FNV-1a. The browser's own digests are not offered over plain HTTP.
function digest(text) {
  let hash = 0x811c9dc5;
  for (let place = 0; place < text.length; place++) hash = Math.imul(hash ^ text.charCodeAt(place), 0x01000193);
  return `page-${(hash >>> 0).toString(16)}-${text.length}`;
}

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Keeps the nodes while `key` stays the same, so that neither the keyboard's focus nor a click under way is lost.
function fill(selector, key, makeChildren) {
  const parent = find(selector);
  if (parent.key?.length !== key.length || key.some((part, place) => part !== parent.key[place])) {
    parent.replaceChildren(...makeChildren());
    parent.key = key;
  }
  return [...parent.children];
}

function show() {
  const size = job.current;
  const option = size.options[size.chosen];
  showTabs();
  showOptions(size);
  find("#results").ariaBusy = Boolean(size.doing);
  find("#stage").style.setProperty("--aspect", size.width / size.height);
  find("#stage").style.setProperty("--width", size.width);
  find("#progress").textContent = size.doing || (option ? "" : "No poster at this size");
  find("#error").textContent = size.error ?? "";
  find("#tools").disabled = Boolean(size.doing) || !option;
  find("#again").disabled = Boolean(size.doing);
  find("#undo").hidden = !option?.before;
  find("#poster").hidden = !option;
  find("#options").className = size.width > 3 * size.height ? "strips" : "";
  showFaults(option);
  showLocks(option);
  const isPicked = Boolean(option) && size.picked === option;
  Object.assign(find("#pick"), {
    textContent: isPicked ? "✓ Your pick is saved" : "Pick this as the best option",
    className: isPicked ? "picked" : "",
    disabled: isPicked || size.options.length < 2,
  });
  if (!option) return;
  if (find("#poster img").src !== option.url) find("#poster img").src = option.url;
  showBoxes(option, { onMove: (id, box) => move(size, option, id, box), onTap: (id) => toggleLock(option, id) });
  if (!option.isScored) findFaults(option);
}

function showTabs() {
  const tab = (size) => {
    const onclick = () => {
      job.current = size;
      show();
    };
    return make("button", { onclick }, size.name, make("small", {}, `${size.width} × ${size.height}`));
  };
  fill("#tabs", job.sizes, () => job.sizes.map(tab)).forEach((node, place) => {
    const size = job.sizes[place];
    node.ariaPressed = size === job.current;
    node.className = size.options.length ? "" : size.error ? "failed" : "waiting";
  });
}

function showOptions(size) {
  const thumbnail = (option, place) => {
    const onclick = () => {
      size.chosen = place;
      show();
    };
    return make("button", { onclick }, make("img", { src: option.url, alt: `Option ${place + 1}` }));
  };
  fill("#options", [...size.options], () => size.options.map(thumbnail)).forEach((node, place) => {
    node.ariaPressed = place === size.chosen;
    node.className = size.options[place] === size.picked ? "picked" : "";
  });
}

function showFaults(option) {
  const item = (className, text) => make("li", { className }, text);
  fill("#faults", [option, option?.faults], () => {
    if (!option) return [];
    if (!option.faults) return [item("", "Checking…")];
    const found = option.faults.map((fault) => item("bad", fault.reason));
    const { image, width, height } = option.layout.canvas;
    if (image && job.photoPixels && MOST_ENLARGED ** 2 * job.photoPixels < width * height) {
      found.push(item("bad", "the picture is too small for this size, and is blurred"));
    }
    const leftOut = option.layout.left_out.map((id) => item("", `the ${id} is left out, for lack of room`));
    return [...(found.length ? found : [item("good", "None found")]), ...leftOut];
  });
}

function showLocks(option) {
  const elements = option?.layout.elements ?? [];
  const chip = ({ id }) => make("label", {}, make("input", { type: "checkbox", onchange: () => toggleLock(option, id) }), id);
  fill("#locks", [option], () => elements.map(chip)).forEach((node, place) => {
    node.firstChild.checked = elements[place].id in option.locks;
  });
  find("#again").textContent = Object.keys(option?.locks ?? {}).length ? "New options, with locks" : "New options";
}

find("#sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  // A header can hold nothing else, and neither can a token.
  keepToken(event.target.elements.token.value.trim().replace(/[^ -~]/g, "?"));
  start();
});
find("#downloads").addEventListener("click", (event) => event.target.value && download(job.current, event.target.value));
find("#pick").addEventListener("click", () => pick(job.current));
find("#again").addEventListener("click", () => newOptions(job.current, job.current.options[job.current.chosen]));
find("#undo").addEventListener("click", () => undo(job.current));
// Pasting the link into an open page does not load it again, so its posters stay.
addEventListener("hashchange", () => {
  takeTokenFromLink();
  if (info) offerPicking();
});
takeTokenFromLink();
start();
