const { actual: ACTUAL, over: OVER, short: SHORT } = data.colours;
const CHAMPION = data.lines[data.champion].color;
const UNIT = data.prices ? "Price, as quoted" : `Units per ${data.period}`;
const dossiers = new Map(data.items.map((item, place) => [item.id, place]));

function datesOf(runs) {
  const dates = [];
  for (let at = 0, day = 0; at < runs.length; at += 2) {
    for (let left = runs[at + 1]; left; left--) dates.push(isoDay((day += runs[at])));
  }
  return dates;
}

const line = (name, x, y, style, more) => ({
  type: "scatter", mode: x.length > 12 ? "lines" : "lines+markers", name, x, y, line: style, marker: { size: 4 }, ...more,
});

function marks(name, x, y, places, symbol, color, more) {
  const at = (values) => places.map((place) => values[place]);
  return places.length ? [{ type: "scatter", mode: "markers", name, x: at(x), y: at(y), marker: { symbol, color, size: 9 }, ...more }] : [];
}

function band(name, x, low, high, opacity) {
  const edge = x.length > 1 ? { mode: "lines" } : { mode: "markers", marker: { symbol: "line-ew-open", color: CHAMPION, size: 12 } };
  return [
    line(`${name}, low`, x, low, { width: 0, color: CHAMPION }, { ...edge, showlegend: false, legendgroup: name }),
    line(name, x, high, { width: 0, color: CHAMPION }, { ...edge, fill: "tonexty", fillcolor: CHAMPION + opacity, legendgroup: name }),
  ];
}

const placesOf = (values, test) => values.flatMap((value, place) => (value !== null && test(value, place) ? [place] : []));

const timePlot = (traces, title, layout = {}) => ({
  data: traces,
  layout: {
    height: 270, hovermode: "x unified", ...layout,
    xaxis: { type: "date", title: { text: "Date" }, hoverformat: "%a %Y-%m-%d", ...layout.xaxis },
    yaxis: { title: { text: title }, rangemode: data.prices ? "normal" : "tozero", ...layout.yaxis },
  },
});

function historyPlot({ history, forecast }) {
  const past = datesOf(history.days), ahead = datesOf(forecast.days);
  const span = (Date.parse(ahead.at(-1)) - Date.parse(past[0])) / DAY, lead = (Date.parse(ahead.at(-1)) - Date.parse(past.at(-1))) / DAY;
  const buttons = [[3, "3 months"], [6, "6 months"], [12, "1 year"], [36, "3 years"]]
    .filter(([months]) => months * 30 < span && months * 30 > 1.5 * lead)
    .map(([count, label]) => ({ count, label, step: "month" }));
  const range = [past[Math.max(0, past.length - Math.max(4 * ahead.length, 52))], ahead.at(-1)];
  // A period between two masked ones has no line to show it.
  const alone = placesOf(history.y, (_, at) => history.y[at - 1] == null && history.y[at + 1] == null);
  return timePlot([
    ...band("90% band", ahead, forecast.q05, forecast.q95, "1f"),
    ...band("80% band", ahead, forecast.q10, forecast.q90, "38"),
    line(data.prices ? "Close" : "Sales", past, history.y, { color: ACTUAL, width: 1.2 }),
    ...marks("", past, history.y, alone, "circle", ACTUAL, { showlegend: false, hoverinfo: "skip", marker: { size: 3, color: ACTUAL } }),
    ...marks("Shelf ran empty", past, history.y, history.emptied, "x-thin-open", SHORT),
    line(`Forecast by ${data.champion}`, ahead, forecast.mean, { color: CHAMPION, width: 2.5 }),
  ], UNIT, { height: 330, xaxis: { range, rangeselector: { buttons: [...buttons, { step: "all", label: "All" }], x: 0, y: 1.03, font: { size: 13 } } } });
}

// Plotly scales to all the data, however little of it is in view.
function fitToView() {
  const plot = byId("history"), [from, to] = plot.layout.xaxis.range.map((edge) => String(edge).slice(0, 10));
  const shown = plot.data.flatMap((trace) => trace.y.filter((y, at) => y !== null && trace.x[at] >= from && trace.x[at] <= to));
  const high = Math.max(...shown), low = data.prices ? Math.min(...shown) : 0, room = 0.05 * (high - low) || 1;
  if (shown.length) Plotly.relayout(plot, { "yaxis.range": [low - room * (data.prices ? 1 : 0.4), high + room] });
}

function backtestPlot({ backtest }) {
  const x = datesOf(backtest.days), names = new Set([data.champion, ...Object.keys(backtest.models)]);
  return timePlot([
    line(data.prices ? "Close" : "Sales", x, backtest.actual, { color: ACTUAL, width: 1.2 }, { mode: data.prices ? "lines" : "lines+markers" }),
    ...[...names].map((name, at) => line(name, x, backtest.models[name], { ...data.lines[name], width: at ? 1.5 : 2.2 }, { visible: at ? "legendonly" : true })),
  ], UNIT);
}

