// In these, `data` is an experiment's, and `sample` one of its samples or a class's typical one.

// The picture under a layer of cells, or over it. colour(cell) gives [red, green, blue, opacity].
function overlay(data, sample, colour) {
  const [rows, columns] = data.shape, [down, across] = data.panes;
  const layer = element("canvas", { width: columns, height: rows }), cells = new ImageData(columns, rows);
  for (let cell = 0; colour && cell < rows * columns; cell++) cells.data.set(colour(cell), 4 * cell);
  layer.getContext("2d").putImageData(cells, 0, 0);
  const picture = element("img", { src: sample.picture, alt: "", class: sample.size[0] < 100 ? "coarse" : "" });
  const borders = element("span", { class: "panes", style: `background-size:${100 / across}% ${100 / down}%` });
  const parts = data.pictures_on_top ? [layer, picture] : [picture, layer, ...(down * across > 1 ? [borders] : [])];
  return element("span", { class: "overlay", style: `aspect-ratio:${sample.size.join("/")}` }, ...parts);
}

// Each row is [name, length from -1 to 1, text].
function bars(rows, colour, signed) {
  const zero = signed ? 50 : 0, reach = 100 - zero;
  return element("div", { class: "bars" }, ...rows.flatMap(([name, length, text = ""]) => {
    const style = `margin-left:${zero + reach * Math.min(0, length)}%;width:${reach * Math.abs(length)}%;background:${colour}`;
    const track = element("span", { class: signed ? "signed" : "" }, element("i", { style }));
    return [element("span", { title: name }, name), track, element("span", {}, text)];
  }));
}

// The largest 15 columns, in the file's order.
function columnBars(data, sample, lengths, colour, signed) {
  const largest = [...lengths.keys()].sort((a, b) => Math.abs(lengths[b]) - Math.abs(lengths[a])).slice(0, 15);
  const rows = largest.sort((a, b) => a - b).map((at) => [data.columns[at], lengths[at], sample.cells[at]]);
  return bars(rows, colour, signed);
}

// A text's pieces are what lies before a feature, and the feature, in turn.
function highlighted(data, sample, values) {
  const mark = (piece, at) => element("span", { style: `color:black;background:rgb(${data.shades[values[at >> 1]]})` }, piece);
  return element("p", { dir: "auto", class: "text" }, ...sample.pieces.map((piece, at) => (at % 2 ? mark(piece, at) : piece)));
}

function drawMap(data, sample, packed, colour, signed = true) {
  const values = bytes(packed);
  if (data.shades) return highlighted(data, sample, values);
  if (data.shape) return overlay(data, sample, (cell) => [...data.palette[values[cell]], data.pictures_on_top ? 255 : 185]);
  return columnBars(data, sample, Array.from(values, (value) => (signed ? value / 127.5 - 1 : value / 255)), colour, signed);
}

const marking = (isMarked) => (cell) => [213, 94, 0, isMarked(cell) ? 230 : 0];
