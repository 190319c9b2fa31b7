// Traffic, spending and the three agent metrics, from the gateway's own history.

import { withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { compact, count, percent, usd } from "../lib/format.js";
import { go, link } from "../lib/route.js";
import { t } from "../lib/translate.js";
import { askForGrant, pauseButton } from "../parts/agent.js";
import { chart, meter } from "../parts/chart.js";
import {
  agentFilter,
  badge,
  card,
  command,
  empty,
  live,
  pageHeader,
  table,
  tabs,
} from "../parts/widgets.js";

const WINDOWS = { "1h": t("1 hour"), "24h": t("24 hours"), "7d": t("7 days"), "30d": t("30 days") };
const LOW_SUCCESS = 0.85;

const numeric = (title, cell) => ({ title, cell, numeric: true });
const failing = ({ tool_call_success_rate: rate }) => rate !== null && rate < LOW_SUCCESS;

const METRIC_COLUMNS = [
  numeric(t("Tool calls"), (row) => count(row.tool_calls)),
  numeric(t("Calls refused"), (row) => count(row.calls_denied)),
  numeric(t("Tool success"), (row) =>
    h("span", { class: failing(row) && "alarming" }, percent(row.tool_call_success_rate)),
  ),
  numeric(t("Loops stopped"), (row) => count(row.loop_detection_count)),
  numeric(t("Needed a person"), (row) => percent(row.human_intervention_ratio)),
];

const BY_AGENT = [
  {
    title: t("Agent"),
    cell: (row) => h("a", { href: link("sessions", "", { agent: row.name }) }, row.name),
  },
  numeric(t("Requests"), (row) => count(row.requests)),
  numeric(t("Cost"), (row) => usd(row.cost_usd)),
  ...METRIC_COLUMNS,
];

const BY_TOOL = [{ title: t("Tool"), cell: (row) => h("strong", row.name) }, ...METRIC_COLUMNS];

const BUDGETS = [
  { title: t("Agent"), cell: (agent) => h("div.row", h("strong", agent.name), state(agent)) },
  { title: t("Today"), cell: (agent) => spending(agent, "day_usd") },
  { title: t("This month"), cell: (agent) => spending(agent, "month_usd") },
  numeric("", controls),
];

export function overviewPage({ me, route, signal }) {
  const { agent, window = "24h" } = route.query;
  const windows = tabs(
    Object.entries(WINDOWS).map(([name, label]) => [
      label,
      link("overview", "", { agent, window: name }),
      name === window,
    ]),
  );
  const filter = agentFilter(me.agents, agent, ({ target }) =>
    go(link("overview", "", { agent: target.value, window })),
  );
  const budgets = live("api/agents", { signal, seconds: 5 }, ({ agents }) =>
    card(
      t("Spend against budget"),
      table(
        BUDGETS,
        agents.filter(({ name }) => !agent || name === agent),
      ),
    ),
  );
  const report = (stats) => [
    figures(stats),
    stats.requests > 0
      ? charts(stats.series)
      : h(
          "div.card",
          empty(
            "chart",
            t("No traffic in this period"),
            t("Point an agent at the gateway and its requests are charted here."),
          ),
        ),
    budgets,
    stats.agents.length > 0 && card(t("By agent"), table(BY_AGENT, stats.agents)),
    stats.tools.length > 0 && card(t("By tool"), table(BY_TOOL, stats.tools)),
  ];
  return h(
    "div.page.stack",
    pageHeader(t("Overview"), t("What your agents are doing, and what it costs."), filter, windows),
    live(withQuery("api/stats", { agent, window }), { signal, seconds: 10 }, report),
  );
}

function figures(stats) {
  const figure = (title, value, detail, alarming) =>
    h(
      "div.card",
      h("dt", title),
      h("dd", h("strong", { class: alarming && "alarming" }, value), h("small.muted", detail)),
    );
  return h(
    "dl.figures",
    figure(t("Requests"), count(stats.requests), t("{n} refused", { n: count(stats.refused) })),
    figure(
      t("Cost"),
      usd(stats.cost_usd),
      t("{n} tokens", { n: compact(stats.input_tokens + stats.output_tokens) }),
    ),
    figure(
      t("Tool success"),
      percent(stats.tool_call_success_rate),
      t("of {n} results", { n: count(stats.ok + stats.failed + stats.unknown) }),
      failing(stats),
    ),
    figure(
      t("Needed a person"),
      percent(stats.human_intervention_ratio),
      t("of {n} calls", { n: count(stats.tool_calls) }),
    ),
    figure(
      t("Loops stopped"),
      count(stats.loop_detection_count),
      t("{n} calls refused in all", { n: count(stats.calls_denied) }),
    ),
  );
}

function charts(points) {
  const series = (label, tone, value) => ({ label, tone, value });
  const passed = series(t("Passed"), "info", (point) => point.requests - point.refused);
  const refused = series(t("Refused"), "bad", (point) => point.refused);
  const loops = series(t("Loops stopped"), "warn", (point) => point.loop_detection_count);
  const others = series(t("Other rules"), "bad", (point) =>
    Math.max(0, point.calls_denied - point.loop_detection_count),
  );
  const success = series(t("Tool success"), "good", (point) => point.tool_call_success_rate);
  const human = series(t("Needed a person"), "warn", (point) => point.human_intervention_ratio);
  return h(
    "div.charts",
    chart({ title: t("Requests"), points, series: [passed, refused], format: compact }),
    chart({
      title: t("Cost"),
      points,
      series: [series(t("Cost"), "info", (point) => point.cost_usd)],
      format: usd,
    }),
    chart({
      title: t("Tool calls"),
      points,
      series: [success, human],
      format: percent,
      lines: true,
      top: 1,
    }),
    chart({ title: t("Calls refused"), points, series: [others, loops], format: compact }),
  );
}

function state({ paused, mode }) {
  return [
    paused && badge(t("Paused"), "bad"),
    mode === "observe" && badge(t("Observing only"), "warn"),
  ];
}

function spending({ spend, budget, granted }, period) {
  if (budget[period] === null)
    return h("div.full", usd(spend[period]), " ", h("small.muted", t("no cap")));
  const cap = budget[period] + granted[period];
  const label = t("{used} of {cap}", { used: usd(spend[period]), cap: usd(cap) });
  return h("div.full", label, meter(spend[period], cap, label));
}

function controls(agent) {
  return h(
    "div.row.full.controls",
    agent.commands.includes("grant") &&
      command(t("Grant budget…"), () => askForGrant(agent.name), { tone: "small" }),
    agent.commands.includes("pause") && pauseButton(agent),
  );
}
