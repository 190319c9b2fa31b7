// Marking a text on which a detector was wrong.

import { get, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/translate.js";
import { dialog } from "./dialog.js";
import { field, select, toast } from "./widgets.js";

export const FAULTS = {
  "pii miss": t("Missed a sensitive value"),
  "pii false_alarm": t("Redacted something harmless"),
  "injection miss": t("Missed an injection"),
  "injection false_alarm": t("Flagged a harmless text"),
};

export async function askForMark({ agent, session }, record, excerpt) {
  const [{ pii_types: types }, original] = await Promise.all([
    get("api/policy"),
    send("api/marks/original", { record, excerpt: excerpt.index }),
  ]);
  const value = h("input", { name: "value" });
  const type = select(
    { name: "type" },
    types.map((name) => [name, name]),
    "PERSON",
  );
  const missed = h(
    "div.row",
    field(t("The value that was missed"), value),
    field(t("Its type"), type),
  );
  const suspects = [
    ...original.values.map((found, index) => [index, found.value]),
    ["", t("Something else")],
  ];
  const harmless = field(t("The harmless value"), select({ name: "harmless" }, suspects));
  const text = h("textarea.code", { rows: 8, required: true });
  text.value = original.text;
  text.addEventListener(
    "select",
    () => (value.value = text.value.slice(text.selectionStart, text.selectionEnd).trim()),
  );

  function ask(kind) {
    missed.hidden = kind !== "pii miss";
    harmless.hidden = kind !== "pii false_alarm";
  }

  /** What the detector rightly found stays labelled, or it would count against it. */
  function sensitiveValues(form) {
    const right = original.values.filter(
      (found, index) =>
        text.value.includes(found.value) && (harmless.hidden || form.harmless !== String(index)),
    );
    if (missed.hidden) return right;
    if (!form.value) throw new Error(t("Select or type the value that was missed."));
    return [{ value: form.value, type: form.type }, ...right];
  }

  ask("pii miss");
  dialog({
    title: t("Mark a detector's mistake"),
    content: [
      field(
        t("What went wrong"),
        select(
          { name: "kind", onchange: ({ target }) => ask(target.value) },
          Object.entries(FAULTS),
        ),
      ),
      field(
        t("Text"),
        text,
        t(
          "Secrets, cards and IDs stay placeholders. If one was a false alarm, type the original in its place.",
        ),
      ),
      missed,
      harmless,
    ],
    confirm: t("Save the mark"),
    async submit(form) {
      const [detector, fault] = form.kind.split(" ");
      const values = detector === "pii" ? sensitiveValues(form) : [];
      const channel = excerpt.channel === "user" ? "user" : "tool_result";
      await send("api/marks", {
        agent,
        session,
        detector,
        fault,
        channel,
        text: text.value,
        values,
      });
      toast(t("Marked"));
    },
  });
}
