// Builds the DOM. Every string becomes a text node, with its hidden characters made visible.

const SVG = "http://www.w3.org/2000/svg";
const HIDDEN = /([[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]--[\n\t]]+)/v;
const TAG_CHARACTERS = 0xe0000;

/** `h("a.button.primary", {href, onclick}, ...children)`; the attributes are optional. */
export function h(selector, ...rest) {
  return build((tag) => document.createElement(tag), selector, rest);
}

export function svg(selector, ...rest) {
  return build((tag) => document.createElementNS(SVG, tag), selector, rest);
}

/** Replaces an element's children. What had the keyboard's focus gets it back by `data-key`. */
export function fill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  const fragment = document.createDocumentFragment();
  for (const node of nodes(children)) fragment.append(node);
  element.replaceChildren(fragment);
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
  return element;
}

function build(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.classList.add(...classes);
  for (const node of nodes(rest)) element.append(node);
  return element;
}

function nodes(children) {
  return children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .flatMap((child) => (child instanceof Node ? child : visible(String(child))));
}

function visible(text) {
  return text.split(HIDDEN).map((part, index) => (index % 2 ? hiddenRun(part) : part));
}

function hiddenRun(run) {
  const points = Array.from(run, (character) => character.codePointAt(0));
  // Tag characters spell ASCII that a model reads and a person cannot see.
  const spelled = points.map((point) => point - TAG_CHARACTERS);
  const mark = document.createElement("span");
  mark.className = "hidden-characters";
  mark.textContent = spelled.every((code) => code >= 0x20 && code < 0x7f)
    ? `U+E00xx “${spelled.map((code) => String.fromCharCode(code)).join("")}”`
    : points.map((point) => `U+${point.toString(16).toUpperCase().padStart(4, "0")}`).join(" ");
  return mark;
}
