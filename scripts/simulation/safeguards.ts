/** Ways to take one safeguard out of a simulated load, by breaking the part that it rests on. */
import type { ServerContext } from "../../src/destinations/serveraccess.js";
import { Ledger } from "../../src/staging/ledger.js";
import type { LedgerHeader } from "../../src/write/header.js";
import type { MemoryTarget } from "./target.js";

type Sabotage = (context: ServerContext, target: MemoryTarget) => void;

/** Hides the open transactions of this staging directory, or of the others. */
const hiding =
  (own: boolean): Sabotage =>
  ({ session }, target) => {
    const list = target.transactions.bind(target);
    target.transactions = async () =>
      (await list()).filter(({ tags }) => (tags.graphfold === session.context.tag) !== own);
  };

export const SAFEGUARDS = [
  "noting a chunk's start",
  "waiting for another load",
  "ending a killed run's transactions",
  "waiting for terminated statements",
  "checking the lease before a commit",
  "noticing a new lease",
  "noticing a restart",
  "noticing a restore from before the wipe",
  "deleting a torn node",
  "saving the ids of nodes with no key",
  "saving an IMPORT's baseline",
  "counting what was written",
  "the delete limit",
] as const;
export type Safeguard = (typeof SAFEGUARDS)[number];

const SABOTAGES: Record<Safeguard, Sabotage> = {
  "noting a chunk's start": ({ ledgerFile }) => {
    const { append } = ledgerFile;
    ledgerFile.append = async (text, isDurable) => (text.includes('"start"') ? undefined : append(text, isDurable));
  },
  "waiting for another load": hiding(false),
  "ending a killed run's transactions": hiding(true),
  "waiting for terminated statements": (_, target) => {
    target.awaitTerminated = async () => {};
  },
  "checking the lease before a commit": ({ session }) => {
    session.lease.isHeld = async () => true;
  },
  "noticing a new lease": ({ session: { lease } }) => {
    const [claim, isHeld] = [lease.claim.bind(lease), lease.isHeld.bind(lease)];
    let latest = "";
    lease.claim = async () => {
      const tags = await claim();
      latest = tags.lease;
      return { ...tags, lease: "always the same" };
    };
    lease.isHeld = () => isHeld(latest);
  },
  "noticing a restart": (_, target) => {
    target.startedAt = async () => "always the same";
  },
  "noticing a restore from before the wipe": (_, target) => {
    target.bookmarks = async () => [];
  },
  "deleting a torn node": (_, target) => {
    target.deleteBareNodes = undefined;
  },
  "saving the ids of nodes with no key": (context) => {
    context.idsFile = undefined;
  },
  "saving an IMPORT's baseline": (context) => {
    const { sharder } = context;
    context.sharder = (folded, lasts) => {
      const own = sharder(folded, lasts);
      return { ...own, save: (shards) => own.save({ ...shards, baseline: undefined }) };
    };
  },
  // The last counts are taken on trust: each is what the ledger expects.
  "counting what was written": ({ ledgerFile }, target) => {
    const [count, finish] = [target.count.bind(target), target.finish.bind(target)];
    target.finish = async (indexes) => {
      const expected = (await Ledger.read<LedgerHeader>(ledgerFile))?.header.expected ?? [];
      const trusted = new Map(expected.map((each) => [JSON.stringify(each.tally), each.count]));
      target.count = async (queries) =>
        (await count(queries)).map((found, index) => trusted.get(JSON.stringify(queries[index])) ?? found);
      return finish(indexes);
    };
  },
  "the delete limit": ({ settings }) => {
    settings.goal.maxDeletes = "unlimited";
  },
};

export function takeOut(safeguard: Safeguard, context: ServerContext, target: MemoryTarget): void {
  SABOTAGES[safeguard](context, target);
}
