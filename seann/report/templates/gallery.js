const PAGE = 12;

function card(data, sample, metric) {
  const tiles = data.methods.map((name, method) => {
    const map = drawMap(data, sample, sample.maps[method], data.colours[method]);
    return tile(map, ...breakable(name), element("br", {}), number(sample.scores[method][metric]));
  });
  if (data.shape && !data.pictures_on_top) tiles.unshift(tile(overlay(data, sample), "input"));
  const open = element("button", { type: "button", title: "Open this sample" }, ...breakable(sample.id)), maps = element("div", { class: "tiles" }, ...tiles);
  open.onclick = () => openSample(data, sample);
  if (!data.shades) maps.onclick = open.onclick; // a text stays free to be selected
  return element("article", {}, open, " ", element("span", { class: data.has_classes && sample.wrong ? "wrong" : "" }, prediction(data, sample)), maps);
}

// One experiment's gallery. byId finds its elements.
function gallery(data, byId) {
  const { samples, counts } = data.gallery, form = byId("controls"), list = byId("samples");
  const { kind, outcome, key, method, order, count } = form.elements, selects = [kind, outcome, key, method, order];
  const classes = data.has_classes ? [...new Set(counts.map(([name]) => name))].sort() : [];
  const extra = data.has_classes ? ["confidence"] : data.has_labels ? ["error"] : [];
  const isExtra = () => key.selectedIndex === data.metrics.length;
  const fits = (name, wrong, wanted = outcome.selectedIndex) =>
    (!kind.selectedIndex || name === classes[kind.selectedIndex - 1]) && (!wanted || wrong === (wanted === 1));
  const inTheRun = (wanted) => counts.reduce((sum, [name, wrong, own]) => sum + own * fits(name, wrong, wanted), 0);

  function sortKey(sample) {
    const value = isExtra() ? sample.extra : sample.scores[method.selectedIndex][key.selectedIndex];
    const highFirst = isExtra() || data.directions[key.selectedIndex] === "lower";
    const first = value === null ? -Number.MAX_VALUE : highFirst ? -value : value; // an undefined score is the worst
    return order.selectedIndex ? -first : first;
  }

  function updateControls() {
    offer(outcome, ["all", "wrong", "right"].map((name, at) => `${name} (${inTheRun(at)})`));
    const ends = isExtra() ? ["highest", "lowest"] : data.directions[key.selectedIndex] ? ["worst", "best"] : ["lowest", "highest"];
    offer(order, ends.map((end) => `${end} first`));
    method.disabled = isExtra();
  }

  // Adds cards until there are `wanted`.
  function show(wanted) {
    const fitting = samples.filter((sample) => fits(sample.targets, sample.wrong)).sort((a, b) => sortKey(a) - sortKey(b));
    list.append(...fitting.slice(list.children.length, wanted).map((sample) => card(data, sample, isExtra() ? 0 : key.selectedIndex)));
    const elsewhere = inTheRun() > fitting.length ? ` on this page; the run has ${inTheRun()}` : "";
    count.value = `${list.children.length} of ${fitting.length} samples${elsewhere}`;
    byId("more").hidden = wanted >= fitting.length;
    remember(form.id, { chosen: selects.map((select) => select.selectedIndex), wanted });
  }

  form.onchange = () => {
    updateControls();
    list.replaceChildren();
    show(PAGE);
    if (byId("browser").getBoundingClientRect().top < 0) byId("browser").scrollIntoView();
  };
  byId("more").onclick = () => {
    const before = list.children.length;
    show(before + PAGE);
    list.children[before].querySelector("button").focus();
  };

  offer(kind, ["all", ...classes]);
  offer(key, [...data.metrics, ...extra]);
  offer(method, data.methods);
  updateControls();
  kind.parentNode.hidden = !data.has_classes;
  outcome.parentNode.hidden = !(data.has_classes && data.has_labels);
  const { chosen = [], wanted = PAGE } = memory[form.id] ?? {};
  chosen.forEach((index, at) => (selects[at].selectedIndex = index));
  updateControls();
  show(wanted);
}
