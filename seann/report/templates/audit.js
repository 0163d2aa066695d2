const MOST_COLUMNS = 6; // metrics in one table, so that it fits a printed page

function classTile(data, own, method) {
  const summary = own.maps[method], caption = [element("b", {}, ...breakable(own.name)), ` (${own.samples})`];
  if (data.shape) return tile(drawMap(data, own, summary), ...caption);
  return tile(bars(summary.map(([name, value]) => [name, value / summary[0][1], number(value)]), data.colours[method], false), ...caption);
}

function scoresByGroup(data, method, start) {
  const row = (tag, first, rest) => element("tr", {}, element("th", {}, ...breakable(first)), ...rest.map((text) => element(tag, {}, text)));
  const some = (values) => values.slice(start, start + MOST_COLUMNS), hasWrong = data.has_classes && data.has_labels;
  const headings = data.metrics.map((metric, at) => metric + { lower: "\u00a0↓", higher: "\u00a0↑", null: "" }[data.directions[at]]);
  const head = row("th", "Group", ["Samples", ...(hasWrong ? ["Wrong"] : []), ...some(headings)]);
  const rows = data.audit.groups.map((own) => row("td", own.name, [own.samples, ...(hasWrong ? [own.wrong] : []), ...some(own.means[method]).map(number)]));
  return element("div", { class: "scroll" }, element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows)));
}

// One experiment's audit, within its `section` of the page.
function audit(data, byId, section) {
  const { classes, regions } = data.audit, select = byId("audited"), usual = data.methods.indexOf(data.audit.method);
  for (const place of data.shape ? section.querySelectorAll("[data-region]") : []) {
    const [output, packed] = regions[place.dataset.region], typical = classes.find((own) => own.output === output), cells = bytes(packed);
    const marked = overlay(data, typical, marking((cell) => cells[cell] > 0));
    if (place.closest("td")) place.append(marked);
    else place.append(tile(overlay(data, typical), "the class's mean"), tile(marked, "the shared cells"));
  }
  select.onchange = () => {
    const method = select.selectedIndex, isHere = classes[0].maps[method] !== null;
    const lacking = element("p", {}, `This page has room only for those of ${data.audit.method}.`);
    byId("classes").replaceChildren(...(isHere ? classes.map((own) => classTile(data, own, method)) : [lacking]));
    const starts = [...data.metrics.keys()].filter((at) => at % MOST_COLUMNS === 0);
    byId("groups").replaceChildren(...starts.map((start) => scoresByGroup(data, method, start)));
    remember(select.id, method);
  };
  offer(select, data.methods);
  select.selectedIndex = memory[select.id] ?? usual;
  select.onchange();
}
