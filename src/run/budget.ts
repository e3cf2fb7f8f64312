import * as z from "zod";
import { figure } from "../util/wording.js";

/** A number of rows, a share such as "10%", or no limit. */
export type Budget = number | `${number}%` | "unlimited";

const BUDGET = "a whole number, a share such as 10%, or unlimited";

export const budget: z.ZodType<Budget> = z.union(
  [
    z.int().min(0, BUDGET),
    z.literal("unlimited"),
    z.custom<`${number}%`>((text) => typeof text === "string" && /^(100|\d?\d(\.\d+)?)%$/.test(text), BUDGET),
  ],
  BUDGET,
);

export function isWithin(rows: number, limit: Budget, total: number): boolean {
  if (typeof limit === "number") return rows <= limit;
  return limit === "unlimited" || rows * 100 <= Number.parseFloat(limit) * total;
}

export function formatBudget(limit: Budget, total: number): string {
  return typeof limit === "number" ? figure(limit) : `${limit} of ${figure(total)}`;
}
