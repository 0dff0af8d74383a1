// What stands under the map, and what is added for print.
function addSection(id, title, ...content) {
  const section = element("section", "", element("h2", "", title), content);
  section.id = id;
  byId("overview").append(section);
}

function rowOf({ subjects, label, lines }) {
  const names = firstOf(subjects, 4, (some) => element("b", "", some.join(", ")));
  return [label && element("span", "label", label), names, lines.map((line) => paragraph(line))];
}

function teamOf({ name, text, blockers, fixes }) {
  const causes = Object.entries(blockers).map(([workload, cause]) => [link({ q: workload }, workload), `: ${cause}`]);
  const links = joined(fixes.map((index) => link({ fix: index + 1 }, `fix ${index + 1}`)));
  return [element("b", "", name), paragraph(text), firstOf(causes, 5, (some) => list("ul", some)), element("p", "", links)];
}

function buildSections() {
  const fixes = data.fixes.map((fix, index) => {
    const caution = fix.remarks.some(([, style]) => style === "bad") && element("span", "blocked toned", " · with a caution");
    return [link({ fix: index + 1 }, titlesOf(fix)), element("span", "goes toned", fix.gain), caution];
  });
  addSection("fixes", "Fixes, by what they free", list("ol", fixes) || paragraph("No fix that was tried frees a node."));
  addSection("teams", "By team", list("ul", data.teams.map(teamOf)), paragraph(data.aboutTeams, "quiet"));
  const unready = data.nodes.filter((node) => node.notReady).map((node) => [
    element("b", "", link({ node: node.name }, node.name)),
    verdictOf(node.notReady, "unready"),
  ]);
  const lists = Object.entries(data.lists).map(([title, rows]) => [title, rows.map(rowOf)]);
  for (const [title, rows] of [["Nodes that are not ready", unready], ...lists]) {
    const id = title.toLowerCase().replaceAll(" ", "-");
    if (rows.length) addSection(id, title, firstOf(rows, 20, (some) => list("ul", some)));
  }
}

// Paper can't be clicked, so it gets every node and fix in full. That is built only when it is needed.
function buildPrinted() {
  if (byId("printed").firstChild) return;
  const fixes = data.fixes.map((fix) => element("article", "", fixPanel(fix)));
  const nodes = map.groups.flatMap((group) => group.nodes).map((node) => element("article", "", nodePanel(node)));
  byId("printed").append(element("div", "", fixes, nodes));
  for (const details of document.querySelectorAll("main details, #alerts details")) details.open = true;
}
