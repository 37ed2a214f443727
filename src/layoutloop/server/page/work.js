// The user's work: its history, its copy in this browser, and its file. No version of it ever changes.
//
// `form` has what every poster shows: its `copy` and its `pictures` by id, and the `kit`. `posters` has the `options` of
// each size. An option is its `base` layout, the form that this was `made` with, and the `changes` and `locks` by hand.
// If the form had changed by then, it also has the option before those, as `origin`, and all changes `since`.
// What is shown follows from those, so the form, the screen and a download cannot differ.

import { blobOf, files, namesIn, uriOf } from "./files.js";

const FORMAT = "layoutloop work 1";
const MOST_UNDONE = 200;

export const BLANK = {
  form: { copy: {}, pictures: {}, kit: {} },
  sizes: ["1080x1080"],
  posters: {},
  cutouts: [],
  ad: null,
  feed: null,
};
// Undo does not reach these. `picks` has the pick of each round of options, which is in the server's journal.
export const view = { size: null, line: null, isFeed: false, selected: null, picks: {} };
export const notice = { text: "" };
export let work = BLANK;

const [past, future] = [[], []];
const tabs = new BroadcastChannel(FORMAT);
let [lastGroup, database, onChange, isBehind] = [];

export const canUndo = () => past.length > 0;
export const canRedo = () => future.length > 0;
export const refresh = () => onChange();

export function say(text) {
  notice.text = text;
  refresh();
}

// Changes that follow one another in one `group`, such as the letters of a word, are undone as one.
export function commit(changes, group) {
  if (!group || group !== lastGroup) past.push(work);
  past.splice(0, past.length - MOST_UNDONE);
  future.length = 0;
  lastGroup = group;
  amend(changes);
}

export function endGroup() {
  lastGroup = null;
}

// It is no step of its own.
export function amend(changes) {
  work = { ...work, ...changes };
  store()?.addEventListener("complete", () => tabs.postMessage(null));
  refresh();
}

function step(from, to) {
  if (!from.length) return;
  to.push(work);
  endGroup();
  notice.text = "";
  amend(from.pop());
}

export const undo = () => step(past, future);
export const redo = () => step(future, past);

const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

function warnOfLoss() {
  database = null;
  say("This browser cannot keep your work. Save it as a file before you leave.");
}

// One transaction, so that the stored work never lacks a file.
export function store() {
  if (!database) return;
  const [transaction, needed] = [database.transaction(["work", "files"], "readwrite"), namesIn(work)];
  const stored = transaction.objectStore("files");
  transaction.onabort = warnOfLoss;
  transaction.objectStore("work").put({ work, view }, FORMAT);
  stored.getAllKeys().onsuccess = ({ target: { result } }) => {
    needed.filter((name) => !result.includes(name)).forEach((name) => stored.put(files.get(name), name));
    result.filter((name) => !needed.includes(name)).forEach((name) => stored.delete(name));
  };
  return transaction;
}

async function readBack() {
  const transaction = database.transaction(["work", "files"]);
  const all = transaction.objectStore("files");
  const requests = [transaction.objectStore("work").get(FORMAT), all.getAllKeys(), all.getAll()];
  const [kept, names, blobs] = await Promise.all(requests.map(settled));
  // Copies, since Undo may bring back a file that has been deleted from the store.
  for (const [place, blob] of blobs.entries()) {
    if (!files.has(names[place])) files.set(names[place], new Blob([await blob.arrayBuffer()], { type: blob.type }));
  }
  return kept;
}

// All tabs show one work, or one of them would store its older work over another's.
async function catchUp() {
  if (!isBehind || document.hidden || !database) return;
  isBehind = false;
  const [before, kept] = [work, await readBack()];
  if (work !== before) return;
  if (lastGroup !== tabs) past.push(work);
  [work, lastGroup, future.length] = [kept.work, tabs, 0];
  refresh();
}

tabs.onmessage = () => ((isBehind = true), catchUp());
document.addEventListener("visibilitychange", catchUp);

export async function restore(listener) {
  onChange = listener;
  try {
    const opening = indexedDB.open("layoutloop", 1);
    opening.onupgradeneeded = () => ["work", "files"].forEach((name) => opening.result.createObjectStore(name));
    database = await settled(opening);
    const kept = await readBack();
    work = kept?.work ?? BLANK;
    Object.assign(view, kept?.view);
  } catch {
    warnOfLoss();
  }
  refresh();
}

// A line for the work, and one for each of its files, so that no text is larger than one picture.
export async function asFile() {
  const lines = [JSON.stringify({ format: FORMAT, work, picks: view.picks })];
  for (const name of namesIn(work)) lines.push(new Blob([JSON.stringify([name, await uriOf(files.get(name))])]));
  return new Blob(lines.flatMap((line) => [line, "\n"]));
}

export async function openFile(file) {
  const before = work;
  try {
    let [rest, saved] = [""];
    const reader = file.stream().pipeThrough(new TextDecoderStream()).getReader();
    for (let piece; !(piece = await reader.read()).done; ) {
      const lines = piece.value.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop();
      for (const line of lines.map((one) => JSON.parse(one))) {
        if (!saved) saved = line;
        else if (!files.has(line[0])) files.set(line[0], blobOf(line[1]));
      }
    }
    if (rest || saved.format !== FORMAT) throw new Error();
    // It is shown before it is kept, which fails if it has another shape.
    work = { ...BLANK, ...saved.work };
    refresh();
    view.picks = { ...saved.picks, ...view.picks };
  } catch {
    work = before;
    throw new Error("it is not a whole file that this page saved");
  }
  const opened = work;
  work = before;
  commit(opened);
}
