/* global byId, element, percentText, countText */
/* exported FunctionTable */
"use strict";

const ROWS_AT_ONCE = 200;

const COLUMNS = [
  {key: "self", heading: "Self", isShare: true, help: "Samples blamed on the function's own instructions"},
  {key: "total", heading: "Total", isShare: true, help: "With everything that it calls"},
  {key: "raw", heading: "Raw", isShare: true, help: "Self as recorded, before correction"},
  {key: "name", heading: "Function"},
  {key: "dso", heading: "Binary"},
];

function functionCell(fn, column) {
  const value = fn[column.key];
  if (!column.isShare) {
    const cell = element("td", column.key === "name" ? "clip" : "clip faint", value);
    if (column.key === "name" && fn.inlined) cell.append(element("span", "faint", " (inlined)"));
    cell.title = value;
    return cell;
  }
  const cell = element("td", column.key === "raw" || !value ? "number faint" : "number bar", percentText(value));
  cell.style.setProperty("--share", `${value || 0}%`);
  return cell;
}

class FunctionTable {
  constructor(profile, choose) {
    this.profile = profile;
    this.choose = choose;
    this.columns = COLUMNS.filter((column) => profile.corrected || column.key !== "raw");
    this.headings = this.columns.map((column) => {
      const heading = element("th", column.isShare ? "number" : "", column.heading);
      heading.title = column.help || "";
      heading.addEventListener("click", () => this.sortBy(column));
      return heading;
    });
    byId("functions").tHead.rows[0].append(...this.headings);
    byId("table-more").addEventListener("click", () => this.draw(this.limit + 5 * ROWS_AT_ONCE));
    this.sorted = profile.functions.slice();
    this.matches = null;
    this.sortBy(COLUMNS[0]);
  }

  sortBy(column) {
    const {key, isShare} = column;
    this.descending = column === this.column ? !this.descending : Boolean(isShare);
    this.column = column;
    const compare = isShare ? (a, b) => (a[key] || 0) - (b[key] || 0) : (a, b) => (a[key] > b[key]) - (a[key] < b[key]);
    this.sorted.sort(this.descending ? (a, b) => compare(b, a) : compare);
    for (const heading of this.headings) heading.removeAttribute("aria-sort");
    this.headings[this.columns.indexOf(column)].setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    this.draw(ROWS_AT_ONCE);
  }

  search(matches) {
    this.matches = matches;
    this.draw(ROWS_AT_ONCE);
  }

  mark(fn) {
    this.chosen = fn;
    for (const row of byId("functions").tBodies[0].rows) row.classList.toggle("chosen", row.fn === fn);
  }

  row(fn) {
    const row = element("tr", "", ...this.columns.map((column) => functionCell(fn, column)));
    row.fn = fn;
    row.tabIndex = 0;
    row.addEventListener("click", () => this.choose(fn));
    row.addEventListener("keydown", (event) => event.key === "Enter" && this.choose(fn));
    return row;
  }

  draw(limit) {
    const shown = this.sorted.filter((fn) => !this.matches || this.matches(fn.name));
    const omitted = this.profile.omittedFunctions;
    this.limit = limit;
    byId("functions").tBodies[0].replaceChildren(...shown.slice(0, limit).map((fn) => this.row(fn)));
    byId("table-more").hidden = shown.length <= limit;
    byId("table-status").textContent =
      countText(shown.length, "function") + (omitted ? `; ${omitted} lighter ones are not in this file` : "");
    this.mark(this.chosen);
  }
}
