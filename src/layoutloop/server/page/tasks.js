// Work that the user waits for. It shows its progress, and can be stopped.

import { capitalised } from "./dom.js";
import { notice, refresh, say } from "./work.js";

export const tasks = new Set();

export function sentence({ message }) {
  return capitalised(message.charAt(0)) + message.slice(1) + (/[.?]$/.test(message) ? "" : ".");
}

// `run` gets the signal that stops it, and a function that changes its words.
export async function task(words, run) {
  const own = { words, stop: new AbortController() };
  tasks.add(own);
  notice.text = "";
  refresh();
  try {
    await run(own.stop.signal, (next) => {
      own.stop.signal.throwIfAborted();
      own.words = next;
      refresh();
    });
  } catch (error) {
    if (!own.stop.signal.aborted) say(sentence(error));
  }
  tasks.delete(own);
  refresh();
}

export function stopTasks() {
  tasks.forEach((one) => one.stop.abort());
  tasks.clear();
  refresh();
}

// In so many strands at once. The results are in the items' order.
export async function eachOf(items, strands, run) {
  const [results, waiting] = [[], items.entries()];
  const strand = async () => {
    for (const [place, item] of waiting) results[place] = await run(item);
  };
  await Promise.all(Array.from({ length: strands }, strand));
  return results;
}
