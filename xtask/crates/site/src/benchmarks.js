// Every name and message enters the page as a text node.
const { points, metrics, overall, costs } = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const byName = new Map(metrics.map((metric) => [metric[0], metric]));
const last = points.findLast((point) => point.main) ?? points.at(-1);
const verdicts = points.map((point) => new Map([
  ...point.regressions.map((cells) => [cells[4], ["bad", cells[0]]]),
  ...point.improvements.map((cells) => [cells[4], ["good", cells[0]]]),
]));
const changeColumns = [
  ["Metric", "", ([, cells]) => link(cells[4])],
  ["Change", "number", ([kind, cells]) => make("b", { class: kind }, cells[0])],
  ...["Old", "New", "Confidence"].map((title, at) => [title, "number", ([, cells]) => cells[at + 1]]),
];
// Each figure's title, the end of its metrics' names, and its unit.
const figures = [
  ["CPU", "task-clock", "s"],
  ["Wall", "wall-clock", "s"],
  ["Self", "self-wall-clock", "s"],
  ["Instructions", "instructions", ""],
  ["Memory", "maxrss", "B"],
  ["Size", "bytes", "B"],
  ["Copies", "copies", ""],
];
let words = [];
let charted;

function draw() {
  words = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const shown = ranked.filter(([name]) => matches(name));
  charted ??= shown[0];
  drawOverall();
  drawChanges();
  drawChart();
  byId("metrics").replaceChildren(table([
    ["Metric", "", ([name]) => link(name)],
    ["Trend", "short wide", sparkline],
    ["Latest", "number", ([, unit, values]) => amount(mainLine(values).at(-1)[1], unit)],
    ["Since first", "number", ([, , values]) => ratio(mainLine(values))],
  ], shown));
  drawCosts();
}

function drawOverall() {
  const rows = changesOf(overall);
  byId("overall").hidden = !overall.regressions.length && !overall.improvements.length;
  byId("overall").lastElementChild.replaceChildren(table([
    ...changeColumns.slice(0, 4),
    ["Largest step", "", ([, cells]) => largestStep(cells)],
  ], rows));
}

// The commit of a metric's largest step in the direction that it took.
function largestStep([total, , , , name]) {
  const percent = (change) => change === "from 0" ? Infinity : parseFloat(change);
  const steps = points.map((point, at) => [percent(verdicts[at].get(name)?.[1]) * Math.sign(percent(total)), point]);
  const [size, point] = steps.filter(([, point]) => point.main).reduce((most, step) => step[0] > most[0] ? step : most, [0]);
  if (!(size >= Math.min(Math.abs(percent(total)), 100) / 5)) return make("span", { class: "dim" }, "Gradual");
  return make("span", {}, make("code", {}, visible(place(point))), " ", blamed(point));
}

// A step across commits that weren't measured is a range.
function place(point) {
  return point.between ? `${points[point.baseline].label}..${point.label}` : point.label;
}

function blamed(point) {
  return point.between ? `One of ${count(point.between + 1, "commit")}` : subject(point);
}

// A metric's values without those of side branches and uncommitted changes, unless it has no others.
function mainLine(values) {
  const main = values.filter(([at]) => points[at].main);
  return main.length ? main : values;
}

function changesOf(point) {
  const kinds = [["bad", point.regressions], ["good", point.improvements]];
  return kinds.flatMap(([kind, rows]) => rows.filter((cells) => matches(cells[4])).map((cells) => [kind, cells]));
}

