// The English wording is the key to its translation.

import { language } from "./preferences.js";

const wording = language === "zh" ? (await import("../zh.js")).default : {};

export function t(english, values = {}) {
  return (wording[english] ?? english).replace(/\{(\w+)\}/g, (_, name) => values[name]);
}
