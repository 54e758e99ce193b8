/* global byId, element, countText, FlameGraph, FunctionTable, CodeView, showFields */
"use strict";

function showSummary(profile, commands) {
  const heaviest = commands.slice().sort((a, b) => b.period - a.period)[0];
  const others = commands.length > 1 ? ` and ${commands.length - 1} more` : "";
  if (heaviest) byId("title").textContent = heaviest.name + others;
  document.title = `${byId("title").textContent} – precip`;
  byId("summary").textContent = [
    `${countText(profile.samples, "sample")} of ${profile.event}`,
    profile.seconds ? `${profile.seconds.toPrecision(3)} s` : "",
    profile.corrected ? "" : "raw figures",
    profile.processor,
  ].filter(Boolean).join(" · ");
  const notes = profile.trust.map((note, i) => element("li", i < profile.warnings ? "warning" : "", note));
  byId("trust").append(...notes);
}

function followTheme() {
  const classes = document.documentElement.classList;
  const prefersDark = window.matchMedia("(prefers-color-scheme: dark)");
  classes.toggle("dark", prefersDark.matches);
  prefersDark.addEventListener("change", () => classes.toggle("dark", prefersDark.matches));
  byId("theme").addEventListener("click", () => classes.toggle("dark"));
}

function followSearch(views) {
  const box = byId("search");
  box.addEventListener("input", () => {
    const sought = box.value.toLowerCase();
    for (const view of views) view.search(sought ? (name) => name.toLowerCase().includes(sought) : null);
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === box) return;
    event.preventDefault();
    box.focus();
  });
}

function start() {
  const profile = JSON.parse(byId("profile").textContent);
  followTheme();
  const code = new CodeView(profile, choose);
  const table = new FunctionTable(profile, choose);
  const flame = new FlameGraph(profile, choose);
  function choose(fn) {
    table.mark(fn);
    code.show(fn);
  }
  showSummary(profile, flame.root.children);
  showFields(profile);
  followSearch([flame, table]);
  if (table.sorted.length) choose(table.sorted[0]);
}

start();
