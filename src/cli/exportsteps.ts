import type { ExportSummary } from "../index.js";
import { shownUrl } from "../sources/found.js";
import { shellWord } from "../util/wording.js";

/** The flags of `export` that `verify` does not take, or that would make it fold again. */
const WITH_VALUE = /^--(format|out|dialect|server-dir)(=|$)/;
const SWITCHES = ["--no-schema", "--restart"];

/** The same input and the same flags, so that it finds the same fold. */
function verifyCommand(words: string[]): string {
  const isValue = (index: number): boolean => WITH_VALUE.exec(words[index - 1] ?? "")?.[2] === "";
  const kept = words.filter((word, index) => !WITH_VALUE.test(word) && !SWITCHES.includes(word) && !isValue(index));
  return ["graphfold", "verify", ...kept.map(shownUrl), "--to", "URI"].map(shellWord).join(" ");
}

/** `words` are the arguments that `export` was given. */
export function describeSteps({ command, nextSteps }: ExportSummary, words: string[]): string {
  if (!nextSteps) return `Load it with:\n${command}`;
  const steps = nextSteps.map((step) => (step.command ? `${step.advice}:\n  ${step.command}` : `${step.advice}.`));
  return [
    "",
    ...steps,
    `Then prove that the server holds the input. If that came through a pipe, pipe it in again:\n  ${verifyCommand(words)}`,
  ].join("\n");
}
