// Draws table.html. Only a few hundred rows are in the document at first, so ten thousand sort and filter at once.
{
  const STEP = 200;
  const [FILE, STATE, FIRST_NUMBER] = [0, 1, 2];
  const UNACCENTED = { Æ: "AE", Ð: "D", Đ: "D", Ł: "L", Ø: "O", Œ: "OE", "’": "'" }; // NFKD does not decompose these
  const find = (selector) => document.querySelector(`.files ${selector}`);
  const { rows, columns, states, labels } = JSON.parse(find("#table-data").textContent);
  const passed = new URLSearchParams(location.hash.slice(1)); // by the link that leads back from a file's page
  const view = {
    search: passed.get("search") ?? "",
    only: passed.get("only") ?? "",
    column: /^\d+$/.test(passed.get("column")) ? Number(passed.get("column")) : null,
    ascending: passed.get("ascending") !== "false",
    limit: Number(passed.get("limit")) || STEP,
    ...history.state,
  };

  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const byName = new Intl.Collator(undefined, { numeric: true }).compare;
  const folded = (text) =>
    text.normalize("NFKD").toUpperCase().replace(/\p{M}/gu, "").replace(/[^ -~]/g, (sign) => UNACCENTED[sign] ?? sign);
  const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
  const number = (value) =>
    value.toLocaleString("en", Math.abs(value) < 1 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: Math.abs(value) < 100 ? 2 : 0 }).replace("-", "−");

  const tag = (word) => element("span", { className: `tag ${word}`, textContent: labels[word] ?? word });
  const withView = (link) => (link.endsWith(".html") ? `${link}#${new URLSearchParams(view)}` : link);

  function detailLine({ words, state, advice }) {
    const line = element("p", { className: "detail" });
    line.append(state ? tag(state) : "", words, advice && element("small", { textContent: `What to do: ${advice}.` }));
    return line;
  }

  function tableRow(row) {
    const line = element("tr");
    const name = line.insertCell();
    name.append(element(row.link ? "a" : "span", { className: "name", textContent: row.file, ...(row.link && { href: withView(row.link) }) }), element("small", { textContent: row.words }));
    name.append(...row.details.map(detailLine));
    if (row.command) name.append(element("code", { textContent: row.command }));
    const cause = row.cause && element("span", { className: "cause", textContent: `cause: ${row.cause}` });
    line.insertCell().append(tag(row.state), cause, ...row.tags.filter((word) => word !== row.cause).map(tag));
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
    const order = view.column === null ? "Worst first" : `By ${headings[view.column].textContent}, ${view.ascending ? "ascending" : "descending"}`;
    document.querySelector("#order")?.replaceChildren(order);
    find("#worst").disabled = view.column === null;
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
    heading.append(element("button", { type: "button", textContent, onclick, title: columns[column - FIRST_NUMBER]?.meaning ?? "" }));
    return heading;
  });
  find("table").style.setProperty("--columns", columns.length);
  find("table").style.setProperty("--half-columns", Math.ceil(columns.length / 2));
  for (const row of rows) row.text = folded([row.file, row.state, labels[row.state], ...row.tags, row.words, ...row.details.map((each) => each.words)].join(" "));
  find("#filter").oninput = (event) => change({ search: event.target.value });
  find("#only").onchange = (event) => change({ only: event.target.value });
  find("#worst").onclick = () => change({ column: null });
  find("#more").onclick = () => change({ limit: view.limit + 5 * STEP });

  // The stored view may be from an earlier version of this page, with other columns and states.
  if (view.column >= headings.length) view.column = null;
  if (![...find("#only").options].some((option) => option.value === view.only)) view.only = "";
  [find("#filter").value, find("#only").value] = [view.search, view.only];
  draw();
}
