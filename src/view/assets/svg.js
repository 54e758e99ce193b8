// Zoom and search for the SVG flame graph.
"use strict";

const LEFT = 10, WIDTH = 1180, LABEL_INSET = 3, CHARACTER_WIDTH = 7.25, SHORTEST_LABEL = 3;
const byId = (id) => document.getElementById(id);
const whole = {start: 0, weight: Number(byId("frames").dataset.weight), depth: 0};

const frames = Array.from(byId("frames").children, (group) => ({
  group,
  name: group.firstChild.textContent.replace(/ \([^(]*\)$/, ""),
  start: Number(group.dataset.start),
  weight: Number(group.dataset.weight),
  depth: Number(group.dataset.depth),
}));

function label(name, width) {
  const room = Math.floor((width - LABEL_INSET) / CHARACTER_WIDTH);
  if (room < SHORTEST_LABEL) return "";
  return name.length <= room ? name : name.slice(0, room - 1) + "…";
}

function zoom(focus) {
  for (const frame of frames) {
    const start = Math.max(frame.start, focus.start);
    const end = Math.min(frame.start + frame.weight, focus.start + focus.weight);
    frame.group.classList.toggle("hidden", end <= start);
    frame.group.classList.toggle("ancestor", frame.depth < focus.depth);
    if (end <= start) continue;
    const [, box, text] = frame.group.children;
    const x = LEFT + WIDTH * (start - focus.start) / focus.weight, width = WIDTH * (end - start) / focus.weight;
    box.setAttribute("x", x);
    box.setAttribute("width", width);
    text.setAttribute("x", x + LABEL_INSET);
    text.textContent = label(frame.name, width);
  }
  byId("reset").textContent = focus === whole ? "" : "Reset zoom";
}

function search(words) {
  let found = 0, countedTo = 0;
  for (const frame of frames) {
    const matches = words !== "" && frame.name.toLowerCase().includes(words.toLowerCase());
    frame.group.classList.toggle("found", matches);
    // Frames come in order of position, callers first, so a match inside a match is counted once.
    if (matches && frame.start >= countedTo) {
      found += frame.weight;
      countedTo = frame.start + frame.weight;
    }
  }
  byId("search").textContent = words ? `"${words}": ${(100 * found / whole.weight).toFixed(1)}%` : "Search";
}

const ask = () => search(prompt("Highlight the functions whose name holds:") || "");

for (const frame of frames) {
  frame.group.addEventListener("click", () => zoom(frame));
  frame.group.addEventListener("mouseover", () => {
    byId("details").textContent = frame.group.firstChild.textContent;
  });
}
byId("reset").addEventListener("click", () => zoom(whole));
byId("search").addEventListener("click", ask);
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") zoom(whole);
  if (event.key === "/") {
    event.preventDefault();
    ask();
  }
});
search("");
