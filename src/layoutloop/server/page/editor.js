// The boxes over the poster. A box is [left, top, width, height] in the canvas's pixels.

const LEAST_DRAG = 5; // screen pixels; less is a tap
const SNAP = 6; // screen pixels
const LEAST_SIDE = 8;
const KEY_STEP = 0.01; // of the canvas
const KEY_PAUSE = 700; // milliseconds without a key, after which the move counts
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const layer = document.querySelector("#boxes");
let shown;

// `onMove` gets an element's id and its new box, and `onTap` only its id.
export function showBoxes(option, { onMove, onTap }) {
  if (shown !== option) {
    const focused = layer.contains(document.activeElement) && document.activeElement.dataset.id;
    layer.replaceChildren(...option.layout.elements.map((element) => boxFor(element, option, onMove, onTap)));
    [...layer.children].find((node) => node.dataset.id === focused)?.focus();
    shown = option;
  }
  const faulty = new Set(option.faults?.flatMap((fault) => fault.ids));
  for (const node of layer.children) {
    node.classList.toggle("faulty", faulty.has(node.dataset.id));
    node.classList.toggle("locked", node.dataset.id in option.locks);
    node.setAttribute("aria-pressed", node.dataset.id in option.locks);
  }
}

// The next `showBoxes` puts every box back where its layout has it.
export function forgetMoves() {
  shown = null;
}

function boxFor(element, option, onMove, onTap) {
  const { canvas, elements } = option.layout;
  const [node, corner] = [document.createElement("div"), document.createElement("div")];
  Object.assign(node, { className: "box", tabIndex: 0, role: "button", ariaLabel: `${element.id} box` });
  node.dataset.id = element.id;
  corner.className = "corner";
  node.append(corner);
  const others = elements.filter((one) => one !== element).map((one) => one.box);
  let box = element.box;
  let pause;
  place(node, box, canvas);

  function preview(next) {
    box = next;
    place(node, box, canvas);
    carryPixels(node, element.box, option);
  }

  node.addEventListener("pointerdown", (down) => {
    if (down.button !== 0) return;
    const [start, scale] = [box, canvas.width / layer.clientWidth];
    const dragging = new AbortController();
    const listen = (kind, listener) => node.addEventListener(kind, listener, { signal: dragging.signal });
    node.setPointerCapture(down.pointerId);
    listen("pointermove", (event) => {
      const moved = [event.clientX - down.clientX, event.clientY - down.clientY];
      if (box === start && Math.hypot(...moved) < LEAST_DRAG) return;
      const shift = moved.map((length) => scale * length);
      if (down.target === corner) preview(resized(start, shift, canvas, Boolean(element.image)));
      else preview(shifted(start, snapped(start, shift, others, canvas, scale * SNAP), canvas));
    });
    listen("pointerup", () => {
      dragging.abort();
      if (box === start) onTap(element.id);
      else onMove(element.id, box);
    });
    listen("pointercancel", () => {
      dragging.abort();
      place(node, (box = start), canvas);
      node.classList.remove("moving");
      node.style.backgroundImage = "";
    });
  });
  node.addEventListener("keydown", (event) => {
    if (event.key in ARROWS) {
      const [across, down] = ARROWS[event.key];
      preview(shifted(box, [KEY_STEP * canvas.width * across, KEY_STEP * canvas.height * down], canvas));
      clearTimeout(pause);
      pause = setTimeout(() => node.isConnected && onMove(element.id, box), KEY_PAUSE);
    } else if (event.key === "Enter" || event.key === " ") {
      onTap(element.id);
    } else {
      return;
    }
    event.preventDefault();
  });
  return node;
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
  node.classList.add("moving");
  Object.assign(node.style, {
    backgroundImage: `url(${url})`,
    backgroundSize: `${(100 * canvas.width) / width}% ${(100 * canvas.height) / height}%`,
    backgroundPosition: `${position(left, width, canvas.width)} ${position(top, height, canvas.height)}`,
  });
}

function within(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

function shifted([left, top, width, height], [across, down], canvas) {
  return [within(left + across, 0, canvas.width - width), within(top + down, 0, canvas.height - height), width, height];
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
    within(width + across, LEAST_SIDE, canvas.width - left),
    within(height + down, LEAST_SIDE, canvas.height - top),
  ];
  if (keepsShape) {
    const scale = Math.min(sides[0] / width, (canvas.height - top) / height);
    sides = [scale * width, scale * height];
  }
  return [left, top, ...sides];
}
