// The live revision, and what each agent may do.

import { h } from "../lib/dom.js";
import { ago, count, duration, usd } from "../lib/format.js";
import { t } from "../lib/translate.js";
import { riskBadge } from "../parts/labels.js";
import { trialBox } from "../parts/trial.js";
import { badge, facts, live, notice, pageHeader, table } from "../parts/widgets.js";

const PERIODS = { session: t("Per session"), day: t("Per day"), month: t("Per month") };
const UNITS = {
  usd,
  tokens: (n) => t("{n} tokens", { n: count(n) }),
  steps: (n) => t("{n} steps", { n: count(n) }),
  time: duration,
};
const APPROVALS = {
  always: t("One approver"),
  untrusted: t("After untrusted content"),
  never: t("None"),
};

const TOOL_COLUMNS = [
  { title: t("Tool"), cell: (tool) => [h("strong", tool.name), conditions(tool)] },
  { title: t("Risk"), cell: (tool) => riskBadge(tool.risk) },
  {
    title: t("Approval"),
    cell: ({ risk, approval }) =>
      ({ read: t("None"), critical: t("Two approvers") })[risk] ?? APPROVALS[approval],
  },
  {
    title: t("Results"),
    cell: (tool) => (tool.result === "trusted" ? t("Trusted") : t("Untrusted")),
  },
];

export function policyPage({ me, signal }) {
  return h(
    "div.page.stack",
    pageHeader(t("Policy"), t("What is in force now. Edit the files and it reloads by itself.")),
    h(
      "div.policy",
      live("api/policy", { signal }, (policy) => [revision(policy), policy.agents.map(agentCard)]),
      me.agents.length > 0 && trialBox(me.agents),
    ),
  );
}

function revision(policy) {
  const loaded = facts([
    [t("Live revision"), h("code", policy.revision)],
    [t("Loaded"), ago(policy.loaded)],
    [
      t("Last reload"),
      policy.reload_error ? badge(t("Failed"), "bad") : badge(t("Succeeded"), "good"),
    ],
  ]);
  return [
    policy.reload_error &&
      notice(
        "bad",
        h("h2", t("The files on disk were refused. The revision below stays in force.")),
        h("pre", policy.reload_error),
      ),
    h("section.card", loaded),
  ];
}

function agentCard(agent) {
  const limits = Object.entries(PERIODS).map(([period, title]) => {
    const caps = Object.entries(UNITS).filter(([unit]) => `${period}_${unit}` in agent.budget);
    return [
      title,
      caps.map(([unit, format]) => format(agent.budget[`${period}_${unit}`])).join(", "),
    ];
  });
  return h(
    "section.card.stack",
    h(
      "div.row",
      h("h2.large", agent.name),
      agent.mode === "observe" ? badge(t("Observing only"), "warn") : badge(t("Enforcing"), "good"),
    ),
    facts([
      [t("Models"), agent.models.map((model) => (model === "*" ? t("All") : model)).join(", ")],
      ...limits,
      [t("Requests a minute"), agent.requests_per_minute && count(agent.requests_per_minute)],
    ]),
    agent.tools.length > 0
      ? table(TOOL_COLUMNS, agent.tools)
      : h("p.muted", t("This agent may use no tools.")),
  );
}

function conditions({ requires, reveal }) {
  return [
    requires.length > 0 &&
      h("p.muted", h("small", t("Only after {tools}", { tools: requires.join(", ") }))),
    reveal.length > 0 &&
      h("p.muted", h("small", t("Receives {types}", { types: reveal.join(", ") }))),
  ];
}
