// The boxes over the poster. A box is [left, top, width, height] in the canvas's pixels.

import { nameOf } from "./contents.js";
import { fill, find, make } from "./dom.js";
import { urlOf } from "./files.js";
import { view } from "./work.js";

const LEAST_DRAG = 5; // screen pixels; less is a tap
const SNAP = 4; // screen pixels
const LEAST_SIDE = 8;
const KEY_STEP = 0.01; // of the canvas
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const layer = find("#boxes");
let poster;

// Those that can be changed, the largest first. The canvas's picture is one of them, and a shadow is not.
export function elementsOf({ canvas, elements }) {
  const [box, style] = [canvas.frame ?? [0, 0, canvas.width, canvas.height], { crop: canvas.crop }];
  const photo = canvas.image && canvas.crop ? [{ id: "photo", role: "photo", image: canvas.image, box, style }] : [];
  const own = elements.filter(({ label }) => label !== "effect");
  return [...photo, ...own].sort((one, other) => other.box[2] * other.box[3] - one.box[2] * one.box[3]);
}

export const isFramed = ({ role, style }) => role === "photo" && Boolean(style?.crop) && style.fit !== "contain";

// `onChange` gets an element's id, its change and a group for Undo. `onTap` gets its id.
export function showBoxes(shown, locks, isSettled, listeners) {
  poster = shown;
  const elements = elementsOf(poster.layout);
  const ids = elements.map(({ id }) => id).sort();
  const faulty = new Set(poster.faults.flatMap((fault) => fault.ids));
  fill("#boxes", ids.map((id) => [id, nameOf(id)]), () => ids.map((id) => boxFor(id, listeners))).forEach((node, at) => {
    const [id, level] = [ids[at], elements.findIndex((one) => one.id === ids[at])];
    node.element = elements[level];
    node.style.zIndex = level;
    node.ariaPressed = id === view.selected;
    node.classList.toggle("faulty", faulty.has(id));
    node.classList.toggle("locked", locks.includes(id));
    if (isSettled && !node.isDragged) forgetDraft(node);
  });
}

function forgetDraft(node) {
  node.draft = null;
  node.classList.remove("moving");
  node.style.backgroundImage = "";
  place(node, node.element.box, poster.layout.canvas);
}

function boxFor(id, { onChange, onTap }) {
  const corner = make("div", { className: "corner" });
  const node = make("div", { className: "box", tabIndex: 0, role: "button", ariaLabel: `${nameOf(id)} box` }, corner);
  const pans = () => isFramed(node.element) && !(view.selected === id && find("#moves-frame").checked);
  const current = () => ({ box: node.draft?.box ?? node.element.box, crop: node.draft?.style?.crop ?? node.element.style?.crop });

  function preview(change) {
    node.draft = change;
    node.classList.add("moving");
    if (change.style) return showCrop(node, change.style.crop);
    place(node, change.box, poster.layout.canvas);
    carryPixels(node, node.element.box, poster);
  }

  function moved({ box, crop }, shift) {
    if (!pans()) return { box: shifted(box, shift, poster.layout.canvas) };
    return { style: { crop: [0, 1].map((axis) => crop[axis] - (shift[axis] * crop[2]) / box[2]).concat(crop.slice(2)) } };
  }

  node.addEventListener("pointerdown", (down) => {
    if (down.button !== 0) return;
    const [{ canvas }, start, dragging] = [poster.layout, current(), new AbortController()];
    const scale = canvas.width / layer.clientWidth;
    const others = elementsOf(poster.layout).filter((one) => one.id !== id).map((one) => one.box);
    const listen = (kind, listener) => node.addEventListener(kind, listener, { signal: dragging.signal });
    // A finger scrolls the page, unless it is on the box that was tapped.
    const mayDrag = down.pointerType !== "touch" || view.selected === id;
    node.setPointerCapture(down.pointerId);
    listen("pointermove", (event) => {
      const way = [event.clientX - down.clientX, event.clientY - down.clientY];
      if (!mayDrag || (!node.isDragged && Math.hypot(...way) < LEAST_DRAG)) return;
      const shift = way.map((length) => scale * length);
      node.isDragged = true;
      if (down.target === corner) preview({ box: resized(start.box, shift, canvas, Boolean(node.element.image) && !isFramed(node.element)) });
      else preview(moved(start, pans() ? shift : snapped(start.box, shift, others, canvas, scale * SNAP)));
    });
    listen("pointerup", () => {
      const { isDragged } = node;
      dragging.abort();
      node.isDragged = false;
      if (isDragged) onChange(id, node.draft);
      else onTap(id);
    });
    listen("pointercancel", () => {
      dragging.abort();
      node.isDragged = false;
      forgetDraft(node);
    });
  });
  node.addEventListener("keydown", (event) => {
    const { width, height } = poster.layout.canvas;
    if (event.key in ARROWS) {
      preview(moved(current(), [KEY_STEP * width * ARROWS[event.key][0], KEY_STEP * height * ARROWS[event.key][1]]));
      onChange(id, node.draft, `keys ${id}`);
    } else if (event.key === "Enter" || event.key === " ") {
      onTap(id);
    } else {
      return;
    }
    event.preventDefault();
  });
  return node;
}

