// The address holds the search, so links and the back button work. Catalog text is only ever set as text.
const $ = (id) => document.getElementById(id);
let columns = [];
let latest = 0;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function say(message, isError = false) {
  $("status").textContent = message;
  $("status").className = isError ? "error" : "";
}

async function ask(path) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(path, { headers: token ? { Authorization: `Bearer ${token}` } : {} });
  $("unlock").hidden = response.status !== 401;
  if (response.status === 401) throw new Error(token ? "That is not the token." : "This service needs its token.");
  if (!response.ok) throw new Error((await response.json()).detail);
  return response.json();
}

function withSettings(query) {
  const search = new URLSearchParams(query);
  if ($("space").value) search.set("space", $("space").value);
  for (const line of $("where").value.split("\n")) if (line.trim()) search.append("where", line);
  return search;
}

function go(search, title) {
  history.pushState({ title }, "", `?${search}`);
  show();
}

function link(hit) {
  const search = () => withSettings({ id: hit.id, ...(hit.language && { language: hit.language }) });
  const made = element("a", hit.title);
  made.href = `?${search()}`;
  made.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(search(), hit.title);
  };
  return made;
}

function draw(hits) {
  const names = Object.keys(hits[0] ?? {}).filter((name) => name !== "query" && !name.startsWith("catalog_"));
  const cell = (hit, name) => (name === "title" ? link(hit) : name === "score" ? hit.score.toFixed(3) : `${hit[name] ?? ""}`);
  const row = (tag, cells) => element("tr", ...cells.map((content) => element(tag, content)));
  $("results").tHead.replaceChildren(row("th", names));
  $("results").tBodies[0].replaceChildren(...hits.map((hit) => row("td", names.map((name) => cell(hit, name)))));
  $("results").hidden = !hits.length;
}

async function show() {
  const search = new URLSearchParams(location.search);
  const turn = ++latest;
  $("text").value = search.get("text") ?? "";
  $("space").value = search.get("space") ?? "";
  $("where").value = search.getAll("where").join("\n");
  draw([]);
  if (!search.has("text") && !search.has("id")) return say("");
  const subject = search.get("text") ?? history.state?.title ?? `product ${search.get("id")}`;
  // The filtered columns are shown, so that a person can see why each product passed.
  const filters = search.getAll("where").map((filter) => filter.trim().toLowerCase());
  for (const name of columns.filter((name) => filters.some((filter) => filter.startsWith(name.toLowerCase())))) {
    search.append("show", name);
  }
  say("Searching…");
  try {
    const hits = await ask(`similar?k=20&${search}`);
    if (turn !== latest) return;
    draw(hits);
    say(hits.length ? `Nearest to ${subject}` : "No comparable product passes the filters.");
  } catch (error) {
    if (turn === latest) say(error.message, true);
  }
}

async function start() {
  try {
    const info = await ask("info");
    columns = info.columns;
    $("size").textContent = `${info.products.toLocaleString("en")} products`;
    $("columns").textContent = `Filter on: ${columns.join(", ")}`;
    $("space").replaceChildren(new Option("automatic", ""), ...info.spaces.map((name) => new Option(name, name)));
    $("search").hidden = false;
    $("text").focus();
    await show();
  } catch (error) {
    say(error.message, true);
  }
}

$("search").onsubmit = (event) => {
  event.preventDefault();
  const now = new URLSearchParams(location.search);
  // With no new text, another space or filter applies to the product that was clicked.
  if ($("text").value.trim()) go(withSettings({ text: $("text").value }));
  else if (now.has("id")) go(withSettings([...now].filter(([name]) => ["id", "language"].includes(name))), history.state?.title);
  else say("Type a title, or a few words of one.");
};
$("unlock").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value.trim());
  start();
};
addEventListener("popstate", show);
start();
