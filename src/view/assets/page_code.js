/* global byId, element, percentText, countText, heatCell */
/* exported CodeView */
"use strict";

const ROW_HEIGHT = 20;
const LANE_WIDTH = 7;
const ROWS_IN_CHUNK = 100;
const HOTTEST_OFFERED = 6;
const SVG = "http://www.w3.org/2000/svg";

function sourceCell(insn) {
  const cell = element("span", "clip source");
  if (insn.line) {
    cell.append(element("span", "faint", `${insn.line} `), insn.source || "");
    cell.title = cell.textContent;
  }
  return cell;
}

function gapRow(count) {
  return element("div", "gap", `${countText(count, "instruction")} without samples`);
}

function functionStatus(fn) {
  if (fn.code) return fn.code.problem || `${percentText(fn.self)} · ${countText(fn.samples, "sample")}`;
  if (fn.inlined) return "it was inlined, so its instructions are in its callers";
  return fn.samples ? "too light for its code to be in this file" : "it has no samples of its own";
}

function insnDetail(insn) {
  if (!insn.samples) return insn.raw ? "Samples were recorded here, and belong to what ran before." : "";
  const margin = insn.margin ? ` ± ${insn.margin.toFixed(1)}` : "";
  const origin = insn.origin ? `, ${insn.origin}` : "";
  const field = insn.field ? ` · ${insn.field}` : "";
  return `${percentText(insn.percent)}${margin} from ${countText(insn.samples, "sample")}${origin}${field}`;
}

function arrowPath(fromRow, toRow, lane, width) {
  const [from, to] = [fromRow, toRow].map((row) => (row + 0.5) * ROW_HEIGHT);
  const path = document.createElementNS(SVG, "path");
  path.setAttribute("d", `M${width} ${from}H${width - 7.5 - lane * LANE_WIDTH}V${to}H${width}m-4 -3l4 3l-4 3`);
  return path;
}

class CodeView {
  constructor(profile, choose) {
    this.profile = profile;
    this.choose = choose;
    this.watcher = new IntersectionObserver((entries) => {
      for (const entry of entries) if (entry.isIntersecting) this.fill(entry.target);
    }, {root: byId("code-scroll"), rootMargin: "100% 0px"});
  }

  show(fn) {
    this.insns = fn.code ? fn.code.instructions : [];
    this.marked = [];
    byId("code-title").textContent = fn.name;
    byId("code-status").textContent = `${fn.dso} · ${functionStatus(fn)}`;
    byId("code-detail").textContent = "";
    const hot = this.insns.filter((insn) => insn.samples).sort((a, b) => b.percent - a.percent);
    this.hottest = hot.length ? hot[0].percent : 0;
    this.draw();
    byId("code-hottest").replaceChildren(...hot.slice(0, HOTTEST_OFFERED).map((insn) => this.shortcut(insn)));
    if (hot.length) this.reveal(hot[0]);
  }

  shortcut(insn) {
    const button = element("button", "clip", element("b", "", percentText(insn.percent)), ` ${insn.text || insn.at}`);
    button.addEventListener("click", () => this.reveal(insn));
    return button;
  }

  select(insn) {
    for (const marked of this.marked) marked.classList.remove("chosen");
    this.marked = [insn.element, insn.arrow].filter(Boolean);
    for (const marked of this.marked) marked.classList.add("chosen");
    byId("code-detail").textContent = insnDetail(insn);
  }

  reveal(insn) {
    this.fill(this.chunks[Math.floor(insn.row / ROWS_IN_CHUNK)]);
    this.select(insn);
    byId("code-scroll").scrollTop = insn.row * ROW_HEIGHT - byId("code-scroll").clientHeight / 3;
  }

  textCell(insn) {
    const leads = "target" in insn || "callee" in insn;
    const text = element("span", leads ? "link" : "", insn.text);
    if (leads) {
      text.addEventListener("click", (event) => {
        event.stopPropagation();
        if ("target" in insn) this.reveal(this.insns[insn.target]);
        else this.choose(this.profile.functions[insn.callee]);
      });
    }
    return element("span", "clip", text, insn.field ? element("span", "field", `  ${insn.field}`) : "");
  }

  row(insn) {
    const raw = element("span", "number faint", insn.raw && this.profile.corrected ? insn.raw.toFixed(2) : "");
    const row = element("div", insn.line ? "insn starts-line" : "insn", sourceCell(insn),
      heatCell("span", insn.percent, this.hottest), raw, element("span", "number faint", insn.at), element("span", ""),
      this.textCell(insn));
    row.addEventListener("click", () => this.select(insn));
    return row;
  }

  arrows(rows, width) {
    const arrows = document.createElementNS(SVG, "svg");
    arrows.setAttribute("width", width);
    arrows.setAttribute("height", rows * ROW_HEIGHT);
    for (const insn of this.insns.filter((jump) => "lane" in jump)) {
      insn.arrow = arrowPath(insn.row, this.insns[insn.target].row, insn.lane, width);
      arrows.append(insn.arrow);
    }
    return arrows;
  }

  fill(chunk) {
    if (chunk.firstChild) return;
    for (const row of chunk.rows) {
      row.element = row.gap ? gapRow(row.gap) : this.row(row);
      chunk.append(row.element);
    }
  }

  /** Rows go in chunks, which are filled only when they come near the view. */
  draw() {
    const rows = [];
    for (const insn of this.insns) {
      if (insn.skipped) rows.push({gap: insn.skipped});
      insn.row = rows.push(insn) - 1;
    }
    this.watcher.disconnect();
    this.chunks = [];
    for (let first = 0; first < rows.length; first += ROWS_IN_CHUNK) {
      const chunk = element("div", "");
      chunk.rows = rows.slice(first, first + ROWS_IN_CHUNK);
      chunk.style.height = `${chunk.rows.length * ROW_HEIGHT}px`;
      this.watcher.observe(chunk);
      this.chunks.push(chunk);
    }
    const width = (this.insns.reduce((most, insn) => Math.max(most, insn.lane || 0), 0) + 2) * LANE_WIDTH;
    const digits = this.insns.length ? this.insns[this.insns.length - 1].at.length : 0;
    const source = this.insns.some((insn) => insn.source) ? "36%" : "24ch";
    byId("code-panel").style.cssText =
      `--arrows:${width}px;--address:calc(${digits}ch + 12px);--source-width:${source}`;
    byId("code-heading").replaceChildren(element("div", "insn", element("span", "", "Source"),
      element("span", "number", "Blamed"), element("span", "number", this.profile.corrected ? "Raw" : ""),
      element("span", ""), element("span", ""), element("span", "", "Instruction")));
    byId("code").replaceChildren(...this.chunks, this.arrows(rows.length, width));
    byId("code-scroll").scrollTop = 0;
  }
}