function drawChanges() {
  const changed = points.filter((point) => point.baseline !== null).reverse().map((point) => [point, changesOf(point)]).filter(([point, rows]) => rows.length || point === last);

  const panel = ([point, rows], at) => {
    const worse = rows.filter(([kind]) => kind === "bad").length;
    const nothing = point.regressions.length + point.improvements.length ? "No change matches the filter" : "no step found";
    const verdict = rows.length ? `${count(worse, "regression")}, ${count(rows.length - worse, "improvement")}` : nothing;
    return make("details", { class: "panel", ...(at < 2 && { open: "" }) },
      make("summary", {}, make("b", { class: "name" }, place(point)), " ", blamed(point), make("span", { class: "dim" }, ` — ${verdict}`)),
      point.main || point.dirty ? "" : make("p", { class: "dim" }, "This commit is on another branch."),
      ...point.causes.map((cause) => make("p", {}, make("b", {}, "Cause: "), visible(cause))),
      ...point.warnings.map((warning) => make("p", { class: "warn" }, `Warning: ${warning.replaceAll("`", "")}.`)),
      point.appeared + point.vanished ? make("p", { class: "dim" }, `${count(point.appeared, "metric")} appeared, and ${point.vanished} vanished.`) : "",
      rows.length ? table(changeColumns, rows) : "");
  };
  const list = make("div");
  byId("changes").replaceChildren(...(changed.length
    ? [list, growing(list, changed, panel, 5)]
    : [make("p", { class: "dim" }, "Changes show once there is a second commit.")]));
}

function drawChart() {
  byId("chart").hidden = !charted;
  if (!charted) return;
  const [name, unit, values] = charted;
  const width = Math.max(byId("chart").clientWidth - 32, 240);
  const height = 240;
  const left = 78;
  let low = values.reduce((least, value) => Math.min(least, value[2]), Infinity);
  let high = values.reduce((most, value) => Math.max(most, value[3]), -Infinity);
  const margin = Math.max((high - low) * 0.08, Math.abs(high) * 0.01) || 1;
  low = low >= 0 ? Math.max(low - margin, 0) : low - margin;
  high += margin;
  const x = (point) => left + (width - left) * (point + 0.5) / points.length;
  const y = (value) => 10 + (height - 40) * (high - value) / (high - low);

  const svg = shape("svg", { width, height, role: "img", "aria-label": `History of ${name}` });
  for (const value of [0, 1, 2, 3].map((step) => low + (high - low) * step / 3)) {
    svg.append(shape("line", { class: "grid", x1: left, x2: width, y1: y(value), y2: y(value) }),
      shape("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, amount(value, unit)));
  }

  const every = Math.ceil(points.length / Math.max(1, Math.floor((width - left) / 90)));
  points.forEach((point, at) => {
    if ((points.length - 1 - at) % every) return;
    const label = point.label.length > 11 ? `…${point.label.slice(-10)}` : point.label;
    const isAtEdge = x(at) > width - 40;
    svg.append(shape("text", { x: isAtEdge ? width : x(at), y: height - 6, "text-anchor": isAtEdge ? "end" : "middle" }, label));
  });

  for (const [at, , min, max] of values) svg.append(shape("line", { class: "range", x1: x(at), x2: x(at), y1: y(min), y2: y(max) }));
  svg.append(shape("polyline", { class: "line", points: mainLine(values).map(([at, median]) => `${x(at)},${y(median)}`).join(" ") }));

  const steps = [];
  const descriptions = [];
  for (const [at, median, min, max] of values) {
    const [kind, change] = verdicts[at].get(name) ?? [];
    const description = `${points[at].label} ${subject(points[at])}\n${amount(median, unit)} (${amount(min, unit)} to ${amount(max, unit)})`;
    svg.append(shape("circle", { class: `${kind ?? ""} ${points[at].main ? "" : "aside"}`, cx: x(at), cy: y(median), r: kind ? 5.5 : 3.5 }, shape("title", {}, description)));
    descriptions.push([x(at), description.replace("\n", ": ")]);
    if (kind) steps.unshift(make("p", {}, make("b", { class: kind }, change), " at ", make("span", { class: "name" }, place(points[at])), " ", blamed(points[at])));
  }

  // A finger can't hover, and misses a small dot.
  const readout = make("output", { "aria-live": "polite" }, "Tap or click a point for its value.");
  svg.onclick = (event) => {
    const distance = ([position]) => Math.abs(position - (event.clientX - svg.getBoundingClientRect().left));
    readout.value = descriptions.reduce((nearest, other) => distance(other) < distance(nearest) ? other : nearest)[1];
  };

  const list = make("div");
  byId("chart").replaceChildren(make("h3", { class: "name" }, name), svg, make("p", {}, readout),
    make("p", { class: "dim" }, "Medians by commit. A band spans the repeats, and a large dot is a step. A ring is on another branch, or uncommitted."), list, growing(list, steps, (step) => step, 3));
}

function drawCosts() {
  const sections = [
    ["Costliest modules", "Module", costs.modules, ""],
    words.length && phases.length
      ? ["Costliest phases", "Phase", phases, " Some lie within others."]
      : ["Costliest phases", "Phase", costs.phases, " Each is added up over its benchmark's modules, and some lie within others."],
    ["Most LLVM IR", "Module", costs.ir, " Generic code counts for the module that defines it."],
    ["Largest functions in LLVM IR", "Function", costs.functions, ""],
    ["Largest symbols", "Symbol", costs.symbols, ""],
    ["Costliest templates", "Template", costs.templates, ""],
    ["Costliest headers", "Header", costs.headers, " Each has the time of those that it includes."],
    ["Whole commands", "Benchmark", costs.benchmarks, ""],
  ];
  byId("costs").replaceChildren(...sections.filter(([, , rows]) => rows.length).map(([title, noun, rows, remark]) => {
    const present = figures.filter(([, key]) => rows.some((row) => key in row));
    const main = (present.find(([, key]) => rows.every((row) => key in row)) ?? present[0])[1];
    const most = rows.reduce((most, row) => Math.max(most, row[main] ?? 0), 0);
    const bar = (row) => make("div", { class: "bar" }, make("div", { style: `width: ${100 * (row[main] ?? 0) / most}%` }));
    return make("section", {}, make("h2", {}, title), make("p", { class: "dim" }, `At each benchmark's newest commit.${remark}`), table([
      [noun, "", (row) => link(`${row.name}//${main === "bytes" ? "bytes .ll" : main}`, row.name)],
      ["", "short wide", bar],
      ...present.map(([title, key, unit]) => [title, "number", (row) => key in row ? amount(row[key], unit) : ""]),
    ], rows.filter((row) => present.some(([, key]) => key in row && matches(`${row.name}//${key}`)))));
  }));
}

// Each column is a title, a class, and a function from a row to its cell.
function table(columns, rows) {
  if (!rows.length) return make("p", { class: "dim" }, "Nothing matches the filter.");
  const body = make("tbody");
  const row = (item) => make("tr", {}, ...columns.map(([, kind, cell]) => make("td", { class: kind }, cell(item))));
  const head = make("thead", {}, make("tr", {}, ...columns.map(([title, kind]) => make("th", { class: kind, scope: "col" }, title))));
  return make("div", {}, make("div", { class: "scroll", tabindex: "0" }, make("table", {}, head, body)), growing(body, rows, row, 10));
}

// Shows the first items, and returns the button for more.
function growing(parent, items, render, first) {
  const button = make("button", { type: "button" });
  const grow = (step) => {
    const from = parent.children.length;
    parent.append(...items.slice(from, from + step).map((item, at) => render(item, from + at)));
    button.textContent = `Show more (${items.length - parent.children.length} left)`;
    button.hidden = parent.children.length === items.length;
  };
  button.onclick = () => grow(100);
  grow(first);
  return button;
}

function link(name, text = name) {
  if (!byName.has(name)) return make("span", { class: "name" }, visible(text));
  const button = make("button", { type: "button", class: "name" }, visible(text));
  button.onclick = () => {
    charted = byName.get(name);
    drawChart();
    remember();
    byId("chart").scrollIntoView({ block: "center" });
    byId("chart").focus({ preventScroll: true });
  };
  return button;
}

function sparkline([, , all]) {
  const values = mainLine(all);
  const medians = values.map((value) => value[1]);
  const low = Math.min(...medians);
  const high = Math.max(...medians);
  const span = Math.max(high - low, Math.abs(high) * 0.1) || 1;
  const position = ([at, median]) => [3 + 114 * at / Math.max(1, points.length - 1), 11 - 16 * (median - (low + high) / 2) / span];
  const [cx, cy] = position(values.at(-1));
  return shape("svg", { width: 120, height: 22, "aria-hidden": "true" },
    shape("polyline", { class: "line", points: values.map(position).join(" ") }), shape("circle", { cx, cy, r: 2 }));
}

function ratio(values) {
  const first = values[0][1];
  const latest = values.at(-1)[1];
  const percent = Math.round(1000 * (latest - first) / Math.abs(first)) / 10;
  return values.length > 1 && first ? `${percent > 0 ? "+" : ""}${(percent || 0).toFixed(1)}%` : "";
}

function amount(value, unit) {
  const scales = new Map([
    ["s", [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]]],
    ["B", [[2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"]]],
    ["", [[1e12, "T"], [1e9, "G"], [1e6, "M"]]],
  ]).get(unit);
  const fitting = scales?.find(([scale]) => Math.abs(value) >= scale);
  const [scale, name] = fitting ?? [1, unit];
  const scaled = value / scale;
  const isWhole = Math.abs(scaled) >= 99.95 || (!fitting && Number.isInteger(scaled));
  return `${isWhole ? scaled.toFixed(0) : scaled.toPrecision(3)} ${name}`.trim();
}

function subject(point) {
  return visible(point.dirty ? `Changes after “${point.subject ?? ""}”` : point.subject ?? "");
}

// Spells out the characters that would reorder or hide the text around them.
function visible(text) {
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (character) => `\\u{${character.codePointAt(0).toString(16)}}`);
}

// A metric also goes by the title of its figure, and by what the page shows for it.
function matches(name) {
  const figure = name.split("//")[1] ?? "";
  const titles = figures.filter(([, key]) => figure.includes(key)).map(([title]) => title);
  const text = [name, visible(name), ...titles].join(" ").toLowerCase();
  return words.every((word) => text.includes(word));
}

// The address keeps the filter and the chart, so that both can be shared.
function remember() {
  history.replaceState(null, "", `#${new URLSearchParams({ filter: byId("filter").value, chart: charted?.[0] ?? "" })}`);
}

function restore() {
  const stored = new URLSearchParams(location.hash.slice(1));
  byId("filter").value = stored.get("filter") ?? "";
  charted = byName.get(stored.get("chart"));
  draw();
}

function count(number, noun) {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

function make(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function shape(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// Each module's own phases, which a filter can choose from.
const phases = metrics.filter(([name, , values]) => /\/(phase|profile)\/.*\/\/wall-clock$/.test(name) && points[mainLine(values).at(-1)[0]] === last)
  .map(([name, , values]) => ({ name: name.split("//")[0], "wall-clock": mainLine(values).at(-1)[1] }))
  .sort((a, b) => b["wall-clock"] - a["wall-clock"]);

// Whole commands come first, and among equals the longest times.
const ranked = metrics.map((metric) => {
  const [name, unit, values] = metric;
  return [name.split("//")[0].split("/").length, unit === "s" ? -values.at(-1)[1] : 1, metric];
}).sort((a, b) => a[0] - b[0] || a[1] - b[1]).map(([, , metric]) => metric);

byId("about").textContent = [`${count(metrics.length, "metric")} over ${count(points.length, "commit")}`, last.machine, ...last.compilers].filter(Boolean).join(" · ");
byId("points").append(table([
  ["Commit", "short", (point) => make("code", {}, visible(point.label))],
  ["Subject", "", subject],
  ["Date", "short", (point) => point.time?.slice(0, 10) ?? ""],
  ["Machine and compilers", "dim", (point) => [point.machine, ...point.compilers].filter(Boolean).join(" · ")],
  ["Repeats", "number", (point) => String(point.repeats)],
], [...points].reverse()));
byId("filter").oninput = () => {
  charted = undefined;
  draw();
  remember();
};
window.onresize = drawChart;
window.onhashchange = restore;
restore();
