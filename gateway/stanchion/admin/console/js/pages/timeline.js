// One session, step by step.

import { send, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, dateAndTime, duration, usd } from "../lib/format.js";
import { link } from "../lib/route.js";
import { t } from "../lib/translate.js";
import { agentPath, askForGrant } from "../parts/agent.js";
import { dialog } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { askForMark } from "../parts/mark.js";
import { stepView } from "../parts/step.js";
import { command, facts, live, notice, toast } from "../parts/widgets.js";

export function timelinePage({ route, signal }) {
  const { agent, offset } = route.query;
  const path = withQuery(`api/sessions/${encodeURIComponent(route.id)}`, { agent, offset });
  return h(
    "div.page.narrow.stack",
    h("a.back", { href: link("sessions") }, icon("back"), t("Sessions")),
    live(path, { signal, seconds: 3 }, timeline),
  );
}

function timeline(session) {
  const { agent, steps, next, commands } = session;
  const mark =
    commands.includes("mark") && ((record, excerpt) => askForMark(session, record, excerpt));
  const parent = steps.find((step) => step.parent_session)?.parent_session;
  return [
    h(
      "header.page-header",
      h("h1", session.session),
      commands.includes("reset") &&
        h(
          "div.row",
          command(t("Grant budget…"), () => askForGrant(agent, session.session)),
          command(t("Reset…"), () => askToReset(session)),
        ),
    ),
    h(
      "section.card",
      facts([
        [t("Agent"), agent],
        [t("Started"), dateAndTime(session.first)],
        [t("Length"), duration(session.last - session.first)],
        [t("Requests"), count(session.requests)],
        [t("Tool calls"), count(session.tool_calls)],
        [t("Cost"), usd(session.cost_usd)],
        [t("Forked from"), parent && h("a", { href: link("sessions", parent, { agent }) }, parent)],
      ]),
    ),
    session.redacted && notice("plain", t("Your role does not see what was said.")),
    h(
      "ol.timeline",
      steps.map((step) => stepView(step, mark)),
    ),
    next &&
      h(
        "a.button",
        { href: link("sessions", session.session, { agent, offset: next }) },
        t("Later steps"),
      ),
  ];
}

function askToReset({ agent, session }) {
  dialog({
    title: t("Reset this session"),
    content: h(
      "p",
      t("Its budget, clock and suspensions start afresh. What it has read stays untrusted."),
    ),
    confirm: t("Reset"),
    async submit() {
      await send(`${agentPath(agent)}/reset-session`, { session });
      toast(t("The session has been reset"));
    },
  });
}