function errorPlot({ backtest }) {
  const x = datesOf(backtest.days), forecast = backtest.models[data.champion];
  const errors = backtest.actual.map((actual, at) => (actual === null ? null : (forecast[at] - actual) / (data.prices ? actual : 1)));
  const bars = (name, color, sign) => ({ type: "bar", name, x, y: errors.map((error) => (error * sign > 0 ? error : null)), marker: { color } });
  const [over, short] = data.prices ? ["Too high", "Too low"] : ["Over: stock is left", "Short: sales are at risk"];
  const yaxis = data.prices ? { tickformat: "+.1~%" } : { hoverformat: "+,.1f" };
  return timePlot([bars(over, OVER, 1), bars(short, SHORT, -1)], data.prices ? "Error (% of the close)" : "Error (units)", { barmode: "relative", yaxis });
}

function shelfPlot({ shelf }) {
  const x = datesOf(shelf.days), short = placesOf(shelf.short, (units) => units > 0);
  const shade = { type: "rect", yref: "paper", x0: x[0], x1: x[Math.min(shelf.uncounted, x.length - 1)], y0: 0, y1: 1, fillcolor: "#f0f2f5", layer: "below", line: { width: 0 } };
  return timePlot([
    { type: "bar", name: "Delivered", x, y: shelf.received.map((units, at) => (at && units) || null), marker: { color: OVER } },
    line("Stock at the end", x, shelf.stock, { color: CHAMPION, width: 2 }),
    ...marks("Stock-out", x, shelf.stock, short, "x", SHORT, { customdata: short.map((at) => shelf.short[at]), hovertemplate: "%{customdata} units short" }),
  ], "Units", { shapes: [shade] });
}

function projectionPlot({ projection }) {
  const x = datesOf(projection.days), [arrival, quantity] = projection.order;
  const delivery = (name, y, marker) => (y.some(Boolean) ? [{ type: "bar", name, x, y: x.map((_, at) => y[at] || null), marker }] : []);
  return timePlot([
    ...delivery("Open order arrives", projection.open, { color: OVER }),
    ...delivery("This order arrives", x.map((_, at) => quantity * (at === arrival)), { color: "#41566b" }),
    ...band("80% band", x, projection.low, projection.high, "38"),
    line(projection.counted ? "Expected stock" : "Expected, from the target stock", x, projection.mean, { color: CHAMPION, width: 2.5 }),
    ...(quantity ? [line("Without this order", x, projection.without, { color: SHORT, width: 1.5, dash: "dash" })] : []),
  ], "Units in stock", { barmode: "stack", bargap: 0.6 });
}

const ITEM_PLOTS = [
  ["history", "history", historyPlot], ["projection", "projection", projectionPlot], ["shelf", "shelf", shelfPlot],
  ["backtest", "backtest", backtestPlot], ["errors", "backtest", errorPlot],
];
const chooser = byId("chosen");

function showItem(id) {
  const item = data.items[dossiers.get(id)], why = byId("why");
  chooser.selectedIndex = item ? dossiers.get(id) : -1;
  byId("item-plots").hidden = !item;
  if (!item) {
    const command = `nightcast report --name ${data.name} --item='${id.replaceAll("'", "'\\''")}'`;
    why.replaceChildren(`${id} is not detailed in this file. To see it, run `, element("code", {}, command));
    return void (why.hidden = false);
  }
  why.textContent = [item.why, !item.backtest && "There is no backtest for it yet."].filter(Boolean).join(" ");
  why.hidden = !why.textContent;
  for (const [plot, needs, figure] of ITEM_PLOTS.filter(([plot]) => byId(plot))) {
    byId(plot).parentElement.hidden = !item[needs];
    if (item[needs]) draw(plot, figure(item));
  }
  byId("history").removeAllListeners("plotly_relayout");
  byId("history").on("plotly_relayout", (change) => Object.keys(change).some((key) => key.startsWith("xaxis")) && fitToView());
  fitToView();
}

function step(by) {
  showItem(data.items.at((chooser.selectedIndex + by) % data.items.length).id);
}

chooser.append(...data.items.map((item) => element("option", {}, item.label ? `${item.id}: ${item.label}` : item.id)));
chooser.addEventListener("change", () => step(0));
byId("previous").addEventListener("click", () => step(-1));
byId("next").addEventListener("click", () => step(1));
byId("previous").hidden = byId("next").hidden = data.items.length < 2;
document.addEventListener("click", ({ target }) => target.matches(".item-link") && showItem(target.itemId ?? target.dataset.item));
addEventListener("load", () => setTimeout(async () => {
  await drawShown();
  if (!byId("history").data) step(0);
  document.body.dataset.drawn = "yes";
}));
