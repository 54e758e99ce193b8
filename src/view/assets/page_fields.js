/* global byId, element, percentText, countText, heatCell */
/* exported showFields */
"use strict";

const LAYOUT_HEADINGS = ["Share", "Reads", "Writes", "Offset", "Size"];

function memberCell(row) {
  if (row.hole) return element("td", "faint", `${"\u00a0\u00a0".repeat(row.depth)}(hole)`);
  const cell = element("td", "clip", "  ".repeat(row.depth), element("span", row.percent ? "field" : "", row.name),
    element("span", "faint", ` ${row.type}`));
  cell.title = cell.textContent.trim();
  return cell;
}

function layoutRow(row, hottest) {
  if ("cacheLine" in row) {
    const cell = element("td", "", `cache line ${row.cacheLine}`);
    cell.colSpan = LAYOUT_HEADINGS.length + 2;
    return element("tr", "boundary", cell);
  }
  const faint = (text) => element("td", "number faint", text);
  const share = (percent) => faint(percent ? percentText(percent) : "");
  const sources = element("td", "clip source", (row.sources || []).join(", "));
  sources.title = sources.textContent;
  return element("tr", "", heatCell("td", row.percent, hottest), share(row.reads), share(row.writes),
    faint(String(row.offset)), faint(row.size), memberCell(row), sources);
}

function typeCard(type) {
  const hottest = type.layout.reduce((most, row) => Math.max(most, row.percent || 0), 0);
  const headings = element("tr", "", ...LAYOUT_HEADINGS.map((text) => element("th", "number", text)),
    element("th", "member", "Field"), element("th", "", "Touched at"));
  const figures = element("small", "", ` ${percentText(type.percent)} · ${countText(type.size, "byte")}`);
  const rows = element("tbody", "", ...type.layout.map((row) => layoutRow(row, hottest)));
  const table = element("table", "", element("thead", "", headings), rows);
  return element("article", "", element("h3", "", type.name, figures), element("div", "layout", table));
}

function showFields(profile) {
  byId("fields-panel").hidden = !profile.types.length && !profile.advice.length;
  byId("advice").append(...profile.advice.map((text) => element("p", "advice", text)));
  byId("fields").append(...profile.types.map(typeCard));
}
