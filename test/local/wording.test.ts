import { expect, test } from "vitest";
import { queryTable } from "../../src/cli/table.js";
import { html } from "../../src/report/page.js";
import { counted, figure, listed, shortenedBeside } from "../../src/util/wording.js";

test("a table lines up wide characters, emoji and combining marks", () => {
  const rows = ["東京都", "Oslo", "e\u0301", "👩‍👩‍👧"].map((name, n) => ({ name, n }));
  expect(queryTable({ rows }).split("\n")).toEqual([
    "name    n",
    "東京都  0",
    "Oslo    1",
    "e\u0301       2",
    "👩‍👩‍👧      3",
  ]);
});

test("a very long cell is shown whole, and does not widen the other rows to match", () => {
  const long = "é".repeat(100_000);
  const rows = [long, "a"].map((text) => ({ text, n: 1 }));
  expect(queryTable({ rows }).split("\n").slice(1)).toEqual([`${long}  1`, `${"a".padEnd(200)}  1`]);
});

test("numbers, plurals and lists", () => {
  expect([999.6, 1234567].map(figure)).toEqual(["1,000", "1,234,567"]);
  expect([0, 1, 1001].map((count) => counted(count, "row"))).toEqual(["0 rows", "1 row", "1,001 rows"]);
  const lists = [[], ["a"], ["a", "b"], ["a", "b", "c", "d"]];
  expect(lists.map((names) => listed(names, 2))).toEqual(["", '"a"', '"a", "b"', '"a", "b", …']);
});

test("a template escapes text, in attributes and lists too, and keeps what is already markup", () => {
  const { markup } = html`<p title="${'"><'}">${["<b>", false, html`<i>${"&"}</i>`]}</p>`;
  expect(markup).toBe('<p title="&quot;&gt;&lt;">&lt;b&gt;<i>&amp;</i></p>');
});

test("two long texts are shown from where they differ", () => {
  const [a, b] = ["a", "b"].map((end) => `${"x".repeat(300)}${end}`);
  expect(shortenedBeside(a, [b, "x"])).toBe(`${"x".repeat(20)}…${"x".repeat(20)}a`);
  expect(shortenedBeside("same", ["some"])).toBe("same");
  expect(shortenedBeside(`${"😀".repeat(99)}a`, [`${"😀".repeat(99)}b`], 84)).toBe(
    `${"😀".repeat(10)}…${"😀".repeat(10)}a`,
  );
});
