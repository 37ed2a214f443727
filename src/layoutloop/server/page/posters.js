// From the work to its posters: new options, the poster that an option now is, and changes by hand.

import { call, info } from "./api.js";
import { contentsOf, designContents, domain, isCutout, nameOf, openRow, places, shownContents } from "./contents.js";
import { elementsOf } from "./editor.js";
import { blobOf } from "./files.js";
import { provide, valueOf } from "./jobs.js";
import { amend, commit, view, work } from "./work.js";

const OPTIONS = 4;
const MAY_GIVE_WAY = ["subline", "small_print"];
const ALIGNS = { centre: 0.5, right: 1 };
const numbers = new WeakMap();
const previews = new FinalizationRegistry((url) => URL.revokeObjectURL(url));
let count = 0;

export const sidesOf = (size) => size.split("x").map(Number);
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const adOf = () => work.ad && { layout: work.ad.layout, places: places() };
const hasLogo = ({ kit }) => Boolean(kit.logo || kit.light_logo);
const optionOf = (base, made, { locks = [], restyled = {} } = {}) => ({ base, made, locks, restyled, changes: {} });

// An ad is the one option at every size.
export const postersAt = (size) => work.posters[size] ?? (work.ad && { options: [work.ad.option], chosen: 0 });

// A row's changes by hand are of the option that was chosen then.
const designAt = (size) => [size, postersAt(size)?.round, postersAt(size)?.chosen].join(" ");

export function optionAt(size, row) {
  const posters = postersAt(size);
  return work.feed?.mends[row?.key]?.options?.[designAt(size)] ?? posters?.options[posters.chosen];
}

// What is locked or restyled stays as the layout `old` has it. With a lock, so do its photograph's frame and crop.
function briefOf(contents, size, look, old, { locks = [], restyled = {} } = {}) {
  const fixed = old?.elements.filter(({ id }) => locks.includes(id)) ?? [];
  const [classes, [width, height], { copy, pictures, kit }] = [info.domains[domain()], sidesOf(size), contents];
  // A server's own brand would overrule the kit, which is then applied to its result.
  const { ground, ink, accent, anchor, headline_font, font } = info.brand ? {} : kit;
  const elements = places()
    .filter(({ id, isCopy }) => isCopy && copy[id]?.trim())
    .map(({ id, role }) => {
      const own = role === "headline" || role === "price" ? headline_font : font;
      const kept = Object.entries(old?.elements.find((one) => one.id === id)?.style ?? {}).filter(([key]) => key !== "size" && restyled[id]?.[key]);
      const style = own || kept.length ? { font: own, ...Object.fromEntries(kept) } : undefined;
      return { id, label: classes[role] ?? "text", role, text: copy[id].trim(), optional: MAY_GIVE_WAY.includes(role), style };
    });
  if (classes.logo && (hasLogo(contents) || info.has_logo)) {
    elements.push({ id: "logo", label: classes.logo, image: kit.logo || kit.light_logo });
  }
  if (isCutout(contents)) elements.push({ id: "photo", label: classes.picture, image: pictures.photo });
  const image = isCutout(contents) ? null : pictures.photo;
  const canvas = { width, height, image, look: { name: look, ground, ink, accent, logo: anchor } };
  if (locks.length && image && old.canvas.image === image) {
    for (const key of ["frame", "crop", "backdrop", "saliency", "faces"]) canvas[key] = old.canvas[key];
  }
  const locked = (one, box = fixed.find(({ id }) => id === one.id)?.box) => (box ? { ...one, box, optional: false } : one);
  const made = { ...contents, isCutout: isCutout(contents), kit: info.brand ? { logo: kit.logo } : { ...kit, light_logo: null } };
  return [{ id: "poster", domain: domain(), canvas, elements: elements.map((one) => locked(one)) }, made];
}

// Names the form's field that the server has refused.
async function asked(route, body, signal) {
  try {
    return await call(route, body, signal);
  } catch (error) {
    const field = error.field ?? "";
    const id = body.brief?.elements[field.match(/^brief\.elements\.(\d+)/)?.[1]]?.id ?? field.match(/^contents\.(.+)\.\w+$/)?.[1];
    const name = field.endsWith("canvas.image") ? "Picture" : /(canvas|^size)$/.test(field) ? "Size" : id && nameOf(id);
    throw Object.assign(error, { message: name ? `${name}: ${error.message}` : error.message });
  }
}

