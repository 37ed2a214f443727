// A download is drawn from the very layout that is shown. It waits for an edit that is under way.

import { call, info } from "./api.js";
import { faultsOf, feedJob, leftOut, openRow, shownContents } from "./contents.js";
import { save } from "./dom.js";
import { reading } from "./drops.js";
import { feedJobs, nameOfRow } from "./feed.js";
import { zipOf } from "./files.js";
import { valueOf } from "./jobs.js";
import { optionAt, postersAt, shownJob } from "./posters.js";
import { eachOf, sentence, task } from "./tasks.js";
import { asFile, say, view, work } from "./work.js";

const harmless = (words) => (words?.match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["poster"]).join("-").slice(0, 60);
const suffix = (format) => format.replace("jpeg", "jpg");
const drawn = async (job, format, signal) => call("render", { layout: (await valueOf(job)).layout, format }, signal);

function stem() {
  const { copy } = shownContents() ?? work.form;
  return harmless(openRow() ? nameOfRow(openRow()) : (copy.headline ?? Object.values(copy)[0])?.toLowerCase());
}

function nameAt(size, format) {
  const { chosen } = postersAt(size);
  return `${stem()}-${size}${chosen && !openRow() ? `-option-${chosen + 1}` : ""}.${suffix(format)}`;
}

function downloading(run) {
  return task("Making the file…", async (signal, progress) => {
    await reading;
    if (work.feed) await valueOf(feedJob());
    await run(signal, progress);
  });
}

export function downloadPoster(format) {
  const { size } = view;
  return downloading(async (signal) => {
    const name = nameAt(size, format);
    save(await drawn(shownJob(size), format, signal), name);
  });
}

// A poster that the server refuses stops no other. A file in the ZIP names it, and every fault.
async function saveZip(wanted, format, name, signal, progress) {
  const lacking = work.sizes.filter((size) => !optionAt(size));
  const [lines, taken] = [lacking.map((size) => `${size} was not made: press Make posters`), new Set()];
  let done = 0;
  const made = await eachOf(wanted, info.workers, async ([own, job]) => {
    progress(`Drawing ${++done} of ${wanted.length}…`);
    let unique = own;
    for (let number = 2; taken.has(unique.toLowerCase()); number++) unique = own.replace(/\.\w+$/, `-${number}$&`);
    taken.add(unique.toLowerCase());
    try {
      const poster = await valueOf(job);
      lines.push(...[...faultsOf(poster), ...leftOut(poster)].map((words) => `${unique}: ${words}`));
      return [unique, await drawn(job, format, signal)];
    } catch (error) {
      if (signal.aborted || !(error.status === 422 || job.contents.errors.length)) throw error;
      lines.push(`${unique} was not made: ${sentence(error)}`);
    }
  });
  const entries = made.filter(Boolean);
  const missing = wanted.length - entries.length;
  if (lines.length) entries.push(["faults.txt", new Blob([lines.sort().join("\n"), "\n"])]);
  const zip = await zipOf(entries);
  signal.throwIfAborted();
  save(zip, `${name}.zip`);
  if (lacking.length) say(`The ZIP lacks the size ${lacking.join(" and ")}. Press Make posters.`);
  else if (missing) say(`The ZIP lacks ${missing} of ${wanted.length} posters. Its faults.txt says why.`);
}

export function downloadSizes(format) {
  return downloading((...task) => {
    const sizes = work.sizes.filter((size) => optionAt(size));
    return saveZip(sizes.map((size) => [nameAt(size, format), shownJob(size)]), format, stem(), ...task);
  });
}

export function downloadFeed(format) {
  return downloading((...task) => {
    const named = ({ row, jobs }) => jobs.map((job) => [`${harmless(nameOfRow(row))}-${job.size}.${suffix(format)}`, job]);
    return saveZip(feedJobs().flatMap(named), format, harmless(work.feed.name.replace(/\.\w+$/, "")), ...task);
  });
}

export const saveWork = () => task("Saving…", async () => save(await asFile(), `${stem()}.layoutloop`));
