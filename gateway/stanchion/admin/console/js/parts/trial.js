// The box in which to try a text or a call against the live policy.

import { send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { t } from "../lib/translate.js";
import { reasonList } from "./arguments.js";
import { CHANNELS, verdictBadge } from "./labels.js";
import { badge, field, notice, select } from "./widgets.js";

const SOURCES = ["user", "tool_result", "tool_description", "system"];
const CALL = "call";

export function trialBox(agents) {
  const kinds = [...SOURCES.map((channel) => [channel, CHANNELS[channel]]), [CALL, t("Tool call")]];
  const answer = h("div.stack.answer", { role: "status" });
  const text = field(
    t("Text"),
    h("textarea", { name: "text", rows: 5, placeholder: t("My card is 4111 1111 1111 1111") }),
  );
  const call = h(
    "div.stack",
    { hidden: true },
    field(t("Tool"), h("input", { name: "tool", autocapitalize: "off", spellcheck: "false" })),
    field(
      t("Arguments, as JSON"),
      h("textarea.code", { name: "args", rows: 4, spellcheck: "false" }, "{}"),
    ),
    h(
      "label.row",
      h("input", { type: "checkbox", name: "tainted" }),
      t("The session has read untrusted content"),
    ),
  );

  function onchange({ target }) {
    call.hidden = target.value !== CALL;
    text.hidden = !call.hidden;
    fill(answer);
  }

  async function onsubmit(event) {
    event.preventDefault();
    try {
      fill(answer, outcome(await attempt(Object.fromEntries(new FormData(event.target)))));
    } catch (error) {
      fill(answer, notice("bad", error.message));
    }
  }

  return h(
    "form.card.stack.trial",
    { onsubmit },
    h(
      "div",
      h("h2.large", t("Try it")),
      h("p.muted", t("Nothing is sent to a model, run or recorded.")),
    ),
    h(
      "div.row",
      field(
        t("Agent"),
        select(
          { name: "agent" },
          agents.map((name) => [name, name]),
        ),
      ),
      field(t("As"), select({ name: "kind", onchange }, kinds)),
    ),
    text,
    call,
    h("button.button.primary", t("Check")),
    answer,
  );
}

function attempt({ agent, kind, text, tool, args, tainted }) {
  if (kind !== CALL) return send("api/policy/try-text", { agent, channel: kind, text });
  JSON.parse(args);
  // The arguments go as they were typed: parsing them here would round large numbers.
  const others = JSON.stringify({ agent, tool, tainted: Boolean(tainted) });
  return send("api/policy/try-call", `{"arguments":${args},${others.slice(1)}`);
}

function outcome({ verdict, reasons, warnings = [], approvals, text, pii = [], injection }) {
  return [
    h(
      "div.row",
      verdictBadge(verdict),
      verdict === "hold" && approvals > 1 && badge(t("Two approvers"), "warn"),
      [...new Set(pii.map(({ type }) => type))].map((type) => badge(type, "info")),
      injection?.flagged &&
        badge(t("Injection, score {score}", { score: injection.score.toFixed(2) }), "bad"),
    ),
    reasonList([...reasons, ...warnings]),
    text &&
      verdict !== "deny" &&
      h("div", h("small.muted", t("The model would see")), h("pre.passage", text)),
  ];
}
