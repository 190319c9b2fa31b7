// The small pieces that pages are made of.

import { watch } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { t } from "../lib/translate.js";
import { icon } from "./icons.js";

export function badge(text, tone = "plain") {
  return h("span.badge", { class: tone }, text);
}

export function pageHeader(title, subtitle, ...controls) {
  return h(
    "header.page-header",
    h("div", h("h1", title), h("p.muted", subtitle)),
    h("div.row", controls),
  );
}

export function card(title, ...content) {
  return h("section.card", h("h2", title), content);
}

export function empty(iconName, title, advice) {
  return h("div.empty", icon(iconName), h("h2", title), h("p.muted", advice));
}

export function notice(tone, ...content) {
  const iconName = { good: "check", plain: "question" }[tone] ?? "warning";
  return h("div.notice", { class: tone }, icon(iconName), h("div", content));
}

export function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  return h(
    "dl.facts",
    known.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}

export function field(label, control, hint) {
  return h("label.field", h("span", label), control, hint && h("small.muted", hint));
}

/** `options` are pairs of a value and its label. */
export function select(attributes, options, chosen) {
  const items = options.map(([value, label]) =>
    h("option", { value, selected: value === chosen }, label),
  );
  return h("select", attributes, items);
}

export function agentFilter(agents, chosen, onchange) {
  const options = [["", t("All agents")], ...agents.map((name) => [name, name])];
  return select({ name: "agent", "aria-label": t("Agent"), onchange }, options, chosen);
}

export function tabs(items) {
  const links = items.map(([label, href, current]) =>
    h("a", { href, "aria-current": current && "page" }, label),
  );
  return h("nav.tabs", links);
}

/** Each column is `{title, cell(row), numeric}`. On a phone each row becomes a card. */
export function table(columns, rows) {
  const kind = (column) => column.numeric && "numeric";
  const cells = (row) =>
    columns.map((column) =>
      h("td", { class: kind(column), "data-title": column.title }, column.cell(row)),
    );
  return h(
    "div.table",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          columns.map((column) => h("th", { class: kind(column) }, column.title)),
        ),
      ),
      h(
        "tbody",
        rows.map((row) => h("tr", cells(row))),
      ),
    ),
  );
}

/** An element that always shows `view` of the latest answer from `path`. */
export function live(path, { signal, seconds }, view) {
  const element = h("div.stack", h("div.loading", { "aria-label": t("Loading") }));
  watch(path, {
    signal,
    seconds,
    draw: (data) => fill(element, view(data)),
    failed: (error) => fill(element, failure(error)),
  });
  return element;
}

export function failure(error) {
  return empty("warning", t("This could not be loaded"), error.message);
}

export function toast(text, tone = "good") {
  const element = h(
    "div.toast",
    { class: tone },
    icon(tone === "good" ? "check" : "warning"),
    h("span", text),
  );
  document.getElementById("toasts").append(element);
  setTimeout(() => element.remove(), tone === "good" ? 3000 : 8000);
}

/** A button that runs one command at a time, and says so if it fails. */
export function command(label, run, { iconName, tone, key, title } = {}) {
  async function onclick() {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    try {
      await run();
    } catch (error) {
      toast(error.message, "bad");
    } finally {
      button.ariaBusy = null;
    }
  }
  const attributes = {
    type: "button",
    class: tone,
    "data-key": key,
    title,
    "aria-label": title,
    onclick,
  };
  const button = h("button.button", attributes, iconName && icon(iconName), label);
  return button;
}
