/* global byId, element, percentText */
/* exported FlameGraph */
"use strict";

const FRAME_HEIGHT = 18;
const NARROWEST_FRAME = 1.5;
const NARROWEST_LABEL = 28;
const TRUNK_SHARE = 0.95;
const TRUNK_ROWS_SHOWN = 2;

/** The profile lists three items a node, each node before its descendants: depth, function or name, period. */
function flameTree(profile) {
  const root = {name: "all", depth: 0, start: 0, period: 0, filled: 0, children: []};
  const path = [root];
  for (let i = 0; i < profile.flame.length; i += 3) {
    const [depth, label, period] = profile.flame.slice(i, i + 3);
    const parent = path[depth];
    const fn = typeof label === "number" ? profile.functions[label] : null;
    const start = parent.start + parent.filled;
    const node = {name: fn ? fn.name : label, fn, parent, depth: depth + 1, start, period, filled: 0, children: []};
    path[node.depth] = node;
    parent.children.push(node);
    parent.filled += period;
  }
  root.period = root.filled;
  return root;
}

/** Visits the nodes below one for as long as `visit` returns true. Stacks can be too deep for recursion. */
function walkFlame(top, visit) {
  for (const pending = [top]; pending.length;) {
    const node = pending.pop();
    if (visit(node)) for (const child of node.children) pending.push(child);
  }
}

function frameHue(fn) {
  let hash = 0;
  for (const letter of fn.name) hash = (hash * 31 + letter.codePointAt(0)) % 9973;
  return (fn.kernel ? 185 : 10) + hash % 36;
}

class FlameGraph {
  constructor(profile, choose) {
    this.period = profile.period;
    this.root = flameTree(profile);
    this.zoomed = this.root;
    this.matches = null;
    const nodeOf = (event) => event.target.flameNode;
    byId("flame").addEventListener("click", (event) => {
      if (!nodeOf(event)) return;
      this.zoom(nodeOf(event));
      if (nodeOf(event).fn) choose(nodeOf(event).fn);
    });
    byId("flame").addEventListener("mouseover", (event) => this.describe(nodeOf(event)));
    byId("flame").addEventListener("mouseleave", () => this.describe(null));
    byId("flame-reset").addEventListener("click", () => this.zoom(this.root));
    window.addEventListener("resize", () => this.draw());
    this.search(null);
    this.scrollPastTrunk();
  }

  /** The frames that nearly all stacks share say little, so the view starts just above the first fork. */
  scrollPastTrunk() {
    const isTrunk = (child) => child.period >= TRUNK_SHARE * this.zoomed.period;
    let node = this.zoomed;
    while (node.children.some(isTrunk)) node = node.children.find(isTrunk);
    byId("flame-scroll").scrollTop = (node.depth - TRUNK_ROWS_SHOWN) * FRAME_HEIGHT;
  }

  zoom(node) {
    this.zoomed = node;
    byId("flame-reset").hidden = node === this.root;
    this.draw();
    if (node === this.root) this.scrollPastTrunk();
  }

  search(matches) {
    this.matches = matches;
    this.matched = 0;
    walkFlame(this.root, (node) => {
      if (!this.isMatch(node)) return matches !== null;
      this.matched += node.period;
      return false;
    });
    this.describe(null);
    this.draw();
  }

  isMatch(node) {
    return this.matches !== null && node !== this.root && this.matches(node.name);
  }

  describe(node) {
    const share = (period) => percentText(100 * period / this.period);
    const idle = this.matches ? `${share(this.matched)} matched` : "callers above callees; click a frame to zoom";
    byId("flame-status").textContent = node ? `${share(node.period)} ${node.name} ${node.fn ? node.fn.dso : ""}` : idle;
  }

  frame(node, left, width, labelled) {
    const frame = element("div", "frame", labelled ? node.name : "");
    frame.flameNode = node;
    frame.classList.toggle("plain", !node.fn);
    frame.classList.toggle("above", node.depth < this.zoomed.depth);
    frame.classList.toggle("inlined", Boolean(node.fn && node.fn.inlined));
    frame.classList.toggle("match", this.isMatch(node));
    frame.style.cssText = `left:${100 * left}%;width:${100 * width}%;top:${node.depth * FRAME_HEIGHT}px`;
    if (node.fn) frame.style.setProperty("--hue", frameHue(node.fn));
    return frame;
  }

  draw() {
    const graph = byId("flame");
    const pixels = graph.clientWidth;
    const {start, period} = this.zoomed;
    const frames = document.createDocumentFragment();
    let deepest = 0;
    for (let node = this.zoomed.parent; node; node = node.parent) frames.append(this.frame(node, 0, 1, true));
    walkFlame(this.zoomed, (node) => {
      const width = node.period / period;
      if (!(width * pixels >= NARROWEST_FRAME)) return false;
      frames.append(this.frame(node, (node.start - start) / period, width, width * pixels >= NARROWEST_LABEL));
      deepest = Math.max(deepest, node.depth);
      return true;
    });
    graph.classList.toggle("searching", this.matches !== null);
    graph.style.height = `${(deepest + 1) * FRAME_HEIGHT}px`;
    graph.replaceChildren(frames);
  }
}
