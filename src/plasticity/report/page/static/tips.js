// Reading and opening a chart's points, by mouse, finger or keyboard. Bokeh's hover tool would
// show every mark within reach, and the points of a curve lie close together.

const REACH_PX = 16;
const SAME_PLACE_PX = 3;
const tip = document.getElementById("tip");
// A tip that was tapped or clicked stays, so that its links can be reached.
let tipStays = false;

// Each mark that has a tip, with its place in the chart's element.
function pointsOf({ element, data, view }) {
  if (!element.matches(".drawn")) return [];
  const { x_scale, y_scale } = view.frame;
  return data.marks.flatMap((mark, series) => mark.tips.map((text, n) => ({
    text, series, link: mark.links[n],
    left: x_scale.compute(mark.base[n] ?? mark.x[n]), x: x_scale.compute(mark.x[n]), y: y_scale.compute(mark.y[n]),
  })));
}

// The nearest point, and all that it hides or that hide it.
function pointsAt(chart, event) {
  const box = chart.element.getBoundingClientRect();
  const [x, y] = [event.clientX - box.left, event.clientY - box.top];
  const distance = (point) => Math.hypot(Math.max(point.left - x, x - point.x, 0), point.y - y);
  const near = pointsOf(chart).filter((point) => distance(point) <= REACH_PX).sort((a, b) => distance(a) - distance(b));
  return near.filter((point) => Math.hypot(point.x - near[0].x, point.y - near[0].y) <= SAME_PLACE_PX);
}

function showTip({ element }, points, stays = false) {
  tipStays = stays && points.length > 0;
  put(tip, points.map(({ text, link }) => html("p", {}, text, tipStays && link && html("a", { href: link }, "Open"))));
  tip.hidden = !points.length;
  tip.classList.toggle("stays", tipStays);
  if (tip.hidden) return;
  const box = element.getBoundingClientRect();
  const [x, y] = [box.left + (points[0].left + points[0].x) / 2, box.top + points[0].y];
  const room = document.documentElement.clientWidth - tip.offsetWidth - 4;
  const above = y - tip.offsetHeight - 12;
  tip.style.left = `${scrollX + Math.max(4, Math.min(room, x - tip.offsetWidth / 2))}px`;
  tip.style.top = `${scrollY + (above < 0 ? y + 12 : above)}px`;
}

function hideTip() {
  tip.hidden = true;
  tipStays = false;
}

function pressOnChart(chart, event) {
  const points = pointsOf(chart);
  const at = chart.cursor ?? -1;
  if (event.key === "Escape") return hideTip();
  if (event.key === "Enter" && points[at]?.link) {
    hideTip();
    return follow(points[at].link);
  }
  const firstOf = (point) => points.findIndex(({ series }) => series === point?.series);
  const to = {
    ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: points.length - 1,
    ArrowDown: points.findIndex(({ series }) => series > (points[at]?.series ?? -1)),
    ArrowUp: firstOf(points[firstOf(points[at]) - 1]),
  }[event.key];
  if (to === undefined || event.altKey || event.metaKey || !points.length) return;
  event.preventDefault();
  chart.cursor = points[to] ? to : Math.max(0, at);
  showTip(chart, [points[chart.cursor]]);
}

function makeReadable(chart) {
  const { element } = chart;
  let finger = false;
  element.addEventListener("pointerdown", ({ pointerType }) => (finger = pointerType !== "mouse"));
  element.addEventListener("pointermove", (event) => {
    if (tipStays || event.pointerType !== "mouse") return;
    const points = pointsAt(chart, event);
    showTip(chart, points);
    element.classList.toggle("pointing", points.some(({ link }) => link));
  });
  element.addEventListener("click", (event) => {
    const points = pointsAt(chart, event);
    const links = points.map(({ link }) => link).filter(Boolean);
    if (finger || links.length !== 1) return showTip(chart, points, finger || links.length > 1);
    hideTip();
    follow(links[0]);
  });
  element.addEventListener("keydown", (event) => pressOnChart(chart, event));
  for (const leaving of ["pointerleave", "blur"]) element.addEventListener(leaving, () => tipStays || hideTip());
}

document.addEventListener("click", ({ target }) => target.closest(".chart") || hideTip());
