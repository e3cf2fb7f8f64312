import { type Expr, first, given, type Test } from "../expr.js";

export type Read = (name: string, required?: boolean, orSelf?: boolean) => Expr;

/** A column that a transform has turned into a name and a value. */
export interface Dressing {
  values: Map<string, Expr>;
  when: Test;
}

export const NOTHING: Expr = first([]);

/** What the names mean at one level of a record, once its transforms have run. */
export class Scope {
  read: Read;
  readonly dressings: Dressing[] = [];
  /** The new names of `rename`. */
  readonly renamed = new Set<string>();

  constructor(
    readonly level: number,
    dropsEmpty: boolean,
    readonly parent?: Scope,
    /** The key that this level's elements sit under. */
    readonly key?: Expr,
  ) {
    this.read = (name, required = false, orSelf = false) => {
      const value: Expr = { op: "field", name, level, required: required && level === 0, orSelf: orSelf && level > 0 };
      return dropsEmpty ? { op: "when", test: given(value), value } : value;
    };
  }

  /** `meaning` gives nothing for a name that stays as it was. */
  redefine(meaning: (before: Read, ...asked: Parameters<Read>) => Expr | undefined): void {
    const before = this.read;
    this.read = (...asked) => meaning(before, ...asked) ?? before(...asked);
  }

  /** This scope, and then those around it. */
  chain(): Scope[] {
    return [this, ...(this.parent?.chain() ?? [])];
  }

  holds(other: Scope): boolean {
    return other.chain().includes(this);
  }
}
