// The words and colours for the gateway's states.

import { t } from "../lib/translate.js";
import { badge } from "./widgets.js";

const labelled = (known) => (name) => badge(...(Object.hasOwn(known, name) ? known[name] : [name]));

export const statusBadge = labelled({
  pending: [t("Waiting"), "warn"],
  approved: [t("Approved, not collected"), "info"],
  released: [t("Released"), "good"],
  running: [t("Running"), "info"],
  done: [t("Done"), "good"],
  ok: [t("Succeeded"), "good"],
  failed: [t("Failed"), "bad"],
  unknown: [t("Outcome unknown"), "bad"],
  denied: [t("Denied"), "bad"],
  refused: [t("Refused"), "bad"],
  expired: [t("Expired")],
});

export const verdictBadge = labelled({
  allow: [t("Allowed"), "good"],
  hold: [t("Held"), "warn"],
  deny: [t("Refused"), "bad"],
});

export const riskBadge = labelled({
  read: [t("Read")],
  write: [t("Write"), "info"],
  critical: [t("Critical"), "bad"],
});

export const originBadge = labelled({
  operator: [t("From the system prompt"), "good"],
  user: [t("From the user"), "good"],
  trusted_tool: [t("From a trusted tool"), "good"],
  allowlist: [t("On the allowlist"), "good"],
  untrusted_tool: [t("From untrusted content"), "bad"],
  none: [t("No known source")],
});

export const ROLES = { viewer: t("Viewer"), approver: t("Approver"), admin: t("Admin") };

export const CHANNELS = {
  user: t("User"),
  system: t("System prompt"),
  tool_result: t("Tool result"),
  tool_description: t("Tool description"),
  tool_call: t("Tool call"),
  reply: t("Reply"),
};