function edit({ base, made, locks, changes }, size, { copy, pictures, kit }, ad, signal) {
  const contents = {};
  for (const { id, role, isCopy } of ad ? ad.places : places()) {
    const [now, then] = isCopy ? [copy[id]?.trim(), made.copy[id]?.trim()] : [pictures[id], made.pictures[id]];
    if ((now || null) !== (then || null)) contents[id] = { role, [isCopy ? "text" : "image"]: now || null };
  }
  const own = Object.fromEntries(Object.entries(kit).filter(([key, value]) => value && value !== made.kit[key]));
  // Which logo shows best depends on the ground.
  if (own.ground || own.logo || own.light_logo) Object.assign(own, { logo: kit.logo, light_logo: kit.light_logo });
  const body = { layout: base, ad: ad?.layout, size: sidesOf(size), changes, kit: own, contents, locked: locks };
  return asked("edit", body, signal);
}

// Whether a field of the form has changed both before a change by hand and after it.
function isChangedAgain(...forms) {
  const [first, then, now] = forms.map(({ copy, kit }) => ({ ...copy, ...kit }));
  return Object.keys({ ...first, ...then }).some((key) => [first, now].every((one) => (one[key] || null) !== (then[key] || null)));
}

// Makes the changes by hand again, on what the option before them now is. So shorter copy gets its room back.
async function replayed({ origin, since, locks }, size, contents, signal) {
  let poster = await posterOf(origin, size, contents, signal);
  const { isNewBase } = poster;
  for (const key of ["style", "box"]) {
    const changes = {};
    for (const { id, box, style } of elementsOf(poster.layout)) {
      const { [key]: wanted, isResized } = since[id] ?? {};
      if (!wanted || (id === "photo" && isNewBase)) continue;
      const left = wanted[0] + (ALIGNS[style?.align] ?? 0) * (wanted[2] - box[2]);
      changes[id] = { [key]: key === "box" && !isResized ? [left, wanted[1], box[2], box[3]] : wanted };
    }
    if (Object.keys(changes).length) poster = await edit({ base: poster.layout, made: contents, locks, changes }, size, contents, adOf(), signal);
  }
  return { ...poster, isNewBase };
}

// The models are asked only if the design has no place for its new contents. Shorter copy then brings it back.
async function posterOf(option, size, contents, signal) {
  const [{ made }, ad] = [option, adOf()];
  if (contents.errors.length) throw new Error(contents.errors.join("; "));
  if (option.origin && isChangedAgain(option.origin.made, made, contents)) return replayed(option, size, contents, signal);
  const photos = [made, contents].map(({ pictures }) => pictures.photo);
  const hasPlaces = hasLogo(made) === hasLogo(contents) && !photos[0] === !photos[1] && made.isCutout === contents.isCutout;
  if (ad || hasPlaces) {
    try {
      const poster = await edit(option, size, contents, ad, signal);
      return { ...poster, isNewBase: !ad && photos[0] !== photos[1] };
    } catch (error) {
      if (ad || error.field !== "contents") throw error;
    }
  }
  const { layout: like } = await edit(option, size, { ...made, kit: contents.kit }, null, signal);
  const [brief, now] = briefOf(contents, size, undefined, like, option);
  const { layouts } = await asked("generate", { brief, like }, signal);
  return { ...(await edit(optionOf(layouts[0], now, option), size, contents, null, signal)), isNewBase: !hasPlaces };
}

// Its value has the `layout`, the `url` of its picture, its `faults` and its `kit`.
export function posterJob(option, size, given, row) {
  if (!option || !given) return null;
  if (!numbers.has(option)) numbers.set(option, count++);
  // A row keeps the design's kind of picture, so that all rows look alike.
  const contents = { ...given, isCutout: row ? option.made.isCutout : isCutout(given) };
  const key = JSON.stringify([numbers.get(option), size, contents]);
  const run = async (signal) => {
    const { preview, isNewBase, ...poster } = await posterOf(option, size, contents, signal);
    previews.register(poster, (poster.url = URL.createObjectURL(blobOf(preview))));
    if (isNewBase && !row && posterJob(option, size, designContents())?.key === key) {
      const next = optionOf(poster.layout, contents, option);
      provide(posterJob(next, size, given), poster);
      amend(withOption(size, option, next));
    }
    return poster;
  };
  return { key, run, contents };
}

