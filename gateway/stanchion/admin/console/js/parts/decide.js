// The controls that decide a hold.

import { get, send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { shortcuts } from "../lib/keys.js";
import { go, link } from "../lib/route.js";
import { t } from "../lib/translate.js";
import { argumentList, reasonList } from "./arguments.js";
import { dialog } from "./dialog.js";
import { riskBadge } from "./labels.js";
import { command, field, select, toast } from "./widgets.js";

const ALLOWANCES = [300, 900, 3600, 14400];

export const holdPath = (id) => `api/holds/${encodeURIComponent(id)}`;

/** The bar stays in place while the hold is redrawn, so that a half-written note survives. */
export function decisionBar(signal) {
  const note = h("textarea", { rows: 1, maxlength: 4000, "aria-label": t("Note") });
  const buttons = h("div.row");
  const element = h("footer.decision", { hidden: true }, note, buttons);
  // A letter only moves the focus: a stray key press must not decide anything.
  const focus = (key) => () =>
    buttons.querySelector(`[data-key=${key}]`)?.focus({ focusVisible: true });
  shortcuts(signal, { a: focus("approve"), d: focus("deny"), n: () => note.focus() });

  function update(hold) {
    const controls = controlsFor(hold, note);
    element.hidden = hold.commands.length === 0;
    note.hidden = hold.commands.includes("undo");
    note.placeholder =
      hold.kind === "escalation"
        ? t("Your reply, or a note on closing")
        : t("Add a note (optional)");
    fill(
      buttons,
      Object.keys(controls)
        .filter((name) => hold.commands.includes(name))
        .map((name) => controls[name]),
    );
  }

  return { element, update };
}

function controlsFor(hold, note) {
  async function post(name, body, done) {
    await send(`${holdPath(hold.id)}/${name}`, body);
    if (name !== "claim") note.value = "";
    toast(done);
  }
  const noted = (name, done, more) => () => post(name, { note: note.value, ...more }, done);

  function reply() {
    if (!note.value.trim()) return note.focus();
    return post("reply", { text: note.value }, t("Reply sent"));
  }

  const approval = hold.kind === "definition" ? t("Accept") : t("Approve");
  return {
    allow: command(
      t("Allow for this session…"),
      () =>
        askToAllow(hold, (seconds) => noted("approve", t("Approved"), { allow_for: seconds })()),
      { tone: "quiet" },
    ),
    deny: command(t("Deny"), noted("deny", t("Denied")), {
      iconName: "cross",
      tone: "danger",
      key: "deny",
    }),
    approve: command(approval, noted("approve", t("Approved")), {
      iconName: "check",
      tone: "primary",
      key: "approve",
    }),
    resolve: [
      command(t("It did not happen"), noted("resolve", t("Resolved"), { outcome: "not_done" }), {
        iconName: "cross",
      }),
      command(t("It happened"), noted("resolve", t("Resolved"), { outcome: "done" }), {
        iconName: "check",
      }),
    ],
    claim: command(t("Claim"), () => post("claim", {}, t("Claimed")), { iconName: "person" }),
    close: command(t("Close"), noted("close", t("Closed")), { tone: "danger" }),
    reply: command(t("Send reply"), reply, { iconName: "message", tone: "primary" }),
    undo: command(t("Undo…"), () => askToUndo(hold), { iconName: "undo" }),
  };
}

function askToAllow(hold, allow) {
  const choices = ALLOWANCES.map((seconds) => [seconds, duration(seconds)]);
  dialog({
    title: t("Allow {tool} for this session", hold),
    content: [
      h(
        "p",
        t(
          "This call is approved, and for a while the session may call this tool again without asking, with any arguments that no other rule stops.",
        ),
      ),
      field(t("For how long"), select({ name: "seconds" }, choices, 900)),
    ],
    confirm: t("Approve and allow"),
    submit: ({ seconds }) => allow(Number(seconds)),
  });
}

function askToUndo(hold) {
  dialog({
    title: t("Undo {tool}", hold),
    content: h("p", t("The gateway will run the tool that compensates this write, in your name.")),
    confirm: t("Undo"),
    async submit() {
      const compensation = await send(`${holdPath(hold.id)}/undo`);
      go(link("approvals", compensation.id, { decided: "true" }));
    },
  });
}

/** Shows every call in full first, so that deciding several is not deciding blind. */
export async function decideSeveral(ids, decision) {
  const holds = await Promise.all(ids.map((id) => get(holdPath(id))));
  const label =
    decision === "approve" ? t("Approve {n}", { n: ids.length }) : t("Deny {n}", { n: ids.length });
  const call = (hold) =>
    h(
      "section.card",
      h("h2.row", hold.tool, riskBadge(hold.risk), h("small.muted", hold.agent)),
      h("div.muted.reasons", reasonList(hold.reasons)),
      hold.context.user_request &&
        h("blockquote.passage", { title: t("The user asked") }, hold.context.user_request),
      argumentList(hold.fields, hold.context.evidence),
    );
  dialog({
    title: label,
    content: [field(t("Note"), h("input", { name: "note", maxlength: 4000 })), holds.map(call)],
    confirm: label,
    async submit({ note }) {
      const outcomes = await Promise.allSettled(
        ids.map((id) => send(`${holdPath(id)}/${decision}`, { note })),
      );
      const problems = outcomes.filter(({ status }) => status === "rejected");
      for (const { reason } of problems) toast(reason.message, "bad");
      toast(t("{done} of {n} decided", { done: ids.length - problems.length, n: ids.length }));
    },
  });
}
