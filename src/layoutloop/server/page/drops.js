// Takes the files that are dropped or chosen: pictures, an ad, a feed, and saved work. A wrong one changes nothing.

import { call, info } from "./api.js";
import { FIELD, isPicture, openRow, places, placesIn, rows } from "./contents.js";
import { files, keep, uriOf } from "./files.js";
import { withMend } from "./posters.js";
import { eachOf, task } from "./tasks.js";
import { commit, openFile, say, view, work } from "./work.js";

const MOST_PIXELS = 8e6;
const MOST_FEED_BYTES = 8e6;
// The columns that shops usually have, for a design that names none.
const USUAL = {
  headline: ["title", "name", "product_name"],
  subline: ["subtitle"],
  button: ["cta"],
  photo: ["picture", "image", "image_link", "image_url", "images", "image_src"],
};

// Until the last files have been read, so that a quick click on a button can wait for them.
export let reading;

async function uriWithin(file, most) {
  if (file.size > most) throw new Error(`it has over ${Math.floor(most / 1e6)} MB; save it smaller`);
  if (!file.size) throw new Error("it is empty");
  return uriOf(file);
}

const uploaded = (file) => uriWithin(file, 0.74 * info.body_bytes);

// A camera's picture may be past the server's limits. What the browser cannot show, such as HEIC, is sent as it is.
async function scaledDown(file) {
  const bitmap = await createImageBitmap(file).catch(() => null);
  const scale = bitmap ? Math.sqrt(MOST_PIXELS / bitmap.width / bitmap.height) : 1;
  if (scale >= 1) return file;
  const canvas = new OffscreenCanvas(Math.floor(scale * bitmap.width) || 1, Math.floor(scale * bitmap.height) || 1);
  const context = Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" });
  context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type: file.type === "image/jpeg" ? file.type : "image/webp", quality: 0.92 });
}

async function readPicture(file, signal) {
  return call("picture", { image: await uploaded(await scaledDown(file)) }, signal);
}

const withCutouts = (pictures) => [...new Set([...work.cutouts, ...pictures.filter((one) => one.is_cutout).map((one) => one.image)])];

// `id` is a place's, or `kit.logo` or `kit.light_logo`. Without a picture, the place has the ad's again, or none.
export function withPicture(id, picture) {
  const [{ form, ad }, row, [, key]] = [work, openRow(), id.match(/^kit\.(\w+)$/) ?? []];
  if (key) return { form: { ...form, kit: { ...form.kit, [key]: picture ?? ad?.option.made.kit[key] } } };
  if (row) return withMend(row, "pictures", { [id]: picture });
  const pictures = { ...form.pictures, [id]: picture ?? ad?.option.made.pictures[id] };
  const feed = work.feed && { ...work.feed, columns: { ...work.feed.columns, [id]: "" } };
  return { form: { ...form, pictures }, feed };
}

async function takeAd(file, signal) {
  const { layout, remarks } = await call("ad", { name: file.name, file: await uploaded(file) }, signal);
  const by = (key) => Object.fromEntries(placesIn(layout).filter((one) => one[key] && (key === "text" || !one.text)).map((one) => [one.id, one[key]]));
  const logo = layout.elements.find((one) => one.role === "logo" && one.image)?.image;
  const made = { copy: by("text"), pictures: by("image"), kit: { logo } };
  const own = `${Math.round(layout.canvas.width)}x${Math.round(layout.canvas.height)}`;
  const ad = { name: file.name, layout, remarks, option: { base: null, made, locks: [], changes: {} } };
  const sizes = [...new Set([own, ...(Object.keys(work.posters).length || work.sizes.length > 1 ? work.sizes : [])])];
  Object.assign(view, { size: own, line: null, selected: null, isFeed: false });
  const { feed } = work;
  commit({ ad, form: made, posters: {}, sizes, feed: null });
  if (feed) await takeFeed(new File([files.get(feed.file)], feed.name), signal, { pictures: feed.pictures });
}

