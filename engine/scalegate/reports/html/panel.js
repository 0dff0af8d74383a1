// The panel: one node, or one fix.
function copyable(label, text) {
  if (!text) return null;
  const block = element("pre", "", text);
  const button = element("button", "copy", `Copy ${label}`);
  button.onclick = () => {
    // It stays selected, for a browser that keeps the clipboard from a page that came over plain HTTP.
    getSelection().selectAllChildren(block);
    navigator.clipboard?.writeText(text).then(() => (button.textContent = "Copied"), () => {});
  };
  return [block, button];
}

const titlesOf = (fix) => fix.titles.map((title) => element("span", "title", title));

function aboutFix(fix) {
  return [
    fix.remarks.map(([text, style]) => paragraph(text, style === "bad" ? "blocked toned" : "")),
    copyable("the commands", fix.commands),
    fix.patch && element("details", "", element("summary", "", "As a patch for plan --apply"), copyable("the patch", fix.patch)),
  ];
}

function fixPanel(fix) {
  const nodes = joined(fix.nodes.map((name) => link({ node: name }, name)));
  return [element("h2", "", titlesOf(fix)), paragraph(fix.gain, "goes toned"), element("p", "", nodes), aboutFix(fix)];
}

function blockerOf(blocker) {
  const fix = blocker.fix && `Fix: ${blocker.fix}`;
  const exception = blocker.exception && `Excepted: ${blocker.exception}`;
  return element(
    "div",
    "blocker",
    element("p", "", element("span", "blocked toned", blocker.reason), ` ${blocker.subject}`),
    [blocker.message, ...blocker.causes, fix, exception].map((text) => paragraph(text)),
    paragraph(`Rule ${blocker.rule}, ${blocker.source}`, "quiet"),
  );
}

function verdictOf(decision, tone) {
  const verdict = element("span", `${tone} toned`, `${decision.verdict} ${decision.reason ?? ""}`);
  return element("p", "verdict", verdict, ` ${decision.message}`);
}

function fixesOf(node) {
  if (!node.fixes) return paragraph("Not looked for, in a cluster this large. The command below does, and tries its moves.");
  if (!node.fixes.length) return node.decision.verdict === "keep" && paragraph("No change that was tried frees it.");
  return list("ol", node.fixes.map((fix) => element("div", "fix", element("b", "", titlesOf(fix)), aboutFix(fix))));
}

function utilizationOf(node) {
  const row = (amount, text) => element("div", "share", element("span", "", amount), element("span", "", text));
  const { devices = [], shares = [] } = node.utilization ?? {};
  return [
    devices.map((pool) => row(`${pool.used}/${pool.total}`, pool.name)),
    shares.map(({ share, holder, note }) => row(share === null ? "claim" : percent(share), note ? `${holder} (${note})` : holder)),
  ];
}

function nodePanel(node) {
  const { decision } = node;
  const moves = Object.entries(node.moves).map(([pod, to]) => `${pod} → ${to}`);
  const blockedBy = node.blockedBy.filter((subject) => !/^(Pod|ReplicaSet)\//.test(subject));
  return [
    element("h2", "", node.name, element("span", "quiet", ` ${[node.group, ...node.about].filter(Boolean).join(" · ")}`)),
    node.inPlan && [paragraph(`In this plan: ${node.inPlan}`, `${node.state} toned`), element("h3", "", "Judged alone")],
    verdictOf(decision, node.inPlan ? "stays" : node.state),
    paragraph(decision.source && `Rule ${decision.rule}, ${decision.source}`, "quiet"),
    node.notReady && [verdictOf(node.notReady, "unready"), paragraph(node.notReady.fix && `Fix: ${node.notReady.fix}`)],
    node.notes.map((note) => paragraph(note, "blocked toned")),
    paragraph(decision.details.unchecked.length > 0 && `Not checked: ${decision.details.unchecked.join("; ")}.`, "quiet"),
    part("Every blocker", list("ol", node.blockers.map(blockerOf))),
    part("What would free it", fixesOf(node)),
    part("Other nodes with the same blockers", joined(blockedBy.map((subject) => link({ q: subject }, subject)))),
    part("Its pods move", list("ul", moves)),
    part(`Utilization: ${fullness(node)}`, utilizationOf(node)),
    part(
      `The facts, and every rule that was tried${data.whatIf ? ", without the what-if" : ""}`,
      element("div", "command", copyable("the command", `scalegate explain ${node.word} ${data.arguments}`)),
    ),
  ];
}

function panelFor(view, fix) {
  if (view.node) return nodeNamed.has(view.node) ? nodePanel(nodeNamed.get(view.node)) : element("h2", "", `There is no node ${view.node}.`);
  if (view.fix) return fix ? fixPanel(fix) : element("h2", "", `There is no fix ${view.fix}.`);
  return paragraph("Choose a node or a fix. On the map, the arrow keys move and Enter explains.", "quiet");
}

function showPanel(view, fix) {
  const back = element("a", "back", "← All nodes");
  back.href = linkTo({ node: "", fix: "" });
  byId("detail").replaceChildren(element("div", "", back, panelFor(view, fix)));
  byId("detail").classList.toggle("open", Boolean(view.node || view.fix));
  byId("detail").scrollTop = 0;
}
