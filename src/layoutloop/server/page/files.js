// A picture is in many designs, but is held once. The work has only its name, which comes from its content.

const KEYS = ["image", "saliency", "logo", "light_logo", "file"];
const urls = new Map();

export const files = new Map();

// cyrb53. The browser's own digests are not offered over plain HTTP.
export function digest(text) {
  let [one, other] = [0xdeadbeef, 0x41c6ce57];
  for (let place = 0; place < text.length; place++) {
    one = Math.imul(one ^ text.charCodeAt(place), 2654435761);
    other = Math.imul(other ^ text.charCodeAt(place), 1597334677);
  }
  return [one, other, text.length].map((part) => (part >>> 0).toString(36)).join("-");
}

export function blobOf(uri) {
  const text = atob(uri.slice(uri.indexOf(",") + 1));
  const bytes = new Uint8Array(text.length);
  for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
  return new Blob([bytes], { type: uri.match(/^data:(image\/[\w+]+)/)?.[1] });
}

export function uriOf(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(new Error("it cannot be read"));
    reader.readAsDataURL(blob);
  });
}

export function keep(uri) {
  const name = `file:${digest(uri.slice(uri.indexOf(",")))}`;
  if (!files.has(name)) files.set(name, blobOf(uri));
  return name;
}

export function urlOf(name) {
  if (files.has(name) && !urls.has(name)) urls.set(name, URL.createObjectURL(files.get(name)));
  return urls.get(name);
}

export function namesIn(value) {
  return [...new Set(JSON.stringify(value).match(/file:[\w-]+/g))].filter((name) => files.has(name));
}

export async function withFiles(body) {
  const uris = new Map(await Promise.all(namesIn(body).map(async (name) => [name, await uriOf(files.get(name))])));
  return JSON.stringify(body, (key, value) => (KEYS.includes(key) && uris.get(value)) || value);
}

export function withNames(text) {
  return JSON.parse(text, (key, value) => (KEYS.includes(key) && value?.startsWith?.("data:") ? keep(value) : value));
}

const REMAINDERS = Uint32Array.from({ length: 256 }, (_, byte) => {
  for (let bit = 0; bit < 8; bit++) byte = byte & 1 ? 0xedb88320 ^ (byte >>> 1) : byte >>> 1;
  return byte;
});

// Of [name, blob] pairs, without compression: posters are compressed already.
export async function zipOf(entries) {
  const words = (...halves) => Uint16Array.from(halves);
  const long = (number) => [number & 0xffff, number >>> 16];
  const [contents, directory] = [[], []];
  let [offset, listed] = [0, 0];
  for (const [text, blob] of entries) {
    const [name, bytes] = [new TextEncoder().encode(text), new Uint8Array(await blob.arrayBuffer())];
    const crc = ~bytes.reduce((sum, byte) => REMAINDERS[(sum ^ byte) & 255] ^ (sum >>> 8), -1);
    // The version, the flag for UTF-8, no compression, and 1 January 1980.
    const described = [20, 0x800, 0, 0, 0x21, ...long(crc), ...long(blob.size), ...long(blob.size), name.length, 0];
    contents.push(words(0x4b50, 0x0403, ...described), name, blob);
    directory.push(words(0x4b50, 0x0201, 20, ...described, 0, 0, 0, 0, 0, ...long(offset)), name);
    offset += 30 + name.length + blob.size;
    listed += 46 + name.length;
    if (offset + listed >= 2 ** 32) throw new Error("The ZIP would have over 4 GB. Choose JPEG, or fewer sizes.");
  }
  const end = words(0x4b50, 0x0605, 0, 0, entries.length, entries.length, ...long(listed), ...long(offset), 0);
  return new Blob([...contents, ...directory, end], { type: "application/zip" });
}
