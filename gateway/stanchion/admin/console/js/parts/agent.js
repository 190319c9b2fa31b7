// The commands that act on an agent.

import { send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/translate.js";
import { dialog } from "./dialog.js";
import { command, field, select, toast } from "./widgets.js";

export const agentPath = (name) => `api/agents/${encodeURIComponent(name)}`;

export function pauseButton({ name, paused }) {
  const look = { iconName: paused ? "play" : "pause", tone: "small", key: `pause ${name}` };
  return command(
    paused ? t("Resume") : t("Pause"),
    () => send(`${agentPath(name)}/${paused ? "resume" : "pause"}`),
    look,
  );
}

export function askForGrant(agent, session) {
  const periods = session
    ? [["session", t("This session")]]
    : [
        ["day", t("Today")],
        ["month", t("This month")],
      ];
  const amount = (label, name, step) =>
    field(label, h("input", { type: "number", name, min: 0, step, placeholder: 0 }));
  dialog({
    title: t("Grant {agent} extra budget", { agent }),
    content: [
      field(t("For"), select({ name: "period" }, periods)),
      h(
        "div.row.amounts",
        amount(t("US dollars"), "usd", "any"),
        amount(t("Tokens"), "tokens", 1),
        amount(t("Steps"), "steps", 1),
      ),
    ],
    confirm: t("Grant"),
    async submit({ period, usd, tokens, steps }) {
      await send(`${agentPath(agent)}/grant`, {
        period,
        session,
        usd: Number(usd),
        tokens: Number(tokens),
        steps: Number(steps),
      });
      toast(t("Budget granted"));
    },
  });
}
