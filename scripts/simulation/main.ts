import { Command } from "commander";
import { groupBy } from "../../src/util/lists.js";
import { figure } from "../../src/util/wording.js";
import { simulate } from "./simulation.js";

const options = new Command("simulate")
  .description("Runs seeded loads into an in-memory server while faults strike, and checks each against a naive model.")
  .option("--faults <count>", "how many to strike in all", Number, 10_000)
  .option("--from <seed>", "the first seed", Number, 1)
  .option("--seed <seed>", "replays one load, and prints what happened in it", Number)
  .parse()
  .opts<{ faults: number; from: number; seed?: number }>();

function formatCounts(names: string[]): string {
  return [...groupBy(names.toSorted(), (name) => name)]
    .map(([name, all]) => `  ${figure(all.length).padStart(7)} ${name}`)
    .join("\n");
}

const [faults, outcomes]: [string[], string[]] = [[], []];
for (let seed = options.seed ?? options.from; faults.length < options.faults; seed++) {
  const verdict = await simulate(seed);
  faults.push(...verdict.faults);
  outcomes.push(verdict.outcome);
  if (verdict.violation) {
    console.error(`Seed ${seed} fails. ${verdict.violation}\nReplay it with: npm run simulate -- --seed ${seed}`);
    process.exitCode = 1;
  }
  if (options.seed !== undefined) console.log(verdict.trace.join("\n"));
  if (options.seed !== undefined || verdict.violation) break;
}
if (options.seed === undefined && !process.exitCode)
  console.log(
    `${figure(faults.length)} faults in ${figure(outcomes.length)} loads, and no difference.\n${formatCounts(faults)}\nThe loads ended so:\n${formatCounts(outcomes)}`,
  );
