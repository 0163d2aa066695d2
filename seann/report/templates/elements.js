const bytes = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
const number = (value) => (value === null ? "undefined" : String(Number(value.toPrecision(3))));
const percent = (share) => `${Math.round(100 * share)}%`;

// Names reach the page only as text nodes, never as markup.
function element(tag, attributes, ...children) {
  const drawn = ["svg", "text", "polyline"].includes(tag);
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// A name that may wrap after an underscore or a slash, and so need not within a word.
const breakable = (name) => name.split(/(?<=[_/])/).flatMap((part) => [part, element("wbr", {})]);

function offer(select, names) {
  const chosen = Math.max(0, select.selectedIndex);
  select.replaceChildren(...names.map((name) => element("option", {}, name)));
  select.selectedIndex = Math.min(chosen, names.length - 1);
}

const tile = (content, ...caption) => element("figure", {}, element("figcaption", {}, ...caption), content);

// Each line has `heights` from 0 to 1, which stand for `low` to `high`. Later lines lie on top.
function chart(lines, [low, high], across) {
  const drawn = lines.map(({ heights, colour, width = 2 }) => {
    const points = Array.from(heights, (height, at) => [46 + (190 * at) / Math.max(1, heights.length - 1), 96 - 88 * height]);
    return element("polyline", { points: points.join(" "), fill: "none", stroke: colour, "stroke-width": width });
  });
  const label = (text, x, y, anchor) => element("text", { x, y, "text-anchor": anchor }, text);
  const labels = [label(number(high), 42, 12, "end"), label(number(low), 42, 99, "end"), label(across, 141, 111, "middle")];
  const axes = element("polyline", { points: "46,8 46,96 236,96", fill: "none", stroke: "#888" });
  return element("svg", { viewBox: "0 0 240 114", role: "img" }, axes, ...drawn, ...labels);
}

// What a reader has chosen is kept in the browser's history, so that Back and a reload bring it again.
const finished = document.documentElement.dataset.finished;
const memory = history.state?.finished === finished ? history.state : { finished };

function remember(key, value) {
  history.replaceState(Object.assign(memory, { [key]: value }), "");
}
