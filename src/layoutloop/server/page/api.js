// Calls to the server.

const TOKEN = "layoutloop-token";
const BUSY = 429;

export class Refusal extends Error {
  constructor(status, { detail, field }) {
    super(detail);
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
  const request = { method: body ? "POST" : "GET", body: body && JSON.stringify(body), headers, signal };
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
  return route === "render" ? response.blob() : response.json();
}
