// Searching sessions, and drawing a sample of them.

import { get, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { ago, count, duration, usd } from "../lib/format.js";
import { shortcuts } from "../lib/keys.js";
import { go, link } from "../lib/route.js";
import { t } from "../lib/translate.js";
import { icon } from "../parts/icons.js";
import {
  agentFilter,
  badge,
  command,
  empty,
  live,
  notice,
  pageHeader,
  select,
  table,
  tabs,
} from "../parts/widgets.js";

const FILTERS = [
  ["", t("All sessions")],
  ["refused", t("With refusals")],
  ["held", t("With holds")],
  ["findings", t("With findings")],
];

const COLUMNS = [
  {
    title: t("Session"),
    cell: ({ session, agent, tools }) => [
      h(
        "a.session",
        { href: link("sessions", session, { agent }), "data-key": `${agent} ${session}` },
        h("code", session),
      ),
      h("small.muted.clipped", tools.join(", ")),
    ],
  },
  { title: t("Agent"), cell: (row) => row.agent },
  { title: t("Last active"), cell: (row) => ago(row.last) },
  { title: t("Length"), cell: (row) => duration(row.last - row.first), numeric: true },
  {
    title: t("Requests"),
    cell: (row) => count(row.requests) + (row.partial ? "+" : ""),
    numeric: true,
  },
  { title: t("Tool calls"), cell: (row) => count(row.tool_calls), numeric: true },
  { title: t("Cost"), cell: (row) => usd(row.cost_usd), numeric: true },
  { title: t("Guards"), cell: guards },
];

// A sample stays while its sessions are opened one by one.
let sample;

export function sessionTabs(me, current) {
  const pages = [
    ["sessions", t("Sessions")],
    ["marks", t("Marks")],
  ];
  return (
    me.role !== "viewer" &&
    tabs(pages.map(([page, label]) => [label, link(page), page === current]))
  );
}

export function sessionsPage({ me, route, signal }) {
  const { q, agent, only, before } = route.query;
  const search = h("input", {
    type: "search",
    name: "q",
    value: q,
    "aria-label": t("Search sessions"),
    placeholder: t("Session, trace or request id, or a tool"),
  });
  const apply = () => go(link("sessions", "", Object.fromEntries(new FormData(filters))));
  const results = h("div.stack");
  const filters = h(
    "form.row.filters",
    { onsubmit },
    h("label.search", icon("search"), search),
    agentFilter(me.agents, agent, apply),
    select({ name: "only", "aria-label": t("Filter"), onchange: apply }, FILTERS, only),
    command(t("Random sample"), drawSample, { iconName: "dice" }),
  );

  function onsubmit(event) {
    event.preventDefault();
    apply();
  }

  async function drawSample() {
    sample = (await get(withQuery("api/sample", { agent }))).sessions;
    showSample();
    go(link("sessions", "", { agent, sample: "drawn" }));
  }

  function showSample() {
    fill(
      results,
      notice(
        "plain",
        t("Drawn at random from the last seven days."),
        " ",
        h("a", { href: link("sessions", "", { agent }) }, t("Show all")),
      ),
      listing(sample),
    );
  }

  function page({ sessions, next }) {
    return [
      listing(sessions),
      next &&
        h(
          "a.button",
          { href: link("sessions", "", { q, agent, only, before: next }) },
          t("Older sessions"),
        ),
    ];
  }

  function step(by) {
    const links = [...results.querySelectorAll("a.session")];
    links[links.indexOf(document.activeElement) + by]?.focus();
  }

  if (route.query.sample && sample) showSample();
  else
    fill(
      results,
      live(withQuery("api/sessions", { q, agent, only, before }), { signal, seconds: 5 }, page),
    );
  shortcuts(signal, { "/": () => search.focus(), j: () => step(1), k: () => step(-1) });
  return h(
    "div.page.stack",
    pageHeader(
      t("Sessions"),
      t("What each conversation did, step by step."),
      sessionTabs(me, "sessions"),
    ),
    filters,
    results,
  );
}

function listing(sessions) {
  const nothing = empty(
    "steps",
    t("No sessions found"),
    t("Sessions appear here as agents send requests through the gateway."),
  );
  return h("section.card", sessions.length > 0 ? table(COLUMNS, sessions) : nothing);
}

function guards(row) {
  const [refused, held, findings] = [
    Math.max(row.refused, row.calls_denied),
    Math.max(row.held, row.calls_held),
    row.pii + row.injections,
  ];
  const badges = [
    refused > 0 && badge(t("{n} refused", { n: refused }), "bad"),
    held > 0 && badge(t("{n} held", { n: held }), "warn"),
    findings > 0 && badge(t("{n} found", { n: findings }), "info"),
  ];
  return badges.some(Boolean) ? h("div.row.full", badges) : "";
}
