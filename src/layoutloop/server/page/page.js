// Shows the work, and asks the server for whatever that lacks.

import { call, hasToken, info, keepToken, takeTokenFromLink } from "./api.js";
import { designContents, faultsOf, feedJob, leftOut, openRow, rows } from "./contents.js";
import { fill, find, make, showPicture } from "./dom.js";
import { downloadFeed, downloadPoster, downloadSizes, saveWork } from "./downloads.js";
import { reading } from "./drops.js";
import { showBoxes } from "./editor.js";
import { feedJobs, nameOfRow, showFeed } from "./feed.js";
import { digest } from "./files.js";
import { addOwnSize, setUpForm, showForm, sizeLabel } from "./form.js";
import { setUpInspector, showInspector } from "./inspector.js";
import { forgetFailures, pursue, resultOf, valueOf } from "./jobs.js";
import { changeByHand, choose, newOptions, optionAt, posterJob, postersAt, shownJob, sidesOf } from "./posters.js";
import { sentence, stopTasks, task, tasks } from "./tasks.js";
import { BLANK, canRedo, canUndo, commit, notice, redo, refresh, restore, say, store, undo, view, work } from "./work.js";

const UNAUTHORISED = 401;
const PAUSE = 25; // milliseconds without a change, after which the server is asked
const SIGN_IN_TO_PICK = "To pick, open the sign-in link that layoutloop serve printed when it started.";
const PICK_NOTES = {
  learned: "A pick is saved in this workspace, with its pictures and copy, as unaudited pairs. The next run learns from it.",
  kept: "A pick is saved in this workspace, with its pictures and copy, as unaudited pairs. No run is set to learn from it.",
};

const [making, failures] = [new Set(), new Map()]; // by size
let [last, pursued, pause, isFeedStopped, changing] = [{}, null, null, false, 0];

async function start() {
  try {
    Object.assign(info, await call("info"));
  } catch (error) {
    const wasTried = !find("#sign-in").hidden;
    find("#sign-in").hidden = false;
    find("#sign-in-error").textContent = error.status !== UNAUTHORISED ? error.message : wasTried ? "That is not the token." : "";
    return;
  }
  setUpForm(
    () => Object.keys(work.posters).length && makePosters(),
    (group) => makePosters(Object.keys(work.posters).filter((size) => work.sizes.includes(size)), group),
  );
  setUpInspector((change, options) => byHand(view.selected, change, options));
  await restore(show);
  find("#sign-in").hidden = true;
  find("main").hidden = false;
}

// By default, at the sizes that have none. One size at a time, so that the first shows soon.
async function makePosters(wanted = work.sizes.filter((size) => !postersAt(size)), group) {
  const sizes = wanted.filter((size) => !making.has(size));
  if (!sizes.length) return;
  sizes.forEach((size) => (making.add(size), failures.delete(size)));
  await task("Laying out…", async (signal, progress) => {
    await reading;
    for (const [place, size] of sizes.entries()) {
      if (work.feed) await valueOf(feedJob());
      if (sizes.length > 1) progress(`Laying out size ${place + 1} of ${sizes.length}…`);
      if (!work.ad) await newOptions(size, signal, group).catch((error) => signal.aborted || failures.set(size, error));
      making.delete(size);
    }
  });
  sizes.forEach((size) => making.delete(size));
  refresh();
}

async function byHand(id, change, options) {
  changing++;
  await changeByHand(id, change, options).catch((error) => say(sentence(error)));
  changing--;
  refresh();
}

function select(id) {
  view.selected = id === view.selected ? null : id;
  refresh();
}

// With another picture, the same options are other posters, and a pick among them replaces no earlier one.
const roundOf = ({ round }) => `${round} ${digest(JSON.stringify(designContents()?.pictures ?? {}))}`;

function pick() {
  const [{ size }, contents] = [view, designContents()];
  const [{ options, chosen }, round] = [postersAt(size), roundOf(postersAt(size))];
  task("Saving your pick…", async () => {
    const shown = await Promise.allSettled(options.map((option) => valueOf(posterJob(option, size, contents))));
    const others = shown.filter(({ value }, place) => value && place !== chosen).map(({ value }) => value.layout);
    // All sizes and rounds of one brief share a group, so that none is tested on while another is trained on.
    const group = `page-${digest(JSON.stringify([contents.copy, contents.pictures]))}`;
    const body = { picked: shown[chosen].value?.layout, others, group, replaces: view.picks[round]?.name };
    const { name } = await call("picks", body).catch((error) => {
      throw error.status === UNAUTHORISED ? new Error(SIGN_IN_TO_PICK) : error;
    });
    view.picks[round] = { name, chosen };
    store();
  });
}

