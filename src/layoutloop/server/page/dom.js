// Whatever a user typed or the server said enters the page as text, never as markup.

export const find = (selector) => document.querySelector(selector);
export const capitalised = (words) => words.charAt(0).toUpperCase() + words.slice(1).replaceAll("_", " ");

export function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Keeps the nodes while `key` stays the same, so that neither the keyboard's focus nor a click under way is lost.
export function fill(selector, key, makeChildren) {
  const [parent, written] = [find(selector), JSON.stringify(key)];
  if (parent.key !== written) parent.replaceChildren(...makeChildren());
  parent.key = written;
  return [...parent.children];
}

// Setting a field's value again would move its caret, and setting a picture's would make it flicker.
export function set(node, name, value) {
  if (node[name] !== value) node[name] = value;
}

export function showPicture(image, url) {
  image.hidden = !url;
  if (url) set(image, "src", url);
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
