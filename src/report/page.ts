import { readFileSync } from "node:fs";
import type { ChartConfiguration } from "chart.js";
import escapeHtml from "escape-html";
import { workerPath } from "../util/threads.js";

export const COLORS = { loader: "#2f6fde", server: "#e08a1e", other: "#2b9d78", faint: "#8b94a3" };

const STYLE = `
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; --line: #8b94a344; --card: #8b94a312 }
body { max-width: 68rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.6rem; margin: 0 } h2 { font-size: 1.05rem; margin: 0 0 .6rem }
main { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)); gap: 1rem; margin-top: 1rem }
section { background: var(--card); border: 1px solid var(--line); border-radius: .5rem; padding: 1rem; overflow-x: auto }
.wide { grid-column: 1 / -1 } .plot { position: relative; height: 15rem } .faint { color: ${COLORS.faint} }
.figures { display: flex; flex-wrap: wrap; gap: .5rem 2.5rem } .figures b { display: block; font-size: 1.4rem }
table { border-collapse: collapse; width: 100% } th, td { padding: .25rem .6rem; text-align: left; overflow-wrap: anywhere }
tbody tr { border-top: 1px solid var(--line) } .numbers td:first-child { min-width: 9rem } .numbers :is(th, td) + * { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
pre { margin: 0; padding-left: .8rem; border-left: 4px solid #d64545; white-space: pre-wrap } ul { margin: 0; padding-left: 1.2rem }`;

const DRAW = `Chart.defaults.color = "${COLORS.faint}";
Chart.defaults.borderColor = "#8b94a333";
Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false });
for (const canvas of document.querySelectorAll("canvas")) new Chart(canvas, JSON.parse(canvas.dataset.chart));`;

/** Only this is taken as markup. All other content is text, and is escaped. */
export class Html {
  constructor(readonly markup: string) {}
}

export type Content = Html | string | false | undefined | Content[];

function markupOf(content: Content): string {
  if (Array.isArray(content)) return content.map(markupOf).join("");
  return content instanceof Html ? content.markup : escapeHtml(content || "");
}

export function html(parts: TemplateStringsArray, ...contents: Content[]): Html {
  return new Html(String.raw({ raw: parts }, ...contents.map(markupOf)));
}

export function section(title: string, content: Content, className = "wide"): Html {
  return html`<section class="${className}"><h2>${title}</h2>${content}</section>`;
}

export function table(head: string[], rows: string[][], className = ""): Html {
  const body = rows.map((row) => html`<tr>${row.map((text) => html`<td>${text}</td>`)}</tr>`);
  const top = html`<thead><tr>${head.map((text) => html`<th>${text}</th>`)}</tr></thead>`;
  return html`<table class="${className}">${top}<tbody>${body}</tbody></table>`;
}

export function chart(title: string, configuration: ChartConfiguration): Html {
  const canvas = html`<canvas role="img" aria-label="${title}" data-chart="${JSON.stringify(configuration)}"></canvas>`;
  return section(title, html`<div class="plot">${canvas}</div>`, "");
}

export function axis(text: string): { title: { display: true; text: string }; beginAtZero: true } {
  return { title: { display: true, text }, beginAtZero: true };
}

/** One file that needs nothing else, and may fetch nothing. */
export function page(title: string, subtitle: string, sections: Content): string {
  const library = readFileSync(workerPath("chart"), "utf8");
  return html`<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>${title}</title><style>${new Html(STYLE)}</style>
<h1>${title}</h1><div class="faint">${subtitle}</div><main>${sections}</main>
<script>${new Html(library)}</script><script>${new Html(DRAW)}</script></html>
`.markup;
}
