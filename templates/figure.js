// A figure as one SVG file: its legend and all its panels, as they stand on a wide page.
function figureAsSvg(figure) {
  const made = (tag, attributes, ...children) => {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children);
    return node;
  };
  const placed = (part, ...more) =>
    made("g", {transform: `translate(${part.dataset.at})`}, ...part.cloneNode(true).children, ...more);
  const panels = [...figure.querySelectorAll(".panels > svg")];
  const keys = [...figure.querySelectorAll(".keys svg")].map(swatch =>
    placed(swatch, made("text", {x: 26, y: 4, "text-anchor": "start"}, swatch.nextSibling?.data ?? "")));
  const [width, height] = figure.dataset.size.split(" ");
  const font = ["font-family", "font-size", "text-anchor"].map(name => [name, panels[0].getAttribute(name)]);
  const whole = made("svg", {width, height, viewBox: `0 0 ${width} ${height}`, ...Object.fromEntries(font)},
    made("rect", {width, height, fill: "#fff"}), ...keys, ...panels.map(panel => placed(panel)));
  return new XMLSerializer().serializeToString(whole);
}

const POINTER_REACH = 12; // pixels

// Each point of a path is a step from the last, and `data-rows` names them in the same order.
function figurePoints(figure) {
  return [...figure.querySelectorAll("path[data-rows]")].flatMap(path => {
    const rows = path.dataset.rows.split(" ");
    const plot = path.ownerSVGElement;
    const {a, d, e, f} = path.getScreenCTM();
    let x = 0, y = 0;
    return [...path.getAttribute("d").matchAll(/m(-?\d+) (-?\d+)/g)].map(([, right, down], i) => {
      x += +right;
      y += +down;
      return {row: rows[i], plot, x: a * x + e, y: d * y + f};
    });
  }).filter(point => point.row !== "0");
}

function rowName(figure, token) {
  const {word, files, ids} = JSON.parse(figure.dataset.names);
  const [number, file = 0] = token.split(":");
  return `${word} ${number}${files.length ? ` of ${files[file]}` : ""}${ids[token] ? `: ${ids[token]}` : ""}`;
}

// Names one of the figure's `points`, or none, and rings its row in every panel.
function pointAt(figure, points, chosen) {
  if (!figure.querySelector(".pointed")) {
    figure.append(element("div", {className: "pointed"}, element("span", {className: "tip", role: "status"})));
  }
  const tip = figure.querySelector(".tip");
  const frame = figure.getBoundingClientRect();
  for (const ring of figure.querySelectorAll(".ring")) ring.remove();
  tip.textContent = chosen ? rowName(figure, chosen.row) : "";
  if (!chosen) return;
  for (const point of points.filter(other => other.row === chosen.row)) {
    const ring = element("span", {className: "ring"});
    Object.assign(ring.style, {left: `${point.x - frame.left}px`, top: `${point.y - frame.top}px`});
    tip.before(ring);
  }
  const left = Math.min(chosen.x - frame.left - tip.offsetWidth / 2, frame.width - tip.offsetWidth);
  const top = chosen.y - frame.top;
  const fitsAbove = top > tip.offsetHeight + 9;
  Object.assign(tip.style, {left: `${Math.max(left, 0)}px`, top: `${fitsAbove ? top : top + tip.offsetHeight + 18}px`});
}

function pointNear(event) {
  const figure = event.currentTarget.closest("figure");
  const points = figurePoints(figure);
  const distance = point => Math.hypot(point.x - event.clientX, point.y - event.clientY);
  const near = points.filter(point => distance(point) < POINTER_REACH);
  pointAt(figure, points, near.sort((one, other) => distance(one) - distance(other))[0]);
}

// The arrow keys go through the points, panel by panel and from left to right.
function namePoints(figure) {
  const panels = figure.querySelector(".panels");
  let current = -1;
  const clear = () => pointAt(figure, []);
  panels.tabIndex = 0;
  panels.ariaDescription = "The left and right arrow keys name the row of each point.";
  panels.addEventListener("pointermove", pointNear);
  panels.addEventListener("pointerdown", pointNear);
  panels.addEventListener("pointerleave", event => event.pointerType === "touch" || clear());
  panels.addEventListener("focus", () => figure.querySelector(".pointed") || clear());
  panels.addEventListener("blur", clear);
  panels.addEventListener("keydown", event => {
    if (event.key === "Escape") clear();
    const step = {ArrowRight: 1, ArrowLeft: -1}[event.key];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    const plots = [...panels.querySelectorAll("svg svg")];
    const points = figurePoints(figure).sort((one, other) =>
      plots.indexOf(one.plot) - plots.indexOf(other.plot) || one.x - other.x || other.y - one.y);
    current = (Math.max(current + step, -1) + points.length) % points.length;
    pointAt(figure, points, points[current]);
  });
}

document.querySelectorAll("figure[data-names]").forEach(namePoints);
