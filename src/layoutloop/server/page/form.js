// The form. Each field writes to the work, and shows what the work has.

import { info } from "./api.js";
import { contentsOf, designContents, domain, domains, isCutout, openRow, places } from "./contents.js";
import { capitalised, fill, find, make, set, showPicture } from "./dom.js";
import { takeFiles, withPicture } from "./drops.js";
import { urlOf } from "./files.js";
import { withMend } from "./posters.js";
import { commit, endGroup, say, work } from "./work.js";

const SIZES = {
  "1080x1080": "Square",
  "1080x1350": "Portrait",
  "1080x1920": "Story",
  "1200x628": "Link",
  "300x250": "Rectangle",
  "728x90": "Leaderboard",
  "160x600": "Tower",
};
const [LEAST_SIDE, MOST_SIDE, MOST_PIXELS, MOST_SIZES] = [16, 8192, 18e6, 20];
const form = find("#brief");
let onNewSize;

export const sizeLabel = (size) => [SIZES[size] ?? "Custom", make("small", {}, size.replace("x", " × "))];
// A machine may have a Noto font for each of a hundred scripts. Those come last.
const isOfOneScript = (name) => /^Noto \S+ ./.test(name);
export const fontOptions = () => info.fonts.toSorted((one, other) => isOfOneScript(one) - isOfOneScript(other)).map((name) => new Option(name));
const setKit = (key, value, group) => commit({ form: { ...work.form, kit: { ...work.form.kit, [key]: value || undefined } } }, group);

// `onSize` is told of a new size, and `onLook` of a choice that needs new layouts.
export function setUpForm(onSize, onLook) {
  onNewSize = onSize;
  const { elements } = form;
  elements.domain.append(...domains().map((name) => new Option(name)));
  elements.look.append(...info.looks.map((name) => new Option(capitalised(name), name)));
  for (const key of ["headline_font", "font"]) elements[key].append(...fontOptions());
  for (const key of ["ground", "ink", "accent", "headline_font", "font", "anchor"]) {
    elements[key].addEventListener("input", () => setKit(key, elements[key].value, key));
  }
  for (const key of ["look", "domain"]) {
    elements[key].addEventListener("input", () => {
      commit({ form: { ...work.form, [key]: elements[key].value } }, key);
      onLook(key);
    });
  }
  elements.cutout.addEventListener("input", () => {
    const { photo } = designContents().pictures;
    commit({ cutouts: [...work.cutouts.filter((one) => one !== photo), ...(elements.cutout.checked ? [photo] : [])] });
  });
  find("#plain-kit").addEventListener("click", () => commit({ form: { ...work.form, kit: { logo: work.form.kit.logo } } }));
  find("#without-ad").addEventListener("click", () => commit({ ad: null, feed: null, posters: {}, form: { copy: {}, pictures: {}, kit: {} } }));
  find("#without-feed").addEventListener("click", () => commit({ feed: null }));
  find("#add-size").addEventListener("click", addOwnSize);
  find("#own-size").addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    addOwnSize();
  });
  find("#kit").open = Boolean(info.brand);
  addEventListener("focusout", endGroup);
  // A file that misses its target would otherwise replace the page.
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    takeFiles(event.dataTransfer.files, event.target);
  });
  addEventListener("change", ({ target }) => {
    if (target.type !== "file" || !target.files.length) return;
    takeFiles(target.files, target);
    target.value = "";
  });
}

function toggleSize(size, isChosen) {
  if (isChosen && work.sizes.length >= MOST_SIZES) return say(`Choose at most ${MOST_SIZES} sizes.`);
  commit({ sizes: [...work.sizes.filter((one) => one !== size), ...(isChosen ? [size] : [])] });
  if (isChosen) onNewSize();
}

// Whether nothing wrong is left in its field.
export function addOwnSize() {
  const input = find("#own-size");
  if (!input.value.trim()) return true;
  const sides = input.value.match(/^\s*(\d+)\s*[x×*]\s*(\d+)\s*(?:px)?\s*$/i)?.slice(1).map(Number);
  if (!sides?.every((side) => side >= LEAST_SIDE && side <= MOST_SIDE) || sides[0] * sides[1] > MOST_PIXELS) {
    say(`Write a size in pixels, as in 970x250, with sides of ${LEAST_SIDE} to ${MOST_SIDE} and ${MOST_PIXELS / 1e6} million pixels at most.`);
    return false;
  }
  input.value = "";
  toggleSize(sides.join("x"), true);
  return true;
}

