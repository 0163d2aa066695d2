// One sample, large: each method's map and curves, and the stages of each SEA ensemble.

function prediction(data, sample) {
  if (!data.has_classes) {
    const truth = sample.truth ? `, truly ${sample.truth}` : "";
    return sample.question || `predicted ${sample.predicted}${truth}`;
  }
  const truth = sample.wrong ? `, but truly ${sample.truth || "none"}` : "";
  const target = sample.targets === sample.predicted ? "" : `; explained as ${sample.targets}`;
  return `predicted ${sample.predicted} (${percent(sample.extra)})${truth}${target}`;
}

function curvesOf(data, sample, method) {
  return data.gallery.curves.map((metric, at) => {
    const { range, lines } = sample.curves[at];
    const line = (own, colour, width) => ({ heights: Array.from(bytes(own), (value) => value / 255), colour, width });
    const drawn = [...lines.map((own) => line(own, "#d8dce1", 1)), line(lines[method], data.colours[method], 2.5)];
    const score = number(sample.scores[method][data.metrics.indexOf(metric)]);
    return tile(chart(drawn, range, "best features first"), `${metric}: ${score}`);
  });
}

function methodInFull(data, sample, method) {
  const plain = [...data.metrics.entries()].filter(([, metric]) => !data.gallery.curves.includes(metric));
  const scores = plain.map(([at, metric]) => `${metric}: ${number(sample.scores[method][at])}`).join(", ");
  const map = tile(drawMap(data, sample, sample.maps[method], data.colours[method]), element("b", {}, data.methods[method]), ` ${scores}`);
  return element("div", { class: "in-full" }, map, element("div", { class: "tiles curves" }, ...curvesOf(data, sample, method)));
}

function removal(data, sample, fit) {
  const places = new Uint16Array(bytes(fit.places).buffer), view = element("div", {}), caption = element("span", {});
  const slider = element("input", { type: "range", min: 0, max: places.length, value: Math.ceil(places.length / 10), "aria-label": "Features removed" });
  slider.oninput = () => {
    const isGone = (mark) => places[mark] < slider.value;
    caption.textContent = `top ${slider.value} removed`;
    view.replaceChildren(data.shape ? overlay(data, sample, marking(isGone)) : `Left: ${data.columns.filter((_, at) => !isGone(at)).join(", ")}`);
  };
  slider.oninput();
  return tile(element("div", {}, slider, view), caption);
}

function walkthrough(data, sample, about, fit) {
  const maps = (layers, what) => about.inputs.map((name, at) => tile(drawMap(data, sample, layers[at], "#777", false), `${name}: ${what}`));
  const plot = (values, across) => {
    const low = Math.min(...values), high = Math.max(...values);
    return chart([{ heights: values.map((value) => (value - low) / (high - low || 1)), colour: "#0072b2" }], [low, high], across);
  };
  return element("details", {}, element("summary", {}, `How ${about.name} got there`),
    element("div", { class: "tiles" },
      ...maps(fit.heatmaps, "heatmap"),
      ...maps(fit.bits, `bit-vectors, top ${about.sizes[0]} to ${about.sizes.at(-1)}`),
      removal(data, sample, fit)),
    element("div", { class: "tiles curves" },
      tile(plot(fit.losses, "epoch"), `loss over ${about.epochs} epochs`),
      tile(plot(fit.gains, "pick"), `gains of greedy's first ${fit.gains.length} picks`)));
}

function openSample(data, sample) {
  const dialog = document.getElementById("sample");
  const close = element("form", { method: "dialog" }, element("button", {}, "Close"));
  dialog.className = data.wide ? "wide" : "";
  dialog.replaceChildren(
    element("header", {}, element("h3", {}, `${sample.id}: ${prediction(data, sample)}`), close),
    element("p", { class: "quiet" }, data.gallery.curves.length ? "A curve is the model's response as the method's best features are removed or restored. The other methods are pale." : ""),
    ...(data.shape && !data.pictures_on_top ? [element("div", { class: "in-full" }, tile(overlay(data, sample), element("b", {}, "input")))] : []),
    ...data.methods.map((_, method) => methodInFull(data, sample, method)),
    ...data.gallery.fits.map((about, at) => walkthrough(data, sample, about, sample.fits[at])));
  dialog.showModal();
  dialog.scrollTop = 0;
}
