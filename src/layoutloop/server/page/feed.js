// A feed's rows at every size, the faulty ones first.

import { faultsOf, feedJob, leftOut, places, rows } from "./contents.js";
import { fill, find, make, showPicture } from "./dom.js";
import { resultOf } from "./jobs.js";
import { optionAt, rowJob, sidesOf } from "./posters.js";
import { sentence } from "./tasks.js";
import { commit, refresh, view, work } from "./work.js";

const TILE = 132; // pixels

export const nameOfRow = (row) => row.id ?? `line-${row.line}`;

// For each row, a job for each size that has a design.
export function feedJobs() {
  const sizes = work.sizes.filter((size) => optionAt(size));
  return (rows() ?? []).map((row) => ({ row, jobs: sizes.map((size) => ({ ...rowJob(size, row), size })) }));
}

function columnField({ id, name }) {
  const oninput = ({ target }) => commit({ feed: { ...work.feed, columns: { ...work.feed.columns, [id]: target.value } } });
  const options = work.feed.header.map((column) => new Option(`from the column ${column}`, column));
  return make("label", {}, name, make("select", { oninput, ariaLabel: `${name}'s column` }, new Option("the same in every row", ""), ...options));
}

function rowNode({ row, jobs }) {
  const tile = ({ size }) => {
    const onclick = () => {
      Object.assign(view, { size, line: row.line, isFeed: false, selected: null });
      refresh();
      find("#results").scrollIntoView();
    };
    const [node, [width, height]] = [make("button", { onclick, ariaLabel: `${nameOfRow(row)} at ${size}` }, make("img", { alt: "", loading: "lazy" })), sidesOf(size)];
    Object.assign(node.style, { aspectRatio: width / height, width: `${Math.min((TILE * width) / height, 2.4 * TILE)}px` });
    return node;
  };
  const node = make("li", {}, make("h3", {}, nameOfRow(row)), make("div", {}, ...jobs.map(tile)), make("p", {}));
  node.dataset.place = row.line;
  return node;
}

export function showFeed(all, isStopped) {
  const pictured = places().filter(({ isCopy }) => !isCopy);
  fill("#columns", [pictured, work.feed.header], () => pictured.map(columnField)).forEach((node, place) => {
    node.lastChild.value = work.feed.columns[pictured[place].id] ?? "";
  });
  find("#header").textContent = `Write a column in the copy: ${work.feed.header.map((name) => `{${name}}`).join(" ")}`;
  const nodes = fill("#rows", all.map(({ row, jobs }) => [row.line, row.id, ...jobs.map(({ size }) => size)]), () => all.map(rowNode));
  const byLine = new Map(nodes.map((node) => [Number(node.dataset.place), node]));
  const ranked = all.map(({ row, jobs }) => {
    const [node, results, said] = [byLine.get(row.line), jobs.map(resultOf), new Map()];
    results.forEach(({ value, error }, place) => {
      const [tile, faults] = [node.children[1].children[place], error ? [error.message] : value ? faultsOf(value) : []];
      showPicture(tile.firstChild, value?.url);
      tile.className = faults.length ? "bad" : "";
      for (const words of [...faults, ...(value ? leftOut(value) : [])]) said.set(words, [...(said.get(words) ?? []), jobs[place].size]);
    });
    const lines = [...said].map(([message, sizes]) => sentence({ message: sizes.length < jobs.length ? `at ${sizes.join(", ")}: ${message}` : message }));
    const rank = results.some(({ error }) => error) ? 0 : results.some(({ value }) => value?.faults.length) ? 1 : 2;
    node.lastChild.textContent = lines.join("\n");
    node.className = rank < 2 ? "bad" : "";
    return { node, rank };
  });
  const ordered = ranked.sort((one, other) => one.rank - other.rank).map(({ node }) => node);
  if (ordered.some((node, place) => node !== nodes[place])) find("#rows").replaceChildren(...ordered);

  const jobs = all.flatMap((one) => one.jobs);
  const [done, faulty] = [jobs.filter((job) => resultOf(job).isDone).length, ranked.filter(({ rank }) => rank < 2).length];
  const { error, value } = resultOf(feedJob());
  const state = `${jobs.filter((job) => resultOf(job).value).length} of ${jobs.length} posters are made`;
  const waiting = !value ? "Reading the feed…" : all.length ? "Press Make posters." : "No copy and no picture names a column yet.";
  find("#feed-state").textContent = error ? sentence(error) : jobs.length ? `${state}. Rows to look at: ${faulty}.` : waiting;
  Object.assign(find("#feed progress"), { max: jobs.length || 1, value: done, hidden: done === jobs.length });
  Object.assign(find("#stop-feed"), { hidden: done === jobs.length, textContent: isStopped ? "Go on" : "Stop" });
  find("#feed-zip").disabled = !jobs.length;
}
