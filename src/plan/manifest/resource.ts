import { type Expr, given, type Test, when } from "../expr.js";
import type { Source } from "../plan.js";
import type { Call, Resource } from "./grammar/ingestion.js";
import type { Sets } from "./sets.js";
import type { Expressions } from "./sql.js";

type Read = (name: string, required?: boolean, orSelf?: boolean) => Expr;

/** A column that GraFlo's `dress` has turned into a name and a value. */
export interface Unpivoted {
  values: Map<string, Expr>;
  when: Test;
}

/** What the names mean at one level of a record, once its transforms have run. */
export class Scope {
  read: Read;
  readonly unpivoted: Unpivoted[] = [];
  /** The new names of `rename`. */
  readonly renamed = new Set<string>();
  /** This scope, and then those around it. */
  readonly chain: Scope[];

  constructor(
    readonly level: number,
    dropsEmpty: boolean,
    parent?: Scope,
    /** The key that this level's elements sit under. */
    readonly key?: Expr,
  ) {
    this.chain = [this, ...(parent?.chain ?? [])];
    this.read = (name, required = false, orSelf = false) => {
      const value: Expr = { op: "field", name, level, required, orSelf: orSelf && level > 0 };
      return dropsEmpty ? when(given(value), value) : value;
    };
  }

  /** `meaning` gives nothing for a name that stays as it was. */
  redefine(meaning: (before: Read, ...asked: Parameters<Read>) => Expr | undefined): void {
    const before = this.read;
    this.read = (...asked) => meaning(before, ...asked) ?? before(...asked);
  }

  holds(other: Scope): boolean {
    return other.chain.includes(this);
  }
}

/** A vertex step as edge steps refer to it. */
export interface End {
  step: number;
  set: number;
  scope: Scope;
  role?: string;
  /** Of one router's steps, a record takes only one. */
  router?: object;
  /** Adds a step that names the same vertex by these properties. */
  matching(fields: string[]): End;
  /** `matching` has been called. */
  isMatched?: boolean;
}

/** The source that a resource's pipeline is being compiled to, and what that needs of the manifest. */
export interface SourceDraft extends Sets, Pick<Source, "vertices" | "edges" | "levels" | "checks"> {
  transforms: (Call & { name: string })[];
  resource: Resource;
  expressions: Expressions;
  /** Only if one of the resource's connectors has a `where`. */
  kept?: Test;
  ends: End[];
  notices: string[];
}
