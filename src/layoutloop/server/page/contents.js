// What the posters are to show: the form's copy and pictures, or those of a feed's row.

import { call, info } from "./api.js";
import { capitalised } from "./dom.js";
import { resultOf } from "./jobs.js";
import { view, work } from "./work.js";

const COPY = ["headline", "subline", "price", "button", "small_print"];
const PLAIN = [...COPY.map((role) => ({ id: role.replace("_", " "), role })), { id: "photo", role: "photo" }];

export const FIELD = /\{[^{}]+\}/;
export const isPicture = ({ role }) => role === "photo" || role === "picture";

export function placesIn(layout) {
  const own = layout.elements.filter((one) => (one.text ? true : one.image && isPicture(one)));
  const rank = ({ role }) => [...COPY.slice(0, 2), "body", ...COPY.slice(2), role].indexOf(role);
  return own.sort((one, other) => rank(one) - rank(other));
}

// Those that the form has a field for.
export function places() {
  const own = work.ad ? placesIn(work.ad.layout) : PLAIN;
  const counts = {};
  return own.map(({ id, role, text }) => {
    const isCopy = work.ad ? Boolean(text) : role !== "photo";
    const word = isCopy ? capitalised(role) : "Picture";
    counts[word] = (counts[word] ?? 0) + 1;
    return { id, role, isCopy, name: counts[word] > 1 ? `${word} ${counts[word]}` : word };
  });
}

// An ad's ids are its shapes' names, such as `Picture 3`.
export function nameOf(id) {
  const isLogo = work.ad?.layout.elements.find(({ role }) => role === "logo")?.id === id;
  return places().find((one) => one.id === id)?.name ?? (isLogo ? "Logo" : capitalised(id));
}

// What is wrong with a poster, with its parts named as the form names them.
export const faultsOf = ({ faults }) =>
  faults.map(({ reason, ids }) => {
    const named = (words, id) => words.replace(words.includes(` ${id} `) ? ` ${id} ` : /(?<=^| and) text /, () => ` ${nameOf(id)} `);
    return ids.reduce(named, ` ${reason} `).trim();
  });
export const leftOut = ({ layout }) => layout.left_out.map((id) => `${nameOf(id)} is left out, for lack of room`);

export function domains() {
  const own = Object.keys(info.domains).filter((name) => info.domains[name].headline && name !== "document");
  return own.length ? own : Object.keys(info.domains);
}

export const domain = () => [work.form.domain, "poster", domains()[0]].find((name) => domains().includes(name));

export function feedJob() {
  if (!work.feed) return null;
  const { name, file, columns } = work.feed;
  const filled = places().filter(({ id, isCopy }) => isCopy && FIELD.test(work.form.copy[id] ?? ""));
  const texts = Object.fromEntries(filled.map(({ id, role }) => [id, { role, text: work.form.copy[id] }]));
  const pictured = places().filter(({ id, isCopy }) => !isCopy && columns[id]);
  const body = { name, file, texts, pictures: Object.fromEntries(pictured.map(({ id }) => [id, `{${columns[id]}}`])) };
  return { key: JSON.stringify(body), run: (signal) => call("feed", body, signal) };
}

export const rows = () => resultOf(feedJob()).value?.rows;
export const openRow = () => rows()?.find((row) => row.line === view.line);

// With `errors`, which are what keeps it from being a poster.
export function contentsOf(row, mend = work.feed?.mends[row?.key]) {
  const [{ kit }, copy, pictures, errors] = [work.form, { ...work.form.copy }, { ...work.form.pictures }, []];
  for (const [id, cell] of Object.entries(row?.cells ?? {})) {
    const [isCopy, dropped] = [!work.feed.columns[id], work.feed.pictures[cell.toLowerCase()]];
    if (isCopy) copy[id] = cell;
    else if (typeof dropped === "string") pictures[id] = dropped;
    if (Object.hasOwn({ ...mend?.copy, ...mend?.pictures }, id)) continue;
    if (Object.hasOwn(row.errors, id)) errors.push(row.errors[id]);
    else if (!isCopy && typeof dropped !== "string") errors.push(`its picture ${cell} has not been dropped`);
  }
  Object.assign(copy, mend?.copy);
  Object.assign(pictures, mend?.pictures);
  if (!work.ad && !errors.length && !copy.headline?.trim()) errors.push("type a headline");
  return { copy, pictures, kit, errors: [...new Set(errors)] };
}

// A feed's design is shown with its fullest sound row, so that a change by hand loses no part. It is null while the feed is being read.
export function designContents() {
  const { value, error } = resultOf(feedJob());
  if (work.feed && !value) return error ? { ...contentsOf(), errors: [error.message] } : null;
  const all = (value?.rows ?? []).map((row) => ({ row, contents: contentsOf(row, {}), gaps: Object.values(row.cells).filter((cell) => !cell).length }));
  all.sort((one, other) => one.gaps - other.gaps);
  const sound = all.find(({ contents }) => !contents.errors.length) ?? all.find(({ row }) => !Object.keys(row.errors).length);
  return sound ? { ...sound.contents, errors: [] } : contentsOf(all[0]?.row, {});
}

export const shownContents = () => (openRow() ? contentsOf(openRow()) : designContents());

export function isCutout({ pictures: { photo } }) {
  return Boolean(photo && info.domains[domain()].picture && work.cutouts.includes(photo));
}
