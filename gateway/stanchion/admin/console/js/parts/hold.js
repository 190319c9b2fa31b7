// One hold: all that an approver needs in order to judge it.

import { watch } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { ago, dateAndTime, timeLeft } from "../lib/format.js";
import { link } from "../lib/route.js";
import { t } from "../lib/translate.js";
import { argumentList, reasonList } from "./arguments.js";
import { decisionBar, holdPath } from "./decide.js";
import { icon } from "./icons.js";
import { riskBadge, statusBadge } from "./labels.js";
import { badge, card, facts, failure, notice } from "./widgets.js";

const KINDS = {
  call: { title: (hold) => hold.tool, subject: t("Proposed call") },
  definition: { title: (hold) => t("{tool} has changed", hold), subject: t("What changed") },
  escalation: { title: () => t("Escalated request"), subject: t("Request") },
  reply: { title: () => t("Reply to review"), subject: t("Proposed reply") },
};

const ADVICE = {
  approved: ["info", t("Approved, but the agent has not collected it yet, so it has not run.")],
  unknown: [
    "bad",
    t("This write was sent and no answer came. Check the target system, then say what happened."),
  ],
  expired: ["plain", t("The time ran out, so it counts as denied. It did not run.")],
};

export const holdTitle = (hold) => KINDS[hold.kind].title(hold);

export function holdBadge(hold) {
  const closed = hold.kind === "escalation" && hold.status === "denied";
  return closed ? badge(t("Closed")) : statusBadge(hold.status);
}

export function holdPane(id, back, signal) {
  const content = h("div.hold.stack", h("div.loading"));
  const bar = decisionBar(signal);
  const backLink = h("a.back.narrow-only", { href: back }, icon("back"), t("Approvals"));
  watch(holdPath(id), {
    signal,
    draw(hold) {
      fill(content, backLink, holdView(hold));
      bar.update(hold);
    },
    failed: (error) => fill(content, backLink, failure(error)),
  });
  return [content, bar.element];
}

function holdView(hold) {
  const { user_request: request, steps } = hold.context;
  return [
    heading(hold),
    hold.redacted && notice("plain", t("Your role sees this with real values removed.")),
    ADVICE[hold.status] && notice(...ADVICE[hold.status]),
    hold.reasons.length > 0 &&
      notice(
        hold.status === "pending" ? "warn" : "plain",
        h("h2", t("Why it was held")),
        reasonList(hold.reasons),
      ),
    request && card(t("The user asked"), h("blockquote", { tabindex: 0 }, request)),
    (hold.kind === "call" || !hold.redacted) &&
      card(
        hold.status === "pending" || hold.kind !== "call" ? KINDS[hold.kind].subject : t("Call"),
        subject(hold),
      ),
    hold.result_fields.length > 0 && card(t("Result"), argumentList(hold.result_fields)),
    h(
      "div.pair",
      steps.length > 0 && card(t("Earlier steps"), h("ol.earlier", steps.map(earlierStep))),
      signatures(hold),
    ),
    references(hold),
  ];
}

function subject({ kind, fields, context }) {
  const prose = kind !== "call" && fields.length === 1 && fields[0].kind === "text";
  return prose ? h("p.text", fields[0].text) : argumentList(fields, context.evidence);
}

function heading(hold) {
  const open = hold.status === "pending" || hold.status === "approved";
  return h(
    "header",
    h(
      "div.row.spread",
      h(
        "div.row",
        h("h1", holdTitle(hold)),
        hold.kind === "call" && riskBadge(hold.risk),
        holdBadge(hold),
      ),
      open && h("span.deadline", icon("clock"), timeLeft(hold.expires)),
    ),
    h(
      "p.muted.byline",
      hold.agent && h("span", t("Agent"), " ", h("strong", hold.agent)),
      hold.user && h("span", t("End user"), " ", h("strong", hold.user)),
      ago(hold.created),
      hold.session &&
        h(
          "a",
          { href: link("sessions", hold.session, { agent: hold.agent }) },
          t("Open the session"),
        ),
    ),
  );
}

function earlierStep(step) {
  return h(
    "li",
    h("div.row.spread", h("strong", step.tool), statusBadge(step.outcome)),
    h("code.muted", step.arguments),
  );
}

function signatures(hold) {
  const missing = hold.status === "pending" ? hold.approvals_needed - hold.approvals.length : 0;
  const refusal = hold.kind === "escalation" ? t("Closed") : t("Denied");
  const rows = [
    ...hold.approvals.map((signature) => signed("good", "check", t("Approved"), signature)),
    hold.denial && signed("bad", "cross", refusal, hold.denial),
    hold.resolution && signed("info", "check", t("Resolved"), hold.resolution),
    missing > 0 && awaited(hold, missing),
  ].filter(Boolean);
  return rows.length > 0 && card(t("Signatures"), h("ul.signatures", rows));
}

function signed(tone, iconName, deed, { approver, time, note }) {
  const details = [
    h("strong", approver),
    h("small.muted", `${deed} · ${dateAndTime(time)}`),
    note && h("p.text", note),
  ];
  return h("li", h("span.dot", { class: tone }, icon(iconName)), h("div", details));
}

function awaited(hold, missing) {
  const wanted =
    missing > 1
      ? t("Needs {n} different approvers", { n: missing })
      : hold.approvals.length
        ? t("Needs one more approver")
        : t("Needs one approver");
  const details = hold.claimed_by
    ? h("strong", t("Claimed by {name}", { name: hold.claimed_by }))
    : [
        h("strong", wanted),
        hold.may_sign.length > 0 &&
          h("small.muted", t("May sign: {names}", { names: hold.may_sign.join(", ") })),
      ];
  return h("li", h("span.dot.plain", icon("person")), h("div", details));
}

function references(hold) {
  const code = (text) => text && h("code", text);
  const other = (id) =>
    id && h("a", { href: link("approvals", id, { decided: "true" }) }, code(id));
  return facts([
    [t("Hold"), code(hold.id)],
    [t("Policy revision"), code(hold.revision)],
    [t("Trace"), code(hold.trace_id)],
    [t("Undoes"), other(hold.undoes)],
    [t("Undone by"), other(hold.undone_by)],
  ]);
}
