// Draws table.html. Only a few hundred rows are in the document at first, so ten thousand sort and filter at once.
{
  const STEP = 200;
  const [FILE, STATE, FIRST_NUMBER] = [0, 1, 2];
  const UNACCENTED = { Æ: "AE", Ð: "D", Đ: "D", Ł: "L", Ø: "O", Œ: "OE", "’": "'" }; // NFKD does not decompose these
  const find = (selector) => document.querySelector(`.files ${selector}`);
  const { rows, columns, states } = JSON.parse(find("#table-data").textContent);
  const view = { search: "", only: "", column: null, ascending: true, limit: STEP, ...history.state };

  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const byName = new Intl.Collator(undefined, { numeric: true }).compare;
  const folded = (text) =>
    text.normalize("NFKD").toUpperCase().replace(/\p{M}/gu, "").replace(/[^ -~]/g, (sign) => UNACCENTED[sign] ?? sign);
  const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
  const number = (value) =>
    value.toLocaleString("en", Math.abs(value) < 1 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: Math.abs(value) < 100 ? 2 : 0 }).replace("-", "−");

  function tableRow(row) {
    const line = element("tr");
    const name = line.insertCell();
    name.append(row.link ? element("a", { href: row.link, textContent: row.file }) : row.file, element("small", { textContent: row.words }));
    if (row.command) name.append(element("code", { textContent: row.command }));
    line.insertCell().append(...[row.state, ...row.tags].map((word) => element("span", { className: `tag ${word}`, textContent: word })));
    row.numbers.forEach((value, index) => {
      const text = value === null ? "" : (columns[index].is_time ? clock : number)(value);
      line.appendChild(element("td", { textContent: text })).dataset.heading = columns[index].heading;
    });
    return line;
  }

  function compare(a, b) {
    const sign = view.ascending ? 1 : -1;
    if (view.column === FILE) return sign * byName(a.file, b.file);
    const [x, y] = [a, b].map((row) => (view.column === STATE ? states.indexOf(row.state) : row.numbers[view.column - FIRST_NUMBER]));
    return (x === null) - (y === null) || sign * (x - y);
  }

  function draw() {
    const words = folded(view.search).split(/\s+/);
    const matching = rows.filter((row) => words.every((word) => row.text.includes(word)) && ["", row.state, ...row.tags].includes(view.only));
    if (view.column !== null) matching.sort(compare);
    headings.forEach((heading, column) => (heading.ariaSort = column !== view.column ? null : view.ascending ? "ascending" : "descending"));
    find("tbody").replaceChildren(...matching.slice(0, view.limit).map(tableRow));
    find("#shown").textContent = `${Math.min(view.limit, matching.length)} of ${matching.length} shown`;
    find("#more").hidden = matching.length <= view.limit;
  }

  function change(values) {
    Object.assign(view, values);
    draw();
    history.replaceState(view, ""); // for Back and reload; storage is not reliable for a local file
  }

  const headings = ["File", "State", ...columns.map((column) => column.heading)].map((textContent, column) => {
    const heading = find("thead tr").appendChild(element("th", { scope: "col" }));
    const onclick = () => change({ column, ascending: column === view.column ? !view.ascending : column < FIRST_NUMBER });
    heading.append(element("button", { type: "button", textContent, onclick }));
    return heading;
  });
  for (const row of rows) row.text = folded([row.file, row.state, ...row.tags, row.words].join(" "));
  find("#filter").oninput = (event) => change({ search: event.target.value });
  find("#only").onchange = (event) => change({ only: event.target.value });
  find("#more").onclick = () => change({ limit: view.limit + 5 * STEP });

  // The stored view may be from an earlier version of this page, with other columns and states.
  if (view.column >= headings.length) view.column = null;
  if (![...find("#only").options].some((option) => option.value === view.only)) view.only = "";
  [find("#filter").value, find("#only").value] = [view.search, view.only];
  draw();
}
