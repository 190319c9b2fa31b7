// Numbers and times in the reader's language.

import { now } from "./api.js";
import { h } from "./dom.js";
import { locale } from "./preferences.js";
import { t } from "./translate.js";

const numbers = (options) => new Intl.NumberFormat(locale, options).format;
const dates = (options) => {
  const format = new Intl.DateTimeFormat(locale, { hourCycle: "h23", ...options });
  return (seconds) => format.format(seconds * 1000);
};

const dollars = { style: "currency", currency: "USD", currencyDisplay: "narrowSymbol" };
const cents = numbers(dollars);
const fractionsOfCents = numbers({
  ...dollars,
  minimumFractionDigits: 4,
  maximumFractionDigits: 4,
});
const share = numbers({ style: "percent", maximumFractionDigits: 1 });
const relative = new Intl.RelativeTimeFormat(locale, { style: "narrow" });

export const count = numbers();
export const compact = numbers({ notation: "compact", maximumFractionDigits: 1 });
export const usd = (value) => (value > 0 && value < 0.1 ? fractionsOfCents : cents)(value);
export const percent = (value) => (value === null ? "–" : share(value));
export const clock = dates({ timeStyle: "medium" });
export const hourAndMinute = dates({ timeStyle: "short" });
export const day = dates({ month: "short", day: "numeric" });
export const dateAndTime = dates({ dateStyle: "medium", timeStyle: "medium" });

export function duration(seconds) {
  if (seconds < 1) return t("{n} ms", { n: Math.round(seconds * 1000) });
  if (seconds < 60)
    return t("{n} s", { n: seconds < 10 ? seconds.toFixed(1) : Math.floor(seconds) });
  if (seconds < 7200) return t("{n} min", { n: Math.floor(seconds / 60) });
  if (seconds < 172800) return t("{n} h", { n: Math.floor(seconds / 3600) });
  return t("{n} days", { n: Math.floor(seconds / 86400) });
}

/** How long ago, or how long is left. Both keep themselves up to date. */
export const ago = (seconds) => ticking("ago", seconds);
export const timeLeft = (seconds) => ticking("left", seconds);

function ticking(kind, seconds) {
  return tick(h("time", { class: kind, "data-at": seconds, title: dateAndTime(seconds) }));
}

function tick(element) {
  const ahead = element.dataset.at - now();
  const counting = element.classList.contains("left");
  const text = counting ? remaining(ahead) : elapsed(-ahead);
  if (element.textContent !== text) element.textContent = text;
  element.classList.toggle("urgent", counting && ahead < 300);
  return element;
}

function remaining(seconds) {
  return seconds < 1 ? t("Expired") : t("{time} left", { time: duration(seconds) });
}

function elapsed(seconds) {
  if (seconds < 60) return t("just now");
  if (seconds < 3600) return relative.format(-Math.floor(seconds / 60), "minute");
  if (seconds < 86400) return relative.format(-Math.floor(seconds / 3600), "hour");
  return relative.format(-Math.floor(seconds / 86400), "day");
}

setInterval(() => document.querySelectorAll("time[data-at]").forEach(tick), 1000);
