import type { GroupCounts, Shape } from "../staging/folded.js";
import {
  answeredCounts,
  type CountAnswer,
  describeCount,
  expectationsFor,
  foldedCounts,
  mismatch,
} from "../targets/counts.js";
import type { CountQuery } from "../targets/target.js";

/** A database that is counted through its files. */
export interface Counter {
  count(query: CountQuery): number | Promise<number>;
  /** What to ask in place of a query that it cannot answer. Each must count all rows that the query does. */
  widen?(query: CountQuery): CountQuery[];
}

/** Counts by label and by type, and throws a mismatch. Returns how many of each group's rows the answers hold. */
export async function verifyCounts(shape: Shape, counter: Counter): Promise<GroupCounts> {
  const { count: ask, widen = (query) => [query] } = counter;
  const answers = new Map<string, CountAnswer>();
  for (const { query: narrow, count } of expectationsFor(shape, foldedCounts(shape))) {
    for (const query of widen(narrow)) {
      const answer = answers.get(JSON.stringify(query)) ?? { query, count: 0, found: await ask(query) };
      answers.set(JSON.stringify(query), { ...answer, count: answer.count + count });
    }
  }
  return answeredCounts(shape, expectExact([...answers.values()]), widen);
}

export function expectExact(answers: CountAnswer[]): CountAnswer[] {
  const wrong = answers.filter(({ count, found }) => count !== found);
  if (wrong.length > 0) throw mismatch(wrong.map(describeCount));
  return answers;
}
