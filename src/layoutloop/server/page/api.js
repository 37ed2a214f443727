// Calls to the server.

import { withFiles, withNames } from "./files.js";

const TOKEN = "layoutloop-token";
const BUSY = 429;

// What the server knows, once the page has asked.
export const info = {};

// The server names a field by its key, which means nothing to someone who sees only the form.
export class Refusal extends Error {
  constructor(status, { detail, field }) {
    super(field && detail.startsWith(`${field}: `) ? detail.slice(field.length + 2) : detail);
    Object.assign(this, { status, field });
  }
}

export function keepToken(token) {
  sessionStorage.setItem(TOKEN, token);
}

export const hasToken = () => Boolean(sessionStorage.getItem(TOKEN));

// The sign-in link ends in #token=. That leaves the address bar, so that a copied address does not carry it.
export function takeTokenFromLink() {
  const token = location.hash.match(/^#token=(\w+)$/)?.[1];
  if (!token) return;
  keepToken(token);
  history.replaceState(null, "", location.pathname);
}

// A GET without a body, or else a POST. While the server's queue is full, it waits and tries again.
export async function call(route, body, signal) {
  const token = sessionStorage.getItem(TOKEN);
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const request = { method: body ? "POST" : "GET", body: body && (await withFiles(body)), headers, signal };
  if (request.body?.length > info.body_bytes) throw new Error("The pictures are too large in all. Scale them down.");
  let response;
  try {
    response = await fetch(`v1/${route}`, request);
  } catch (error) {
    throw signal?.aborted ? error : new Error("The server does not answer. Is layoutloop serve still running?");
  }
  if (response.status === BUSY) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * (Number(response.headers.get("Retry-After")) || 5)));
    return call(route, body, signal);
  }
  if (!response.ok) {
    const failed = { detail: `The server failed (${response.status}). Its log says why.` };
    throw new Refusal(response.status, await response.json().catch(() => failed));
  }
  return route === "render" ? response.blob() : withNames(await response.text());
}