// Copy that names no column yet takes the one that has its name. A row that is as it was keeps its mends.
async function takeFeed(file, signal, { pictures = {}, mends = {} } = work.feed ?? {}) {
  const [name, own] = [file.name, places()];
  if (/\.(xlsx?|ods)$/i.test(name)) throw new Error("save it as CSV");
  const uri = await uriWithin(file, MOST_FEED_BYTES);
  const named = own.filter(({ id, isCopy }) => FIELD.test(isCopy ? (work.form.copy[id] ?? "") : id));
  const texts = named.filter(({ isCopy }) => isCopy).map(({ id, role }) => [id, { role, text: work.form.copy[id] }]);
  const { columns: header } = await call("feed", { name, file: uri, texts: Object.fromEntries(texts) }, signal);
  const [copy, columns, free] = [{ ...work.form.copy }, {}, new Set(header)];
  for (const { id, role, isCopy } of own) {
    const key = isPicture({ role }) ? "photo" : role;
    const field = id.match(/^\{(.+)\}/)?.[1].trim().toLowerCase().replaceAll(" ", "_");
    const column = [field, key, ...(USUAL[key] ?? [])].find((one) => free.has(one));
    if (!column || (isCopy && texts.length)) continue;
    if (isCopy) copy[id] = `{${column}}`;
    else columns[id] = column;
    if (column !== field) free.delete(column);
  }
  Object.assign(view, { isFeed: true, line: null });
  const feed = { name, file: keep(uri), header, columns, pictures, mends };
  commit({ feed, form: { ...work.form, copy } });
}

// `node` is what they were dropped on. Work, an ad and a feed are known by their names, wherever they land.
export function takeFiles(list, node) {
  const kindOf = ({ name }) => [/\.layoutloop$/i, /\.(pptx|pptm|psd|psb)$/i, /\.(csv|tsv|txt|xlsx?|ods)$/i, /$/].findIndex((one) => one.test(name));
  const isDocument = (file) => kindOf(file) < 3;
  const [given, refusals, pictures] = [[...list].sort((one, other) => kindOf(one) - kindOf(other)), [], []];
  const [target, source] = given.some(isDocument) ? [] : [node.closest?.(".drop")?.dataset.id, node.closest?.(".source")?.id];
  if (source === "ad-source") return say(`${given[0].name} is no PPTX or PSD file. Save the ad as one.`);
  if (source === "feed-source" && !work.feed) return say("A feed needs its CSV file. Add that first, or with its pictures.");
  const earlier = reading;
  reading = task("Reading…", async (signal, progress) => {
    await earlier;
    const noting = (read) => (file) =>
      read(file, signal).catch((error) => {
        signal.throwIfAborted();
        refusals.push(error.message.includes(file.name) ? error.message : `${file.name}: ${error.message}`);
      });
    for (const file of given.filter(isDocument)) await noting([openFile, takeAd, takeFeed][kindOf(file)])(file);
    const others = given.filter((file) => !isDocument(file));
    const isNamed = ({ name }) => rows()?.some(({ cells }) => Object.values(cells).some((cell) => cell.toLowerCase() === name.toLowerCase()));
    const isForFeed = work.feed && (source || (!openRow() && (!target || others.some(isNamed))));
    const read = noting(async (file) => pictures.push({ name: file.name.toLowerCase(), ...(await readPicture(file, signal)) }));
    await eachOf(isForFeed ? others : others.slice(0, refusals.length ? 0 : 1), info.workers, (file) => {
      if (isForFeed) progress(`Reading picture ${pictures.length + refusals.length + 1} of ${others.length}…`);
      return read(file);
    });
    const place = target ?? places().find(({ isCopy }) => !isCopy)?.id;
    if (pictures.length && isForFeed) {
      const named = { ...work.feed.pictures, ...Object.fromEntries(pictures.map(({ name, image }) => [name, image])) };
      commit({ feed: { ...work.feed, pictures: named }, cutouts: withCutouts(pictures) });
    } else if (pictures.length && place) {
      commit({ ...withPicture(place, pictures[0].image), cutouts: withCutouts(pictures) });
    } else if (pictures.length) {
      refusals.push("This ad has no picture to replace");
    }
    if (refusals.length) say(`${refusals.slice(0, 3).join(". ")}${refusals.length > 3 ? `, and ${refusals.length - 3} more` : ""}.`);
  });
}