function dropFor({ id, name, prompt }) {
  const input = make("input", { type: "file", accept: "image/*,.heic,.heif", ariaLabel: name });
  const label = make("label", {}, input, make("img", { alt: "" }), make("span", {}, prompt ?? name));
  const onclick = () => commit(withPicture(id));
  const drop = make("div", { className: "drop" }, label, make("button", { type: "button", ariaLabel: `Remove the ${name.toLowerCase()}`, onclick }, "×"));
  drop.dataset.id = id;
  return drop;
}

function showDrops(selector, drops) {
  const nodes = fill(selector, drops.map(({ id, name }) => [id, name]), () => drops.map(dropFor));
  drops.forEach(({ own, usual }, place) => {
    const [image, words, remove] = ["img", "span", "button"].map((tag) => nodes[place].querySelector(tag));
    showPicture(image, urlOf(own ?? usual));
    words.hidden = !image.hidden;
    remove.hidden = !own || own === usual;
  });
}

function fieldFor({ id, role, name }) {
  const oninput = ({ target: { value } }) => {
    const changes = openRow() ? withMend(openRow(), "copy", { [id]: value }) : { form: { ...work.form, copy: { ...work.form.copy, [id]: value } } };
    commit(changes, `copy ${id}`);
  };
  const placeholder = work.ad ? "Left out" : role === "headline" ? "Spring sale" : "Optional";
  const field = make("textarea", { rows: 1, dir: "auto", placeholder, oninput, ariaLabel: name });
  return make("label", { className: role === "price" || role === "button" ? "half" : "" }, name, field);
}

// `kit` has the colours and fonts of the poster that is shown.
export function showForm(kit = info.brand ?? {}) {
  const [{ ad, feed }, { elements }, row, own] = [work, form, openRow(), places()];
  const [{ copy }, design] = [row ? contentsOf(row) : work.form, designContents() ?? work.form];
  const [{ pictures }, usual] = [row ? contentsOf(row) : design, ad?.option.made];
  const texts = own.filter(({ isCopy }) => isCopy);
  fill("#copy", texts, () => texts.map(fieldFor)).forEach((node, place) => set(node.lastChild, "value", copy[texts[place].id] ?? ""));

  const hasLogo = ad ? usual.kit.logo : info.domains[domain()].logo;
  const drops = own.filter(({ isCopy }) => !isCopy).map(({ id, name }) => {
    const isOwn = !row && !feed?.columns[id];
    return { id, name, prompt: "Drop a picture, or choose one", own: pictures[id], usual: isOwn ? usual?.pictures[id] : pictures[id] };
  });
  const logo = { id: "kit.logo", name: "Logo", own: work.form.kit.logo, usual: usual?.kit.logo ?? info.brand?.image };
  showDrops("#pictures", hasLogo ? [...drops, logo] : drops);
  showDrops("#light-logo", hasLogo ? [{ id: "kit.light_logo", name: "Logo for dark grounds", own: work.form.kit.light_logo }] : []);
  find("#cutout").hidden = Boolean(ad || row || !pictures.photo || !info.domains[domain()].picture);
  elements.cutout.checked = isCutout(design);

  for (const key of ["ground", "ink", "accent"]) {
    const colour = work.form.kit[key] ?? kit[key];
    set(elements[key], "value", (colour ?? "#ffffff").toLowerCase());
    elements[key].className = colour ? "" : "unset";
  }
  for (const key of ["headline_font", "font"]) elements[key].options[0].text = kit[key] ? `${kit[key]} (as designed)` : "Automatic";
  for (const key of ["headline_font", "font", "anchor"]) elements[key].value = work.form.kit[key] ?? "";
  elements.look.value = info.looks.includes(work.form.look) ? work.form.look : "";
  elements.domain.value = domain();
  find("#look").hidden = Boolean(ad) || info.looks.length < 2;
  find("#domain").hidden = Boolean(ad) || domains().length < 2;
  find("#kit summary").textContent = info.brand && !ad ? "Your brand's colours and fonts" : "Colours and fonts";
  find("#plain-kit").hidden = !Object.entries(work.form.kit).some(([key, value]) => value && key !== "logo");

  const sizes = [...new Set([...Object.keys(SIZES), ...work.sizes, ...Object.keys(work.posters)])];
  const chip = (size) => make("label", {}, make("input", { type: "checkbox", onchange: ({ target }) => toggleSize(size, target.checked) }), ...sizeLabel(size));
  fill("#sizes", sizes, () => sizes.map(chip)).forEach((node, place) => (node.firstChild.checked = work.sizes.includes(sizes[place])));

  for (const [name, source] of Object.entries({ ad, feed })) {
    find(`#${name}-source span`).textContent = source?.name ?? (name === "ad" ? "Start from our ad" : "Add a feed");
    find(`#${name}-source`).classList.toggle("taken", Boolean(source));
    find(`#without-${name}`).hidden = !source;
  }
  find("#remarks").textContent = ad?.remarks.join("\n") ?? "";
}
