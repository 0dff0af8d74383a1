"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const MOST_LABELLED_TILES = 120;
// Each has a mark as well as a colour.
const TONES = {
  goes: { mark: "✓", label: "can go" },
  held: { mark: "!", label: "held" },
  busy: { mark: "", label: "in use" },
  undecided: { mark: "?", label: "undecided" },
};
const filter = { words: [], tone: null, fix: null };
let shown = [];
let tabStop = null;
let selected = null;

// Strings become text nodes, so nothing in the data is ever read as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

const percent = (fraction) => `${Math.round(fraction * 1000) / 10}%`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const devicesOf = (node) => node.utilization?.devices ?? [];
const fullness = (node) => (node.utilization ? `${percent(node.utilization.value)} ${node.utilization.resource}` : "");

function toneOf(node) {
  if (node.verdict !== "keep") return node.verdict === "remove" ? "goes" : "undecided";
  return ["NotUnderutilized", "ReceivesPods"].includes(node.reason) ? "busy" : "held";
}

function drawTile(node, dense) {
  const { mark, label } = TONES[node.tone];
  const devices = devicesOf(node).map((pool) => `${pool.used}/${pool.total} ${pool.name}`);
  const usage = devices.length ? devices : [fullness(node)];
  const lines = [node.reason, ...usage].map((line) => element("span", "", line));
  const content = dense ? mark : [element("b", "", `${mark} ${node.name}`), ...lines];
  node.tile.replaceChildren(...[content].flat());
  node.tile.title = [node.name, label, node.reason, ...usage].join(", ");
  node.tile.setAttribute("aria-label", node.tile.title);
  node.dense = dense;
}

function buildMap() {
  const groups = new Map();
  for (const node of data.nodes) {
    node.tone = toneOf(node);
    const holders = node.utilization?.shares.map((share) => share.holder) ?? [];
    const blockers = node.blockers.map((each) => `${each.subject} ${each.reason} ${each.message}`);
    node.text = [node.name, node.group, node.verdict, node.reason, node.about, holders, blockers].join(" ").toLowerCase();
    node.tile = element("button", `tile ${node.tone}`);
    node.tile.tabIndex = -1;
    node.tile.style.setProperty("--fill", percent(Math.min(node.utilization?.value ?? 0, 1)));
    node.tile.onclick = () => select(node);
    if (!groups.has(node.group)) groups.set(node.group, []);
    groups.get(node.group).push(node);
  }
  const inOrder = (a, b) => (a ?? "\uffff").localeCompare(b ?? "\uffff", "en", { numeric: true });
  return [...groups.keys()].sort(inOrder).map((name) => {
    const nodes = groups.get(name).sort((a, b) => inOrder(a.name, b.name));
    const going = nodes.filter((node) => node.tone === "goes").length;
    const tally = element("span", "quiet", ` ${counted(nodes.length, "node")}, ${going} can go`);
    const tiles = element("div", "tiles", nodes.map((node) => node.tile));
    const box = element("div", "", element("h3", "", name ?? "In no group", tally), tiles);
    byId("map").append(box);
    return { box, nodes };
  });
}

function applyFilter() {
  const wanted = (node) =>
    (!filter.tone || node.tone === filter.tone) &&
    (!filter.fix || filter.fix.has(node.name)) &&
    filter.words.every((word) => node.text.includes(word));
  for (const { box, nodes } of groups) {
    for (const node of nodes) node.tile.hidden = !wanted(node);
    box.hidden = nodes.every((node) => node.tile.hidden);
  }
  shown = groups.flatMap(({ nodes }) => nodes.filter((node) => !node.tile.hidden));
  const dense = shown.length > MOST_LABELLED_TILES;
  byId("map").classList.toggle("dense", dense);
  for (const node of shown) if (node.dense !== dense) drawTile(node, dense);
  const count = shown.length < data.nodes.length ? `${shown.length.toLocaleString("en")} of ` : "";
  byId("count").textContent =
    `${count}${counted(data.nodes.length, "node")}, filled by utilization. Arrow keys move, and Enter explains.`;
  moveTabStop(shown.includes(selected) ? selected : shown[0]);
}

// The map is one stop for the Tab key, however many nodes it has.
function moveTabStop(node) {
  if (tabStop) tabStop.tile.tabIndex = -1;
  tabStop = node;
  if (node) node.tile.tabIndex = 0;
}

function inNextRow(at, step) {
  const from = shown[at].tile.getBoundingClientRect();
  let row = null;
  let nearest = at;
  let distance = Infinity;
  for (let index = at + step; shown[index]; index += step) {
    const box = shown[index].tile.getBoundingClientRect();
    if (box.top === from.top) continue;
    if ((row ??= box.top) !== box.top) break;
    if (Math.abs(box.left - from.left) < distance) [nearest, distance] = [index, Math.abs(box.left - from.left)];
  }
  return nearest;
}

function onMapKey(event) {
  const at = shown.findIndex((node) => node.tile === event.target);
  const moves = {
    ArrowRight: () => at + 1,
    ArrowLeft: () => at - 1,
    ArrowDown: () => inNextRow(at, 1),
    ArrowUp: () => inNextRow(at, -1),
    Home: () => 0,
    End: () => shown.length - 1,
  };
  const target = at >= 0 && event.key in moves && shown[moves[event.key]()];
  if (!target) return;
  event.preventDefault();
  moveTabStop(target);
  target.tile.focus();
}