function show() {
  if (!work.sizes.includes(view.size)) view.size = work.sizes[0];
  if (!work.feed || (rows() && !openRow())) view.line = null;
  view.isFeed &&= Boolean(work.feed);
  const [{ size }, row, contents] = [view, openRow(), designContents()];
  const [posters, option, job] = [postersAt(size), optionAt(size, row), shownJob(size)];
  const jobs = row ? [] : (posters?.options ?? []).map((one) => posterJob(one, size, contents));
  const { value, error = failures.get(size), isDone } = resultOf(job);
  // The last poster stays, but only until the one that follows it has come or failed.
  const place = JSON.stringify([size, view.line, posters?.round, posters?.chosen, work.ad?.name]);
  last = value ? { place, poster: value } : last.place === place && option ? last : {};

  const designs = work.feed ? work.sizes.map((one) => posterJob(optionAt(one), one, contents)).filter(Boolean) : [];
  const all = designs.every((one) => resultOf(one).isDone) || view.isFeed ? feedJobs() : [];
  const ofRows = designs.every((one) => resultOf(one).isDone) ? all.flatMap((one) => one.jobs) : [];
  const wanted = [feedJob(), job, ...jobs, ...designs, ...ofRows.filter((one) => !isFeedStopped || resultOf(one).isDone)].filter(Boolean);
  // The chosen poster has the server to itself.
  const proceed = () => pursue(wanted, isDone || !job ? info.workers : 1);
  clearTimeout(pause);
  if (pursued === work && pause === null) proceed();
  else pause = setTimeout(() => ((pause = null), proceed()), PAUSE);
  pursued = work;

  const isSettled = !option || (Boolean(isDone) && !changing);
  const isWaiting = tasks.size > 0 || making.size > 0 || !isSettled;
  const hasResults = Boolean(work.feed) || making.size + failures.size > 0 || work.sizes.some(postersAt);
  find("#results").hidden = !hasResults;
  find("#welcome").hidden = hasResults;
  find("main").ariaBusy = isWaiting || wanted.some((one) => !resultOf(one).isDone) || (Boolean(work.feed) && !contents);
  find("#feed").hidden = !view.isFeed;
  find("#editor").hidden = view.isFeed;
  showBar();
  showForm(last.poster?.kit);
  showTabs(row);
  if (view.isFeed) return showFeed(all, isFeedStopped);
  showStage(size, option, error, isSettled, Boolean(resultOf(job).error));
  showOptions(size, posters, jobs);
  showPicking(posters, row, Boolean(value));
  find("#again").hidden = Boolean(work.ad || row || !option);
  find("#again").disabled = making.has(size);
  find("#again").textContent = option?.locks.length ? "New options, with locks" : "New options";
}

function showBar() {
  const [running] = [...tasks].slice(-1);
  find("#undo").disabled = !canUndo();
  find("#redo").disabled = !canRedo();
  find("#task").hidden = !running;
  find("#task span").textContent = running?.words ?? "";
  find("#notice").hidden = !notice.text;
  find("#notice span").textContent = notice.text;
}

function showTabs(row) {
  const tab = (changes, ...words) => {
    const onclick = () => {
      Object.assign(view, changes);
      store();
      refresh();
    };
    return make("button", { onclick }, ...words);
  };
  const ofFeed = () => [tab({ isFeed: true, line: null }, "All rows", make("small", {}, "of the feed"))];
  const nodes = fill("#tabs", [work.sizes, Boolean(work.feed)], () => [
    ...(work.feed ? ofFeed() : []),
    ...work.sizes.map((size) => tab({ size, isFeed: false }, ...sizeLabel(size))),
  ]);
  if (work.feed) nodes.shift().ariaPressed = view.isFeed;
  nodes.forEach((node, place) => {
    const size = work.sizes[place];
    node.ariaPressed = size === view.size && !view.isFeed;
    node.className = failures.has(size) ? "failed" : postersAt(size) ? "" : "waiting";
  });
  const scope = row ? `You are mending ${nameOfRow(row)} alone.` : "This design is for every row.";
  find("#scope").textContent = work.feed && !view.isFeed ? scope : "";
}

