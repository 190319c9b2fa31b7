// A call's arguments, each with where its value came from.

import { h } from "../lib/dom.js";
import { t } from "../lib/translate.js";
import { originBadge } from "./labels.js";
import { badge } from "./widgets.js";

const LINE_KINDS = { "+": "ins", "-": "del", " ": "span" };

/** Policy's messages put names between backticks. */
export function reasonList(reasons) {
  const withCode = (reason) =>
    reason.split(/`([\w.-]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));
  return h(
    "ul",
    reasons.map((reason) => h("li.text", withCode(reason))),
  );
}

export function argumentList(fields, evidence = []) {
  if (fields.length === 0) return h("p.muted", t("No arguments."));
  const byField = Map.groupBy(evidence, ({ argument }) =>
    fields.find((field) => belongs(argument, field)),
  );
  const rows = fields.map((field) =>
    h(
      "div",
      { class: field.kind },
      h("dt", h("code", field.name)),
      h("dd", value(field), sources(field, byField.get(field) ?? [])),
    ),
  );
  const strays = (byField.get(undefined) ?? []).map((source) =>
    h("div", h("dt", h("code", source.argument)), h("dd", sources({}, [source]))),
  );
  return h("dl.arguments", rows, strays);
}

/** Evidence names an argument by its dotted path, without positions in lists. */
function belongs(argument, field) {
  const path = field.name.replace(/\[\d+\]|"| → .*/g, "");
  return argument === path || argument.startsWith(`${path}.`);
}

function value(field) {
  if (field.kind !== "diff") return h("pre", field.text);
  const line = ([sign, text]) => h(LINE_KINDS[sign], { "data-sign": sign }, text);
  return h("pre.changes", (field.lines ?? []).map(line));
}

/** A source that needs no second look goes beside its value. */
function isRemark(field, [source, ...others]) {
  return (
    field.kind !== "diff" &&
    others.length === 0 &&
    source.value === field.text &&
    !source.destination &&
    source.origin !== "untrusted_tool"
  );
}

function sources(field, evidence) {
  return evidence.map((source) =>
    h(
      "div.source",
      { class: isRemark(field, evidence) && "remark" },
      h(
        "div.row",
        source.value !== field.text && h("code.muted.clipped", source.value),
        source.destination && badge(t("Destination"), source.origin === "none" ? "warn" : "plain"),
        originBadge(source.origin),
        source.tool && h("code.muted", source.tool),
      ),
      source.passage &&
        source.origin === "untrusted_tool" &&
        h("blockquote.passage", highlighted(source.passage, source.value)),
    ),
  );
}

export function highlighted(passage, value) {
  const at = passage.indexOf(value);
  return at < 0
    ? passage
    : [passage.slice(0, at), h("mark", value), passage.slice(at + value.length)];
}