function showCrop(node, [left, top, width]) {
  const [picture, scale] = [make("img", { src: urlOf(node.element.image) }), node.clientWidth / width];
  picture.decode().then(() => {
    if (!node.draft) return;
    const [backgroundSize, backgroundPosition] = [`${scale * picture.naturalWidth}px`, `${-scale * left}px ${-scale * top}px`];
    Object.assign(node.style, { backgroundImage: `url(${picture.src})`, backgroundSize, backgroundPosition });
  });
}

function place(node, [left, top, width, height], canvas) {
  const share = (length, side) => `${(100 * length) / side}%`;
  Object.assign(node.style, {
    left: share(left, canvas.width),
    top: share(top, canvas.height),
    width: share(width, canvas.width),
    height: share(height, canvas.height),
  });
}

// A box that is being moved shows the part of the poster that it came from.
function carryPixels(node, [left, top, width, height], { url, layout: { canvas } }) {
  const position = (start, length, side) => `${(100 * start) / Math.max(side - length, 1e-6)}%`;
  Object.assign(node.style, {
    backgroundImage: `url(${url})`,
    backgroundSize: `${(100 * canvas.width) / width}% ${(100 * canvas.height) / height}%`,
    backgroundPosition: `${position(left, width, canvas.width)} ${position(top, height, canvas.height)}`,
  });
}

function within(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

// A box that bleeds off the canvas may go on doing so.
function shifted([left, top, width, height], [across, down], canvas) {
  const along = (start, shift, room) => within(start + shift, Math.min(start, room, 0), Math.max(start, room, 0));
  return [along(left, across, canvas.width - width), along(top, down, canvas.height - height), width, height];
}

// Lines up the box's left edge, middle or right edge with that of another box or of the canvas, if one is near.
function snapped(box, [across, down], others, canvas, reach) {
  const marks = ([left, , width]) => [left, left + width / 2, left + width];
  const gaps = [...others, box].flatMap((other) => marks(other).map((mark, kind) => mark - marks(box)[kind] - across));
  gaps.push(canvas.width / 2 - marks(box)[1] - across);
  const nearest = gaps.reduce((one, other) => (Math.abs(other) < Math.abs(one) ? other : one));
  return [Math.abs(nearest) <= reach ? across + nearest : across, down];
}

function resized([left, top, width, height], [across, down], canvas, keepsShape) {
  let sides = [
    within(width + across, LEAST_SIDE, Math.max(canvas.width - left, width)),
    within(height + down, LEAST_SIDE, Math.max(canvas.height - top, height)),
  ];
  if (keepsShape) {
    const scale = Math.min(sides[0] / width, Math.max((canvas.height - top) / height, 1));
    sides = [scale * width, scale * height];
  }
  return [left, top, ...sides];
}
