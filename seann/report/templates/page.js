"use strict";
const bytes = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
const PAGE = 12;

// Names reach the page only as text nodes, never as markup.
function element(tag, attributes, ...children) {
  const drawn = ["svg", "rect", "text", "polyline", "line"].includes(tag);
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// One experiment's gallery. byId finds its controls.
function gallery(data, byId) {
  const tile = (content, caption, wide = data.wide) =>
    element("figure", { class: wide ? "wide" : "" }, content, element("figcaption", {}, caption));

  // The sample's picture under a layer of cells, or over it; colour(cell) gives [red, green, blue, opacity].
  function overlay(sample, colour, canvas = element("canvas", {})) {
    const picture = new Image();
    picture.onload = () => {
      const [rows, columns] = data.shape;
      const layer = element("canvas", { width: columns, height: rows });
      const cells = new ImageData(columns, rows);
      for (let cell = 0; cell < rows * columns; cell++) cells.data.set(colour(cell), 4 * cell);
      layer.getContext("2d").putImageData(cells, 0, 0);
      const zoom = Math.ceil(240 / Math.max(picture.width, picture.height)); // so that the lines between panes stay thin
      Object.assign(canvas, { width: zoom * picture.width, height: zoom * picture.height });
      const pen = canvas.getContext("2d");
      pen.imageSmoothingEnabled = false;
      for (const part of data.pictures_on_top ? [layer, picture] : [picture, layer]) pen.drawImage(part, 0, 0, canvas.width, canvas.height);
      const [down, across] = data.panes;
      pen.fillStyle = "white";
      for (let pane = 1; pane < down; pane++) pen.fillRect(0, Math.round((pane * canvas.height) / down), canvas.width, 1);
      for (let pane = 1; pane < across; pane++) pen.fillRect(Math.round((pane * canvas.width) / across), 0, 1, canvas.height);
    };
    picture.src = data.pictures[sample];
    return canvas;
  }

  // A bar from -1 to 1 for each column, or for the largest 15.
  function bars(values, colour) {
    const shown = [...values.keys()].sort((a, b) => Math.abs(values[b]) - Math.abs(values[a])).slice(0, 15).sort((a, b) => a - b);
    const marks = shown.flatMap((column, row) => [
      element("text", { x: 108, y: 13 * row + 10, "text-anchor": "end" }, data.columns[column].slice(0, 19)),
      element("rect", { x: 180 + 66 * Math.min(0, values[column]), y: 13 * row + 2, width: 66 * Math.abs(values[column]), height: 9, fill: colour }),
    ]);
    const axis = element("line", { x1: 180, x2: 180, y2: 13 * shown.length, stroke: "#888" });
    return element("svg", { width: 250, height: 13 * shown.length }, ...marks, axis);
  }

  // A text's pieces are what lies before a feature, and the feature, in turn.
  function highlighted(sample, values) {
    const mark = (piece, at) => element("span", { style: `color:black;background:rgb(${data.shades[values[at >> 1]]})` }, piece);
    return element("p", { dir: "auto", class: "text" }, ...data.texts[sample].map((piece, at) => (at % 2 ? mark(piece, at) : piece)));
  }

  function drawMap(sample, packed, colour, signed = false) {
    const values = bytes(packed);
    if (data.texts) return highlighted(sample, values);
    if (data.columns) return bars(Array.from(values, (value) => (signed ? value / 127.5 - 1 : value / 255)), colour);
    return overlay(sample, (cell) => [...data.palette[values[cell]], data.pictures_on_top ? 255 : 185]);
  }

  function chart(values) {
    const low = Math.min(...values), high = Math.max(...values);
    const points = values.map((value, at) => [55 + (190 * at) / Math.max(1, values.length - 1), 100 - (92 * (value - low)) / (high - low || 1)]);
    const label = (value, y) => element("text", { x: 50, y, "text-anchor": "end" }, Number(value.toPrecision(4)));
    const line = element("polyline", { points: points.join(" "), fill: "none", stroke: "#0072b2", "stroke-width": 2 });
    return element("svg", { width: 250, height: 108 }, line, label(high, 12), label(low, 103));
  }

  function removal(sample, fit) {
    const places = new Uint16Array(bytes(fit.places[sample]).buffer);
    const slider = element("input", { type: "range", min: 0, max: places.length, value: Math.ceil(places.length / 10), "aria-label": "Features removed" });
    const view = element(data.columns ? "div" : "canvas", {}), caption = element("span", {});
    slider.oninput = () => {
      caption.textContent = `top ${slider.value} removed`;
      if (data.columns) view.textContent = "Left: " + data.columns.filter((_, column) => places[column] >= slider.value).join(", ");
      else overlay(sample, (cell) => [213, 94, 0, places[cell] < slider.value ? 255 : 0], view);
    };
    slider.oninput();
    return tile(element("div", {}, view, slider), caption);
  }

  function walkthrough(sample, fit) {
    const details = element("details", {}, element("summary", {}, `How ${fit.name} got there`));
    const maps = (layers, what) => fit.inputs.map((name, at) => tile(drawMap(sample, layers[at][sample], "#777"), `${name}: ${what}`));
    details.addEventListener("toggle", () => details.append(
      element("div", { class: "tiles" }, ...maps(fit.heatmaps, "heatmap"), ...maps(fit.bits, `bit-vectors, top ${fit.sizes[0]} to ${fit.sizes.at(-1)}`)),
      element("div", { class: "tiles" },
        tile(chart(fit.losses[sample]), `loss over ${fit.epochs} epochs`, true),
        tile(chart(fit.gains[sample]), `gains of greedy's first ${fit.gains[sample].length} picks`, true),
        removal(sample, fit)),
    ), { once: true });
    return details;
  }

  function card(sample, metric) {
    const truth = data.truths[sample] && data.truths[sample] !== data.targets[sample] ? `, truly ${data.truths[sample]}` : "";
    const tiles = data.methods.map((name, method) => {
      const score = data.scores[sample][method][metric];
      const caption = element("span", {}, name, element("br", {}), score === null ? "undefined" : score.toPrecision(3));
      return tile(drawMap(sample, data.maps[method][sample], data.colours[method], true), caption);
    });
    if (data.pictures) tiles.unshift(tile(overlay(sample, () => [0, 0, 0, 0]), "input"));
    return element("article", {}, element("b", {}, data.ids[sample]), ` explained as ${data.targets[sample]}${truth} ${data.questions?.[sample] ?? ""}`,
      element("div", { class: "tiles" }, ...tiles), ...data.fits.map((fit) => walkthrough(sample, fit)));
  }

  const classes = data.classes ? [...new Set(data.targets)].sort() : [];
  for (const [id, names] of [["class", ["all", ...classes]], ["metric", data.metrics], ["method", data.methods]]) {
    byId(id).append(...names.map((name) => element("option", {}, name)));
  }

  function show(keep) {
    const [kind, metric, method, order] = ["class", "metric", "method", "order"].map((id) => byId(id).selectedIndex);
    const sign = (data.directions[metric] === "lower" ? -1 : 1) * (order ? -1 : 1);
    const key = (sample) => { const score = data.scores[sample][method][metric]; return score === null ? Number.MAX_VALUE : sign * score; };
    const samples = [...data.ids.keys()].filter((sample) => !kind || data.targets[sample] === classes[kind - 1]).sort((a, b) => key(a) - key(b));
    if (!keep) byId("samples").replaceChildren();
    const shown = byId("samples").children.length;
    byId("samples").append(...samples.slice(shown, shown + PAGE).map((sample) => card(sample, metric)));
    byId("more").hidden = shown + PAGE >= samples.length;
  }

  byId("controls").onchange = () => show(false);
  byId("more").onclick = () => show(true);
  show(false);
}

for (const source of document.querySelectorAll("script[data-prefix]")) {
  gallery(JSON.parse(source.textContent), (id) => document.getElementById(source.dataset.prefix + id));
}