function showStage(size, option, error, isSettled, hasFailed) {
  const [{ poster }, [width, height]] = [last, sidesOf(size ?? "1x1")];
  const item = (className, message) => make("li", { className }, sentence({ message }));
  find("#stage").style.setProperty("--aspect", width / height);
  find("#stage").style.setProperty("--width", width);
  find("#poster").hidden = !poster;
  find("#poster").className = hasFailed ? "outdated" : isSettled ? "" : "changing";
  showPicture(find("#poster img"), poster?.url);
  find("#error").textContent = error ? sentence(error) : "";
  find("#empty").textContent = poster || error ? "" : option || making.has(size) ? "One moment…" : "No poster at this size yet. Press Make posters.";
  find("#tools").disabled = !option || hasFailed;
  const faults = poster && !hasFailed ? [faultsOf(poster), leftOut(poster)] : null;
  fill("#faults", faults, () => {
    if (!faults) return [];
    const found = faults[0].map((words) => item("bad", words));
    return [...(found.length ? found : [item("good", "none found")]), ...faults[1].map((words) => item("", words))];
  });
  showInspector(poster, option?.locks, isSettled, select);
  if (!poster) return;
  const onChange = (id, change, group) => {
    view.selected = id;
    byHand(id, change, { group });
  };
  showBoxes(poster, option.locks, isSettled, { onChange, onTap: select });
}

function showOptions(size, posters, jobs) {
  const thumbnail = (_, place) => make("button", { onclick: () => choose(size, place), ariaLabel: `Option ${place + 1}` }, make("img", { alt: "", hidden: true }));
  const [[width, height], shown] = [sidesOf(size ?? "1x1"), jobs.length > 1 ? jobs : []];
  find("#options").className = width > 3 * height ? "strips" : "";
  find("#options").style.setProperty("--aspect", width / height);
  fill("#options", [size, shown.length, posters?.round], () => shown.map(thumbnail)).forEach((node, place) => {
    const { value, isDone } = resultOf(jobs[place]);
    if (isDone) showPicture(node.firstChild, value?.url);
    node.ariaPressed = place === posters.chosen;
    node.className = view.picks[roundOf(posters)]?.chosen === place ? "picked" : "";
  });
}

function showPicking(posters, row, isShown) {
  const isPicked = Boolean(posters) && view.picks[roundOf(posters)]?.chosen === posters.chosen;
  find("#picking").hidden = info.picks === "off" || Boolean(row) || !(posters?.options.length > 1);
  find("#pick-note").textContent = hasToken() ? (PICK_NOTES[info.picks] ?? "") : SIGN_IN_TO_PICK;
  Object.assign(find("#pick"), {
    textContent: isPicked ? "✓ Your pick is saved" : "Pick this as the best option",
    className: isPicked ? "picked" : "",
    disabled: isPicked || !isShown || tasks.size > 0,
    hidden: !hasToken(),
  });
}

const on = (selector, listener, kind = "click") => find(selector).addEventListener(kind, listener);

on("#sign-in", (event) => {
  event.preventDefault();
  // A header can hold nothing else, and neither can a token.
  keepToken(event.target.elements.token.value.trim().replace(/[^ -~]/g, "?"));
  start();
}, "submit");
on("#brief", (event) => {
  event.preventDefault();
  if (!addOwnSize()) return;
  if (!work.sizes.length) return say("Choose a size.");
  if (!work.ad && !work.form.copy.headline?.trim()) return say("Type a headline.");
  forgetFailures();
  isFeedStopped = false;
  makePosters();
  refresh();
  find("#results").scrollIntoView();
}, "submit");
on("#downloads", ({ target }) => target.value && downloadPoster(target.value));
on("#all-sizes", () => downloadSizes(find("#sizes-format").value));
on("#feed-zip", () => downloadFeed(find("#feed-format").value));
on("#stop-feed", () => ((isFeedStopped = !isFeedStopped), refresh()));
on("#pick", pick);
on("#again", () => makePosters([view.size]));
on("#undo", () => (failures.clear(), undo()));
on("#redo", redo);
on("#save", saveWork);
on("#new", () => (stopTasks(), failures.clear(), commit(BLANK)));
on("#task button", stopTasks);
on("#notice button", () => say(""));
on("#stage", ({ target }) => target.id === "stage" && select(null));
on("#brief", () => failures.clear(), "input");
addEventListener("keydown", (event) => {
  const key = (event.ctrlKey || event.metaKey) && event.key.toLowerCase();
  if (event.key === "Escape") select(null);
  if ((key !== "z" && key !== "y") || event.target.matches("#own-size, #sign-in *")) return;
  event.preventDefault();
  (key === "y" || event.shiftKey ? redo : undo)();
});
// Pasting the link into an open page does not load it again.
addEventListener("hashchange", () => {
  takeTokenFromLink();
  if (info.picks) refresh();
});
takeTokenFromLink();
start();
