// A chart of chart.py as a Bokeh plot.

const TURNED = Math.PI / 4;
// In the order of SHAPES: a marker, its angle, and the scale that makes it as heavy as a circle.
const MARKERS = [
  ["circle", 0, 1], ["square", 0, 0.9], ["triangle", 0, 1.15], ["square", TURNED, 0.85],
  ["inverted_triangle", 0, 1.15], ["plus", 0, 1.1], ["plus", TURNED, 1.1], ["star", 0, 1.4],
];
const BAR_HEIGHT = 0.36;

function themed(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

// What a mark adds to each of Bokeh's glyphs.
function glyphsOf(mark, crowded) {
  const { x, y, low, high, base } = mark;
  const [colour, paper] = [themed(`colour${mark.style.colour}`), themed("paper")];
  const dots = ([marker, angle, scale], size, fill_color, fill_alpha, line_width) => ({
    scatter: x.map((at, n) => ({ x: at, y: y[n], marker, angle, size: size * scale, fill_color, fill_alpha, line_color: colour, line_width })),
  });
  const line = (line_width, line_dash) => ({ multi_line: [{ xs: x, ys: y, line_color: colour, line_width, line_dash }] });
  const wash = (fill_alpha) => ({ fill_color: colour, fill_alpha, line_width: 0 });
  const marker = MARKERS[mark.style.shape];
  return {
    points: () => dots(marker, x.length > 1 ? 7 : 11, colour, 0.85, 0),
    hollow: () => dots(marker, 8, paper, 1, 1.5),
    ring: () => dots(MARKERS[0], 18, colour, 0, 2),
    line: () => line(2, "solid"),
    dashes: () => line(1.3, "dashed"),
    band: () => ({ patches: [{ xs: [...x, ...x.toReversed()], ys: [...high, ...low.toReversed()], ...wash(crowded ? 0.07 : 0.13) }] }),
    columns: () => ({ vbar: x.map((at, n) => ({ x: at, top: y[n], width: 0.7, ...wash(0.3) })) }),
    bars: () => ({
      hbar: x.map((right, n) => ({ left: base[n], right, y: y[n], height: BAR_HEIGHT, fill_color: colour, fill_alpha: low.length ? 0.7 : 1, line_color: paper })),
      segment: low.map((x0, n) => ({ x0, x1: high[n], y0: y[n], y1: y[n], line_color: themed("ink"), line_width: 1.5 })),
    }),
  }[mark.kind]();
}

// One renderer for all rows, since Bokeh's time goes with the number of renderers.
function addGlyph(plot, glyph, rows, shared = {}) {
  const names = Object.keys(rows[0]);
  const data = Object.fromEntries(names.map((name) => [name, rows.map((row) => row[name])]));
  const fields = Object.fromEntries(names.map((name) => [name, { field: name }]));
  plot[glyph]({ ...fields, ...shared, source: new Bokeh.ColumnDataSource({ data }) });
}

function addMarks(plot, marks) {
  const crowded = marks.filter(({ kind }) => kind === "band").length > 3;
  const drawn = marks.map((mark) => glyphsOf(mark, crowded));
  for (const glyph of ["patches", "vbar", "hbar", "segment", "multi_line", "scatter"]) {
    const rows = drawn.flatMap((each) => each[glyph] ?? []);
    if (rows.length) addGlyph(plot, glyph, rows);
  }
}

// The text glyph reads no markup, whereas Bokeh's labels and titles would read TeX.
function addRowNames(plot, names) {
  const rows = names.map((text, n) => ({ text, x: 0, y: n - BAR_HEIGHT / 2 }));
  addGlyph(plot, "text", rows, { y_offset: -2, text_color: themed("ink"), text_font: themed("sans"), text_font_size: "12px" });
}

function styleAxis(axis, grid, { ticks }, ruled) {
  const labels = Object.entries(ticks).map(([label, place]) => [place, label]);
  if (labels.length) {
    axis.ticker = grid.ticker = new Bokeh.FixedTicker({ ticks: Object.values(ticks) });
    axis.major_label_overrides = new Map(labels);
  }
  Object.assign(axis, {
    axis_line_color: null, major_tick_line_color: null, minor_tick_line_color: null, major_tick_out: 0, major_label_standoff: 6,
    major_label_text_color: themed("muted"), major_label_text_font: themed("sans"), major_label_text_font_size: "12px",
  });
  grid.grid_line_color = ruled ? themed("rule") : null;
}

function plotOf(chart, width, height) {
  const rows = chart.rows.length;
  const plot = Bokeh.Plotting.figure({
    width, height, x_range: chart.x.limits, y_range: rows ? [rows - 0.6, -0.75] : chart.y.limits,
    output_backend: "svg", tools: [], toolbar_location: null, context_menu: null,
    background_fill_color: null, border_fill_color: null, outline_line_color: null,
    min_border: 4, min_border_left: rows ? 4 : 32, min_border_right: 12,
  });
  styleAxis(plot.xaxis, plot.xgrid, chart.x, rows);
  styleAxis(plot.yaxis, plot.ygrid, chart.y, !rows);
  plot.yaxis.visible = !rows;
  addMarks(plot, chart.marks);
  if (rows) addRowNames(plot, chart.rows);
  return plot;
}
