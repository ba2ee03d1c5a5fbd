// A frame's picture, for each kind of task.

const PIECES = { p: "pawn", n: "knight", b: "bishop", r: "rook", q: "queen", k: "king" };
const LETTERS = "abcdefghijklmnopqrstuvwxyz";
const GO_COLUMNS = "ABCDEFGHJKLMNOPQRST";

function eachCell(rows, draw) {
  return rows.map((row, r) => [...row].map((cell, c) => draw(cell, r, c)));
}

// Browsers will not set type as small as a fraction of a cell, so it is scaled down.
function coordinate(x, y, text) {
  return svg("text", { transform: `translate(${x} ${y}) scale(0.02)` }, String(text));
}

function chessBoard({ picture, action }, side) {
  const rows = picture.split(" ")[0].replace(/\d/g, (count) => ".".repeat(count)).split("/");
  const turned = (n) => (side === "black" ? 7 - n : n);
  const squares = eachCell(rows, (piece, r, c) => {
    const [x, y] = [turned(c), turned(r)];
    const moved = [action.slice(0, 2), action.slice(2, 4)].includes(LETTERS[c] + (8 - r));
    const fill = (moved ? ["#f3e08c", "#d2bc62"] : ["#eee9dd", "#a3b1bd"])[(r + c) % 2];
    const name = `#${piece < "a" ? "white" : "black"}-${PIECES[piece.toLowerCase()]}`;
    return [
      svg("rect", { x, y, width: 1, height: 1, fill, "shape-rendering": "crispEdges" }),
      piece !== "." && svg("use", { href: name, class: "piece", transform: `translate(${x} ${y}) scale(${1 / 45})` }),
    ];
  });
  const labels = rows.map((_, n) => [coordinate(turned(n) + 0.5, 8.25, LETTERS[n]), coordinate(-0.22, turned(n) + 0.5, 8 - n)]);
  return svg("svg", { viewBox: "-0.45 0 8.45 8.45", class: "square" }, squares, labels);
}

function goBoard({ picture, action }) {
  const rows = picture.split("/");
  const size = rows.length;
  const grid = rows.map((_, n) => [
    svg("path", { d: `M0 ${n}H${size - 1}M${n} 0V${size - 1}`, stroke: "#5d4a26", "stroke-width": 0.02 }),
    coordinate(n, size - 0.15, GO_COLUMNS[n]),
    coordinate(-0.85, n, size - n),
  ]);
  const stones = eachCell(rows, (stone, cy, cx) => {
    const [fill, other] = stone === "B" ? ["#1c1c1e", "#fbfbf8"] : ["#fbfbf8", "#1c1c1e"];
    return stone !== "." && [
      svg("circle", { cx, cy, r: 0.45, fill, class: "piece", stroke: "#0005", "stroke-width": 0.015 }),
      action === GO_COLUMNS[cx] + (size - cy) && svg("circle", { cx, cy, r: 0.12, fill: other }),
    ];
  });
  const wood = svg("rect", { x: -0.6, y: -0.6, width: size + 0.2, height: size + 0.2, rx: 0.08, fill: "#e2c48c" });
  return svg("svg", { viewBox: `-1.05 -0.6 ${size + 0.65} ${size + 0.65}`, class: "square" }, wood, grid, stones);
}

function hexBoard({ picture, action }) {
  const rows = picture.split("/");
  const last = rows.length - 1;
  const colours = { R: "var(--colour1)", B: "var(--colour0)" };
  const centre = (r, c) => [c + r / 2, r * 0.866];
  // Corners count clockwise from the top.
  const outline = (r, c, corners) => corners.map((n) => {
    const [x, y] = centre(r, c);
    return `${x + 0.5774 * Math.sin((n * Math.PI) / 3)},${y - 0.5774 * Math.cos((n * Math.PI) / 3)}`;
  }).join(" ");
  const edge = (stone, r, c, corners) => svg("polyline", {
    points: outline(r, c, corners), fill: "none", stroke: colours[stone], "stroke-width": 0.2, "stroke-linecap": "round", "stroke-linejoin": "round",
  });
  const edges = rows.map((_, n) => [
    edge("B", n, 0, n < last ? [5, 4, 3] : [5, 4]), edge("B", n, last, n ? [0, 1, 2] : [1, 2]),
    edge("R", 0, n, [5, 0, 1]), edge("R", last, n, [2, 3, 4]),
    coordinate(n, -0.95, LETTERS[n]), coordinate(n / 2 - 0.9, n * 0.866, n + 1),
  ]);
  const cells = eachCell(rows, (stone, r, c) => {
    const [cx, cy] = centre(r, c);
    return [
      svg("polygon", { points: outline(r, c, [0, 1, 2, 3, 4, 5]), fill: "var(--raised)", stroke: "var(--paper)", "stroke-width": 0.05 }),
      stone !== "." && svg("circle", { cx, cy, r: 0.36, fill: colours[stone], class: "piece" }),
      action === LETTERS[c] + (r + 1) && svg("circle", { cx, cy, r: 0.11, fill: "#fff" }),
    ];
  });
  return svg("svg", { viewBox: `-1.15 -1.2 ${last * 1.5 + 1.85} ${last * 0.866 + 1.95}` }, edges, cells);
}

function terminal({ picture }) {
  return html("pre", { class: "terminal" }, `${picture}\n`);
}

const BOARDS = { chess: chessBoard, go: goBoard, hex: hexBoard, terminal };
