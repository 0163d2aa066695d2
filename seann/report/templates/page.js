for (const section of document.querySelectorAll("section[data-prefix]")) {
  const byId = (id) => document.getElementById(section.dataset.prefix + id);
  const data = JSON.parse(byId("data").textContent);
  section.classList.toggle("wide", data.wide);
  audit(data, byId, section);
  gallery(data, byId);
}

for (const link of document.querySelectorAll("a[data-as-shown]")) link.href = link.closest(".chart").querySelector("img").src;

for (const details of document.querySelectorAll("details[id]")) {
  details.open = memory[details.id] ?? false;
  details.ontoggle = () => remember(details.id, details.open);
}

// A link to a name's meaning opens its part of a study. Following it makes a new entry in the history.
addEventListener("click", ({ target }) => {
  const meaning = target.matches("a.term") && document.getElementById(target.hash.slice(1));
  if (meaning && meaning.closest("details")) meaning.closest("details").open = true;
});
addEventListener("hashchange", () => remember("finished", finished));
addEventListener("beforeprint", () => document.querySelectorAll("details[id$=terms], details[id$=audit]").forEach((own) => (own.open = true)));