function part(title, ...content) {
  return content.flat().some(Boolean) ? [element("h3", "", title), ...content.flat()] : [];
}

const list = (tag, items) => items.length && element(tag, "", items.map((item) => element("li", "", item)));
const paragraph = (text, className = "") => text && element("p", className, text);

function explanationOf(node) {
  const blockers = node.blockers.map((each) => [
    element("span", "held toned", each.reason),
    ` ${each.subject}`,
    ...[each.message, ...each.causes, each.fix && `Fix: ${each.fix}`].map((text) => paragraph(text)),
    paragraph(`Rule ${each.rule}, ${each.source}`, "quiet"),
  ]);
  const share = (amount, text) => element("div", "share", element("span", "", amount), element("span", "", text));
  const shares = (node.utilization?.shares ?? []).map((each) =>
    share(each.share === null ? "claim" : percent(each.share), each.note ? `${each.holder} (${each.note})` : each.holder),
  );
  const fixes = data.fixes.filter((fix) => fix.nodes.includes(node.name)).map((fix) => fix.changes.join(", and "));
  return [
    element("h2", "", node.name, element("span", "quiet", ` ${[node.group, ...node.about].filter(Boolean).join(" · ")}`)),
    element("p", "", element("span", `${node.tone} toned`, `${node.verdict} ${node.reason}`), ` ${node.message}`),
    paragraph(node.rule && `Rule ${node.rule}`, "quiet"),
    ...node.notes.map((note) => paragraph(note, "held toned")),
    ...part("Every blocker", list("ol", blockers)),
    ...part("What would free it", list("ul", fixes)),
    ...part("Its pods move", list("ul", Object.entries(node.moves).map(([pod, to]) => `${pod} → ${to}`))),
    ...part(`Utilization: ${fullness(node)}`, devicesOf(node).map((pool) => share(`${pool.used}/${pool.total}`, pool.name)), shares),
    ...part("For the facts, and every rule that was tried", element("code", "", `scalegate explain node/${node.name} SOURCE`)),
  ];
}

function select(node, focus = true) {
  selected?.tile.removeAttribute("aria-current");
  selected = node;
  node.tile.setAttribute("aria-current", "true");
  if (!node.tile.hidden) moveTabStop(node);
  byId("detail").replaceChildren(element("div", "", explanationOf(node)));
  byId("detail").scrollTop = 0;
  if (!focus) return;
  history.replaceState(null, "", `#${encodeURIComponent(node.name)}`);
  byId("detail").focus();
}

// At most one button of a container is pressed, and it sets one part of the filter.
function toggle(container, className, key, value, ...content) {
  const button = element("button", className, ...content);
  button.setAttribute("aria-pressed", "false");
  button.onclick = () => {
    filter[key] = filter[key] === value ? null : value;
    for (const each of byId(container).querySelectorAll("button")) {
      each.setAttribute("aria-pressed", String(each === button && filter[key] !== null));
    }
    applyFilter();
    byId("controls").scrollIntoView({ block: "nearest" });
  };
  return button;
}

function buildControls() {
  for (const [tone, { mark, label }] of Object.entries(TONES)) {
    const count = data.nodes.filter((node) => node.tone === tone).length;
    if (count) byId("legend").append(toggle("legend", tone, "tone", tone, `${mark} ${count.toLocaleString("en")} ${label}`));
  }
  for (const fix of data.fixes) {
    const changes = fix.changes.map((text, index) => element("span", "", index ? `and: ${text}` : text));
    const frees = element("span", "goes toned", `Frees ${fix.frees}`);
    byId("fixes").append(element("li", "", toggle("fixes", "", "fix", new Set(fix.nodes), changes, frees)));
  }
  if (!data.fixes.length) byId("fixes").replaceWith(paragraph("No fix that was tried would free a node.", "quiet"));
  byId("search").oninput = (event) => {
    filter.words = event.target.value.toLowerCase().split(/\s+/).filter(Boolean);
    applyFilter();
  };
  byId("search").onkeydown = (event) => {
    if (event.key === "Enter" && shown.length) select(shown[0]);
  };
  byId("map").onkeydown = onMapKey;
  document.onkeydown = (event) => {
    if (event.key === "Escape" && byId("detail").contains(event.target)) tabStop?.tile.focus();
    if (event.key === "/" && event.target !== byId("search")) {
      event.preventDefault();
      byId("search").focus();
    }
  };
}

document.title = `scalegate: ${data.title}`;
for (const id of ["title", "now", "text"]) byId(id).textContent = data[id];
byId("summary").textContent = data.summary.join(" ");
byId("alerts").append(...data.alerts.map((alert) => paragraph(alert)));
const groups = buildMap();
buildControls();
applyFilter();
const first =
  data.nodes.find((node) => `#${encodeURIComponent(node.name)}` === location.hash) ??
  data.nodes.find((node) => node.name === data.fixes[0]?.nodes[0]) ??
  shown[0];
if (first) select(first, false);
