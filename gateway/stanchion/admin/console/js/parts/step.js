// One record of a session's timeline. The API leaves out the fields that are empty.

import { h } from "../lib/dom.js";
import { clock, count, dateAndTime, duration, usd } from "../lib/format.js";
import { link } from "../lib/route.js";
import { t } from "../lib/translate.js";
import { reasonList } from "./arguments.js";
import { icon } from "./icons.js";
import { CHANNELS, statusBadge, verdictBadge } from "./labels.js";
import { badge, command } from "./widgets.js";

const EVENTS = {
  held: ["warn", "clock", t("Held for a person")],
  signed: ["info", "check", t("Signed")],
  approved: ["good", "check", t("Approved")],
  claimed: ["info", "person", t("Claimed")],
  answered: ["good", "message", t("Answered")],
  closed: ["plain", "cross", t("Closed")],
  denied: ["bad", "cross", t("Denied")],
  revoked: ["bad", "shield", t("Revoked by policy")],
  expired: ["plain", "clock", t("Expired")],
  released: ["good", "play", t("Released")],
  returned: ["plain", "clock", t("Approval given back")],
  running: ["info", "play", t("Running")],
  interrupted: ["warn", "pause", t("Waiting for input")],
  done: ["good", "check", t("Done")],
  failed: ["bad", "cross", t("Failed")],
  unknown: ["bad", "question", t("Outcome unknown")],
  resolved: ["info", "check", t("Resolved")],
  undone: ["info", "undo", t("Undone")],
  allow_tool: ["info", "person", t("Allowed for this session")],
  reset_session: ["info", "undo", t("Session reset")],
  grant_budget: ["info", "person", t("Budget granted")],
};

/** `mark(record, excerpt)` is given to those who may mark. */
export function stepView(step, mark) {
  const request = step.kind === "model" || step.kind === "tool";
  const [tone, iconName, title] = request
    ? requestLook(step)
    : (EVENTS[step.event] ?? ["plain", "person", step.event]);
  const time = h("time.muted", { title: dateAndTime(step.time) }, clock(step.time));
  return h(
    "li",
    h("span.dot", { class: tone }, icon(iconName)),
    request ? requestCard(step, title, time, mark) : eventLine(step, title, time),
  );
}

function requestLook(step) {
  const tone = step.error || step.verdict === "deny" ? "bad" : "info";
  return step.kind === "model" ? [tone, "model", t("Model call")] : [tone, "tool", t("Tool call")];
}

function eventLine(step, title, time) {
  const tool = step.action
    ? h("a", { href: link("approvals", step.action) }, step.tool || step.note)
    : step.tool;
  const actor = step.actor && h("span.muted", t("by {name}", { name: step.actor }));
  return h(
    "div.event.row.spread",
    h(
      "div.row",
      h("strong", title),
      tool,
      actor,
      step.kind === "admin" && h("span.muted", step.note),
    ),
    time,
  );
}

function requestCard(step, title, time, mark) {
  const { excerpts = [], calls = [], outcomes = [], reasons = [], warnings = [] } = step;
  const ownReasons = reasons.filter(
    (reason) => !calls.some((call) => call.reasons?.includes(reason)),
  );
  // A model call brings the outcomes of earlier calls; a tool call ends in its own.
  const decided = calls.map(callLine);
  const ended = outcomes.map(({ tool, status }) =>
    h("li.row", h("strong", tool), statusBadge(status)),
  );
  return h(
    "article.card.stack",
    h(
      "div.row.spread",
      h(
        "div.row",
        h("strong", title),
        h("code.muted", step.model || step.tool || step.event),
        step.verdict && verdictBadge(step.verdict),
        step.error && badge(step.error, "bad"),
        step.observed && badge(t("Observing only"), "warn"),
      ),
      time,
    ),
    reasonList([...ownReasons, ...warnings]),
    excerpts.map((excerpt) => excerptView(excerpt, mark && (() => mark(step.id, excerpt)))),
    h("div.row", findings(step)),
    h("ul.calls", step.kind === "tool" ? [decided, ended] : [ended, decided]),
    h(
      "small.muted.measures",
      measures(step)
        .filter(Boolean)
        .map((measure) => h("span", measure)),
    ),
  );
}

function excerptView({ channel, text, tool }, mark) {
  const markButton = mark && command(t("Mark"), mark, { iconName: "flag", tone: "quiet small" });
  return h(
    "div.excerpt",
    h("div.row.spread", h("small.muted", CHANNELS[channel], tool && [" · ", tool]), markButton),
    h("blockquote.passage", { class: channel }, text),
  );
}

function findings({
  pii = {},
  injections = [],
  uninspected = [],
  withheld_tools: withheld = [],
  output_findings: output = [],
  triage,
}) {
  return [
    Object.entries(pii).map(([type, n]) => badge(`${type} × ${n}`, "info")),
    injections.map(({ score, action }) =>
      badge(`${t("Injection, score {score}", { score: score.toFixed(2) })} · ${action}`, "bad"),
    ),
    uninspected.map((kind) => badge(t("Not inspected: {kind}", { kind }), "warn")),
    withheld.map((tool) => badge(t("Withheld: {tool}", { tool }), "warn")),
    output.map((kind) => badge(t("In the reply: {kind}", { kind }), "warn")),
    triage && badge(t("Triage: {route}", { route: triage })),
  ];
}

function callLine({ tool, verdict, reasons = [], action }) {
  const name = action
    ? h("a", { href: link("approvals", action) }, h("strong", tool))
    : h("strong", tool);
  return h("li.row", name, verdictBadge(verdict), h("span.muted", reasons.join(" · ")));
}

function measures({
  usage,
  cost_usd: cost,
  duration: seconds,
  first_token: firstToken,
  trace_id: trace,
  revision,
}) {
  return [
    seconds && duration(seconds),
    firstToken && t("First token {time}", { time: duration(firstToken) }),
    usage &&
      t("{input} in, {output} out", {
        input: count(usage.input ?? 0),
        output: count(usage.output ?? 0),
      }),
    cost && usd(cost),
    revision && [t("Policy"), " ", h("code", revision)],
    trace && [t("Trace"), " ", h("code", trace)],
  ];
}
