/* exported byId, element, percentText, countText, heatCell */
"use strict";

function byId(id) {
  return document.getElementById(id);
}

/** Children are nodes or strings, and a string is always text. */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function percentText(percent) {
  return `${(percent || 0).toFixed(2)}%`;
}

function countText(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** The root keeps small shares visible beside the hottest. */
function heatCell(tag, percent, hottest) {
  if (!percent) return element(tag, "");
  const cell = element(tag, "number heat", percentText(percent));
  cell.style.setProperty("--strength", (0.8 * Math.sqrt(percent / hottest)).toFixed(2));
  return cell;
}
