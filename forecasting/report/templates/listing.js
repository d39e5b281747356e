const { columns, size } = data.listing;
const cells = Object.fromEntries(Object.entries(data.listing.cells).map(([key, column]) =>
  [key, column.texts ? column.codes?.map((code) => column.texts[code]) ?? column.texts : column]));
const ROWS_AT_FIRST = 15, ROWS_AT_ONCE = 100;

const decimals = (least, most) => new Intl.NumberFormat("en", { minimumFractionDigits: least, maximumFractionDigits: most }).format;
const [whole, tenths, exact, cents] = [decimals(0, 0), decimals(0, 1), decimals(0, 3), decimals(2, 2)];
const FORMATS = {
  text: String,
  exact,
  units: (value) => (value < 100 ? tenths : whole)(value),
  money: cents,
  price: (value) => (value >= 10 ? cents(value) : value.toPrecision(4)),
  percent: (value) => `${Math.round(100 * value)}%`,
  day: isoDay,
};
const FLAGS = [["urgent", "Running out"], ["overdue", "Overdue"], ["overstocked", "Overstocked"], ["flagged", "See note"]].filter(([key]) => cells[key]);
const EXCEPTIONS = [
  ["All items", () => true],
  ["To order", (row) => cells.order_quantity[row] > 0 && !cells.standing[row]],
  ...FLAGS.map(([key, label]) => [label, (row) => cells[key][row]]),
  ["Held for review", (row) => cells.standing[row] === "Held"],
  ["No sales", (row) => cells.standing[row] === "No sales"],
  ["Not an order", (row) => cells.standing[row]],
];

const allRows = [...Array(size).keys()];
const view = { order: allRows, key: cells.at_stake && "at_stake", descending: true, limit: ROWS_AT_FIRST };
// Searching ignores case and accents, which few type.
const bare = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("\u0111", "d");
let searched, suppliers = [];

function rowOf(row) {
  const id = cells.unique_id[row];
  const flags = FLAGS.filter(([key]) => cells[key][row]).map(([key, label]) => element("span", { className: `flag ${key}` }, label));
  const notes = [...flags, cells.label?.[row]].filter(Boolean);
  const link = cells.standing?.[row] === "No sales" ? id : element("a", { href: "#item", className: "item-link", itemId: id }, id);
  return element("tr", {}, element("td", { title: id }, link, notes.length ? element("small", {}, ...notes) : ""),
    ...columns.slice(1).map(([key, , format]) => {
      const standing = key === "order_quantity" && cells.standing[row] ? element("span", { className: "flag" }, cells.standing[row]) : "";
      return element("td", { className: format, title: format === "text" ? cells[key][row] : "" }, standing, cells[key][row] === null ? "" : FORMATS[format](cells[key][row]));
    }));
}

function showRows() {
  const words = bare(byId("search").value).split(/\s+/).filter(Boolean);
  if (words.length) searched ??= allRows.map((row) => bare(["unique_id", "label", "supplier"].map((key) => cells[key]?.[row] ?? "").join("\n")));
  const [, fits] = EXCEPTIONS[byId("exception")?.selectedIndex ?? 0], supplier = suppliers[byId("supplier")?.selectedIndex - 1];
  const found = view.order.filter((row) =>
    fits(row) && (supplier === undefined || cells.supplier[row] === supplier) && words.every((word) => searched[row].includes(word)));
  byId("listing").tBodies[0].replaceChildren(...found.slice(0, view.limit).map(rowOf));
  byId("count").textContent = found.length ? `${whole(Math.min(view.limit, found.length))} of ${whole(found.length)}` : "Nothing matches.";
  byId("more").hidden = found.length <= view.limit;
  columns.forEach(([key], at) => {
    byId("listing").tHead.rows[0].cells[at].ariaSort = key === view.key ? (view.descending ? "descending" : "ascending") : null;
  });
}

function sortBy(key, format) {
  view.descending = key === view.key ? !view.descending : !["text", "day"].includes(format);
  view.key = key;
  const values = cells[key], sign = view.descending ? -1 : 1;
  const compare = format === "text" ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
  // Blanks come last either way.
  view.order = [...allRows].sort((a, b) => (values[a] === null) - (values[b] === null) || sign * compare(values[a], values[b]));
  showRows();
}

byId("listing").tHead.append(element("tr", {}, ...columns.map(([key, heading, format]) =>
  element("th", { scope: "col", className: format }, element("button", { type: "button", onclick: () => sortBy(key, format) }, heading)))));
byId("exception")?.append(...EXCEPTIONS.map(([label, fits]) => {
  const count = allRows.filter(fits).length;
  return element("option", { disabled: !count }, `${label} (${whole(count)})`);
}));
if (byId("supplier")) {
  suppliers = [...new Set(cells.supplier)].sort(new Intl.Collator().compare);
  for (const name of suppliers) byId("supplier").append(element("option", {}, name || "No supplier"));
}
for (const id of ["search", "exception", "supplier"]) {
  byId(id)?.addEventListener("input", () => ((view.limit = ROWS_AT_FIRST), showRows()));
}
byId("more").addEventListener("click", () => ((view.limit += ROWS_AT_ONCE), showRows()));
showRows();
