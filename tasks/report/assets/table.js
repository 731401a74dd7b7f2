// The case table: its rows, search and filters.

const PAGE_SIZE = 50;
const MARKS_IN_A_ROW = 20;

const VERDICT_FILTERS = {
  "": () => true,
  failed: (item) => item.failed > 0,
  mixed: (item) => item.failed > 0 && item.passed > 0,
  errors: (item) => item.errors > 0,
  passed: (item) => item.failed === 0 && item.errors === 0,
};

function searchable(item) {
  const texts = [item.input, item.expected, ...item.answers.map((row) => row.answer)].map(textAt);
  return [item.id, item.instead, ...item.tags, ...texts].join("\n").toLowerCase();
}

function score(item) {
  const judged = item.passed + item.failed;
  return dotted(judged && `${item.passed}/${judged}`, item.errors && counted(item.errors, "error"));
}

function caseRow(item) {
  const brief = (number) => textAt(number)?.slice(0, 300) ?? "";
  const marks = item.marks.slice(0, MARKS_IN_A_ROW).map(([repeat, verdict]) =>
    el("i", { className: `mark ${verdict}`, title: `Repeat ${repeat}: ${verdict}` }));
  const summary = el("summary", { className: "row" },
    el("span", { className: "name" },
      el("span", { className: "clamp" }, brief(item.input)), el("code", { className: "quiet" }, item.id)),
    el("span", { className: "expected clamp" }, brief(item.expected)),
    el("span", { className: "instead clamp" }, item.instead),
    el("span", { className: "score" },
      el("span", { className: "marks" }, marks, item.marks.length > marks.length ? "…" : null),
      el("span", {}, score(item))));
  return fold({ className: "case" }, summary, () => caseDetail(item));
}

function startTable() {
  const [search, verdict, tag, cause, rows, count, more] = [
    "search", "verdict-filter", "tag-filter", "cause-filter", "case-rows", "case-count", "more",
  ].map((id) => document.getElementById(id));
  let matches = [];

  function showMore() {
    const start = rows.childElementCount;
    rows.append(...matches.slice(start, start + PAGE_SIZE).map(caseRow));
    more.hidden = rows.childElementCount === matches.length;
    count.textContent = matches.length
      ? `Showing ${grouped(rows.childElementCount)} of ${counted(matches.length, "case")}`
      : "No case matches";
  }

  function filter({ first } = {}) {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    matches = report.cases.filter((item) =>
      VERDICT_FILTERS[verdict.value](item)
      && (!tag.value || item.tags.includes(tag.value))
      && (!cause.value || item.causes.includes(cause.value))
      && words.every((word) => (item.searchable ??= searchable(item)).includes(word)));
    matches.sort((a, b) => (b.id === first) - (a.id === first));
    rows.replaceChildren();
    showMore();
  }

  for (const control of [search, verdict, tag, cause]) control.addEventListener("input", filter);
  more.addEventListener("click", showMore);
  for (const link of document.querySelectorAll("[data-cause]")) {
    link.addEventListener("click", () => {
      search.value = verdict.value = tag.value = "";
      cause.value = link.dataset.cause;
      filter();
    });
  }
  for (const link of document.querySelectorAll("a[data-case], [data-case] a")) {
    link.addEventListener("click", () => {
      const id = link.closest("[data-case]").dataset.case;
      verdict.value = tag.value = cause.value = "";
      search.value = id;
      // An input drops line breaks, and an id may have some.
      if (search.value !== id) search.value = "";
      filter({ first: id });
      if (matches[0]?.id === id) rows.firstChild.open = true;
    });
  }
  filter();
}

if (report) document.addEventListener("DOMContentLoaded", startTable);
