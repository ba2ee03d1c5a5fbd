// Keeps the charts drawn: one at a time and the nearest first, as each gets room or changes its look.

// A pause in which the page can paint, scroll and unpack its replays.
const BETWEEN_CHARTS_MS = 60;
const charts = new Map();
let queue = Promise.resolve();

class Chart {
  constructor(element) {
    this.element = element;
    this.data = JSON.parse(element.textContent);
    put(element);
    makeReadable(this);
  }

  // Says whether there was anything to draw.
  async draw() {
    const { element } = this;
    const look = [element.clientWidth, element.clientHeight, themed("paper")].join();
    if (!element.clientWidth || look === this.look) return false;
    this.look = look;
    this.erase();
    this.document = new Bokeh.Document();
    this.document.config.notifications = null;
    this.document.add_root(plotOf(this.data, element.clientWidth, element.clientHeight));
    Bokeh.documents.pop(); // which would keep it for good
    [this.view] = await Bokeh.embed.add_document_standalone(this.document, element);
    await this.view.ready;
    element.classList.add("drawn");
    return true;
  }

  erase() {
    this.document?.clear();
    this.element.classList.remove("drawn");
  }
}

function enqueue(chart) {
  queue = queue.then(() => chart.draw()).then((drew) => drew && pause(), reportError);
  busyWith("charts", queue);
}

function pause() {
  return new Promise((resume) => setTimeout(resume, BETWEEN_CHARTS_MS));
}

const sizes = new ResizeObserver((changes) => {
  const shown = changes.filter(({ contentRect }) => contentRect.width).map(({ target }) => target);
  const away = (element) => Math.abs(element.getBoundingClientRect().top);
  for (const element of shown.sort((a, b) => away(a) - away(b))) enqueue(charts.get(element));
});

function setUpCharts(root) {
  sizes.disconnect();
  for (const old of charts.values()) old.erase();
  charts.clear();
  for (const element of root.querySelectorAll(".chart")) {
    charts.set(element, new Chart(element));
    sizes.observe(element);
  }
}

// Each plot would listen to this for good, and a live page would never be rid of its old charts.
window.visualViewport = null;
Bokeh.logger.set_level("warn");
setUpCharts(document);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => charts.forEach(enqueue));
// Paper has its own width and colours, and printing does not wait for the queue.
matchMedia("print").addEventListener("change", () => charts.forEach((chart) => chart.draw()));
