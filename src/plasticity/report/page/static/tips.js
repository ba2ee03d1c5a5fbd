// The tip and the link of the mark under a mouse or a finger. Bokeh's hover tool would show every
// mark within reach, and the points of a curve lie close together.

const REACH_PX = 16;
const tip = document.getElementById("tip");

function nearest({ element, data, view }, event) {
  if (!element.matches(".drawn")) return null;
  const { left, top } = element.getBoundingClientRect();
  const [x, y] = [event.clientX - left, event.clientY - top];
  const { x_scale, y_scale } = view.frame;
  let found = null;
  for (const mark of data.marks) {
    mark.tips.forEach((text, n) => {
      const [start, end] = [mark.base[n] ?? mark.x[n], mark.x[n]].map((value) => x_scale.compute(value));
      const distance = Math.hypot(Math.max(start - x, x - end, 0), y_scale.compute(mark.y[n]) - y);
      if (distance <= (found?.distance ?? REACH_PX)) found = { distance, text, link: mark.links[n] };
    });
  }
  return found;
}

function showTip(text, { clientX, clientY }) {
  put(tip, text).hidden = !text;
  const room = document.documentElement.clientWidth - tip.offsetWidth - 4;
  tip.style.left = `${Math.max(4, Math.min(room, clientX - tip.offsetWidth / 2))}px`;
  tip.style.top = `${Math.max(4, clientY - tip.offsetHeight - 14)}px`;
}

function hideTip() {
  tip.hidden = true;
}

function followPointer(chart) {
  const { element } = chart;
  element.addEventListener("mousemove", (event) => {
    const found = nearest(chart, event);
    showTip(found?.text, event);
    element.classList.toggle("pointing", Boolean(found?.link));
  });
  element.addEventListener("mouseleave", hideTip);
  element.addEventListener("click", (event) => follow(nearest(chart, event)?.link ?? ""));
}

addEventListener("scroll", hideTip);
