// The style of the one element that is selected.

import { isPicture, nameOf, places } from "./contents.js";
import { fill, find, make, set } from "./dom.js";
import { elementsOf, isFramed } from "./editor.js";
import { fontOptions } from "./form.js";
import { view } from "./work.js";

const ZOOM = 1.2;
const BOLD = 600;
const { elements: fields } = find("#inspector");

// `change` is as `changeByHand`, for the selected element.
export function setUpInspector(change) {
  const restyling = {
    colour: ({ value }) => value,
    fill: ({ value }) => value,
    font: ({ value }) => value,
    align: ({ value }) => value,
    size: (field) => (field.value && field.checkValidity() ? field.valueAsNumber : undefined),
    weight: ({ checked }) => (checked ? 700 : 400),
    italic: ({ checked }) => checked,
    uppercase: ({ checked }) => checked,
  };
  fields.font.append(...fontOptions());
  for (const [key, read] of Object.entries(restyling)) {
    fields[key].addEventListener("input", () => {
      const [value, group] = [read(fields[key]), fields[key].type === "checkbox" ? null : `${key} of ${view.selected}`];
      if (value !== undefined) change({ style: { [key]: value } }, { group });
    });
  }
  fields.lock.addEventListener("input", () => change({}, { isLocked: fields.lock.checked }));
  for (const [name, scale] of [["closer", 1 / ZOOM], ["farther", ZOOM]]) {
    fields[name].addEventListener("click", () => {
      const id = view.selected;
      change((layout) => {
        const [left, top, width, height] = elementsOf(layout).find((one) => one.id === id).style.crop;
        return { style: { crop: [left + (width * (1 - scale)) / 2, top + (height * (1 - scale)) / 2, scale * width, scale * height] } };
      });
    });
  }
  find("#inspector").addEventListener("submit", (event) => event.preventDefault());
}

// The fields keep what the user has put in them until the poster `isSettled`.
export function showInspector(poster, locks, isSettled, onSelect) {
  const all = poster ? elementsOf(poster.layout) : [];
  const others = all.filter((one) => one.text || isPicture(one) || [one.role, one.id].includes("logo") || one.id === view.selected);
  const listed = [...new Set([...places(), ...others].map(({ id }) => id))].filter((id) => all.some((one) => one.id === id));
  const chip = (id) => make("button", { type: "button", onclick: () => onSelect(id) }, nameOf(id));
  fill("#elements", listed.map(nameOf), () => listed.map(chip)).forEach((node, place) => (node.ariaPressed = listed[place] === view.selected));
  const element = all.find(({ id }) => id === view.selected);
  find("#styles").hidden = !element;
  find("#hint").hidden = Boolean(element);
  if (!element) return;
  const style = element.style ?? {};
  for (const node of document.querySelectorAll("#styles .of-copy")) node.hidden = !element.text;
  find("#of-fill").hidden = !style.fill || element.role === "photo";
  find("#of-photo").hidden = !isFramed(element);
  find("#of-lock").hidden = isFramed(element);
  if (!isSettled) return;
  for (const key of ["colour", "fill"]) set(fields[key], "value", (style[key] ?? "#000000").toLowerCase());
  if (style.font && ![...fields.font.options].some(({ value }) => value === style.font)) fields.font.append(new Option(style.font));
  Object.assign(fields.font, { value: style.font });
  fields.align.value = style.align ?? "left";
  if (document.activeElement !== fields.size) fields.size.value = Math.round(style.size ?? 0);
  fields.weight.checked = style.weight >= BOLD;
  fields.italic.checked = Boolean(style.italic);
  fields.uppercase.checked = Boolean(style.uppercase);
  fields.lock.checked = locks.includes(element.id);
}
