// Only a few hundred rows are in the document at first, so ten thousand sort and filter at once.
const STEP = 200;
const [FILE, STATE, SUMMARY, LINK] = [0, 1, 6 + figureCount, 7 + figureCount];
const filter = document.querySelector("#filter");
const more = document.querySelector("#more");
const headings = [...document.querySelectorAll("th")];
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const formats = [
  (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`,
  (rate) => rate.toLocaleString("en", { maximumFractionDigits: 0 }),
  (percent) => `${percent.toFixed(2)}%`,
  ...Array(figureCount).fill((value) => value.toLocaleString("en", { maximumSignificantDigits: 3 }).replace("-", "−")),
  (count) => count.toLocaleString("en"),
];
let limit = STEP;

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

function tableRow(row) {
  const line = element("tr");
  const name = row[LINK] ? element("a", { href: row[LINK], textContent: row[FILE] }) : row[FILE];
  line.insertCell().append(name, element("small", { textContent: row[SUMMARY] }));
  line.insertCell().append(element("span", { className: `tag ${row[STATE]}`, textContent: row[STATE] }));
  formats.forEach((format, index) => line.insertCell().append(row[index + 2] === null ? "–" : format(row[index + 2])));
  return line;
}

function draw() {
  const wanted = filter.value.toLowerCase();
  const matching = rows.filter((row) => `${row[FILE]} ${row[STATE]}`.toLowerCase().includes(wanted));
  document.querySelector("tbody").replaceChildren(...matching.slice(0, limit).map(tableRow));
  document.querySelector("#shown").textContent = `${Math.min(limit, matching.length)} of ${matching.length} shown`;
  more.hidden = matching.length <= limit;
}

headings.forEach((heading, column) => {
  heading.firstChild.onclick = () => {
    const ascending = heading.ariaSort ? heading.ariaSort === "descending" : column <= STATE;
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    const value = (row) => (column === STATE ? states.indexOf(row[STATE]) : row[column]);
    const compare = (a, b) => (column === FILE ? byName(a[FILE], b[FILE]) : value(a) - value(b));
    rows.sort((a, b) => (a[column] === null) - (b[column] === null) || (ascending ? compare(a, b) : compare(b, a)));
    draw();
  };
});
filter.oninput = draw;
more.onclick = () => {
  limit += 5 * STEP;
  draw();
};
draw();
