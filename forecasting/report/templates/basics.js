// Users' text reaches the page only as text nodes, and never a plot: plotly reads its labels as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const DAY = 86400000;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const isoDay = (number) => new Date(number * DAY).toISOString().slice(0, 10);

function draw(id, figure) {
  const plot = byId(id), { xaxis, yaxis, ...layout } = figure.layout;
  const isTouch = matchMedia("(pointer: coarse)").matches;
  const axis = (own) => ({
    automargin: true, gridcolor: data.colours.grid, zerolinecolor: "#aab4c0", separatethousands: true, ticklabelstandoff: 4,
    // On a phone a drag scrolls the page.
    fixedrange: isTouch && !own.rangeselector, ...own, title: { standoff: 8, ...own.title },
  });
  // The legend lies under the plot, and needs room for all its rows.
  const entries = layout.showlegend === false ? 0 : figure.data.filter((trace) => trace.showlegend !== false).length;
  const rows = Math.ceil(entries / Math.max(2, Math.floor(plot.clientWidth / 150)));
  return Plotly.react(plot, figure.data, {
    margin: { l: 8, r: 12, t: xaxis.rangeselector ? 36 : 12, b: 8 },
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#3a4553" },
    legend: { orientation: "h", yref: "container", y: 0, yanchor: "bottom", xref: "container", x: 0.02, font: { size: 11 }, traceorder: "normal", maxheight: 0.5 },
    hoverlabel: { namelength: -1 }, showlegend: true, dragmode: isTouch ? false : "zoom",
    ...layout, height: layout.height + 20 * rows, xaxis: axis(xaxis), yaxis: axis(yaxis),
  }, { responsive: true, displayModeBar: false });
}

// One plot at a time, so that the page answers meanwhile. Those that are folded away wait until they are shown.
async function drawShown() {
  for (const plot of document.querySelectorAll(".plot:not(.js-plotly-plot)")) {
    if (!data.figures[plot.id] || plot.closest("details:not([open])")) continue;
    await draw(plot.id, data.figures[plot.id]);
    await new Promise((resume) => setTimeout(resume));
  }
}
document.querySelectorAll("details").forEach((details) => details.addEventListener("toggle", drawShown));

const age = Math.floor((Date.now() - Date.parse(data.made)) / DAY);
if (age >= 1) {
  Object.assign(byId("aged"), { hidden: false, textContent: `This report is ${age} day${age > 1 ? "s" : ""} old. Look for a newer one before acting on it.` });
}