export const rowJob = (size, row) => posterJob(optionAt(size, row), size, contentsOf(row), row);
export const shownJob = (size) => posterJob(optionAt(size, openRow()), size, shownContents(), openRow());

export function withMend({ key }, part, values) {
  const { mends } = work.feed;
  const mend = { ...mends[key], [part]: { ...mends[key]?.[part], ...values } };
  return { feed: { ...work.feed, mends: { ...mends, [key]: mend } } };
}

function withOption(size, old, option, row) {
  if (row) return withMend(row, "options", { [designAt(size)]: option });
  const posters = postersAt(size);
  const options = posters?.options.map((one) => (one === old ? option : one));
  return posters ? { posters: { ...work.posters, [size]: { ...posters, options } } } : {};
}

// `change` has a `box` or a `style`, or is a function that gives one for the layout. A box that is moved is locked.
export async function changeByHand(id, change, { group, isLocked } = {}) {
  const [{ size }, row] = [view, openRow()];
  const [option, job] = [optionAt(size, row), shownJob(size)];
  const kind = (one) => Object.keys(one?.style ?? one ?? {}).join();
  let { base, made } = option;
  // The same change again starts from the same base, so that what was pushed aside or shrunk comes back.
  if (!(kind(change) && kind(change) === kind(option.changes[id]) && same(made, job.contents))) {
    [base, made] = [(await valueOf(job)).layout, job.contents];
    if (optionAt(size, row) !== option) return view.size === size && changeByHand(id, change, { group, isLocked });
  }
  const own = typeof change === "function" ? change(base) : change;
  const others = option.locks.filter((one) => one !== id);
  const locks = (isLocked ?? (Boolean(own.box) || option.locks.includes(id))) ? [...others, id] : others;
  const restyled = { ...option.restyled, ...(own.style && { [id]: { ...option.restyled?.[id], [kind(own)]: true } }) };
  const origin = option.origin ?? (same(option.made, made) ? undefined : option);
  const [earlier, { box }] = [option.since?.[id], elementsOf(base).find((one) => one.id === id)];
  const isResized = earlier?.isResized || own.box?.slice(2).some((side, axis) => Math.abs(side - box[2 + axis]) > 0.5);
  const step = { box: own.box ?? earlier?.box, style: own.style ? { ...earlier?.style, ...own.style } : earlier?.style, isResized };
  const since = origin && { ...option.since, [id]: step };
  commit(withOption(size, option, { base, made, locks, restyled, origin, since, changes: kind(own) ? { [id]: own } : {} }, row), group);
}

// The earlier options stay until the new ones have come.
export async function newOptions(size, signal, group) {
  const [earlier, contents] = [work.posters[size], designContents()];
  const [option, leader] = [optionAt(size), work.sizes.map((one) => optionAt(one)).find(Boolean)];
  if (contents.errors.length) throw new Error(contents.errors.join("; "));
  const { locks = [], restyled = {} } = option ?? {};
  // The contents that it was made with, since it may have no room for those of the form.
  const old = locks.length || Object.keys(restyled).length ? (await edit(option, size, option.made, null, signal)).layout : null;
  const look = [work.form.look, !earlier && leader?.base.canvas.look?.name].find((name) => info.looks.includes(name));
  const [brief, made] = briefOf(contents, size, look, old, { locks, restyled });
  const seed = earlier ? earlier.seed + 1 : 0;
  const { layouts } = await asked("generate", { brief, keep: OPTIONS, seed }, signal);
  const options = layouts.map((layout) => optionOf(layout, made, { locks, restyled }));
  const round = crypto.getRandomValues(new Uint32Array(2)).join("-");
  if (!work.ad) commit({ posters: { ...work.posters, [size]: { round, seed, options, chosen: 0 } } }, group);
}

export function choose(size, chosen) {
  commit({ posters: { ...work.posters, [size]: { ...postersAt(size), chosen } } }, `choice ${size}`);
}
