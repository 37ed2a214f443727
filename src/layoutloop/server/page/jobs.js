// What the server works out from the work. A job has a `key` for all that its result depends on, and is `run` once.

import { refresh } from "./work.js";

const SPARE = 60; // results that are kept for Undo
const results = new Map();

// A `value` or an `error`, once it `isDone`.
export const resultOf = (job) => (job && results.get(job.key)) ?? {};

export function provide(job, value) {
  results.set(job.key, { value, isDone: true });
}

function start(job) {
  const result = { stop: new AbortController() };
  results.set(job.key, result);
  result.ending = job.run(result.stop.signal).then(
    (value) => Object.assign(result, { value, isDone: true }),
    (error) => Object.assign(result, { error, isDone: true }),
  );
  result.ending.then(refresh);
  return result;
}

// Works on these in their order, so many at a time, and stops any other that nobody waits for.
export function pursue(jobs, most) {
  const wanted = new Set(jobs.map((job) => job.key));
  for (const [key, result] of results) {
    if (wanted.has(key) || (result.isDone ? results.size <= wanted.size + SPARE : result.isAwaited)) continue;
    result.stop?.abort();
    results.delete(key);
  }
  const free = most - [...results.values()].filter((result) => !result.isDone).length;
  for (const job of jobs.filter((one) => !results.has(one.key)).slice(0, Math.max(free, 0))) {
    if (!results.has(job.key)) start(job);
  }
}

export async function valueOf(job) {
  const result = Object.assign(results.get(job.key) ?? start(job), { isAwaited: true });
  await result.ending;
  if (result.error) throw result.error;
  return result.value;
}

export function forgetFailures() {
  for (const [key, result] of results) if (result.error) results.delete(key);
}
