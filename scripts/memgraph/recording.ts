/** Records what a real Memgraph answers through a proxy, and gives the same answers where there is no Memgraph. */
import { digest } from "../../src/util/digest.js";
import { message, pack, Structure, TAGS, unpack } from "../bolt/packstream.js";
import { type Handler, type Link, tagOf } from "../bolt/proxy.js";

/** A request, and the replies that it got as JSON. A statement's are those to RUN and then those to PULL. */
export type Exchange = [request: string, ...replies: string[]];

const UUID = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;
const TEMPORARY_FOLDER = /\/[^\s"]*graphfold-(test|memgraph)-\w+/g;
/** Requests that change something. A replay must make the same ones in the same order. */
const CHANGE = /^(CREATE|DROP|STORAGE|RECOVER|FREE|TERMINATE)|CREATE \(|DELETE| SET /;
/** The rows of these that graphfold reads. The others are about the machine, and would fill the recording. */
const KEPT_ROWS: [statement: string, name: RegExp][] = [
  ["SHOW CONFIG", /^(storage_(wal_enabled|mode|properties_on_edges|light_edge|floating_point.*)|data_recovery.*)$/],
  [
    "SHOW STORAGE INFO",
    /^((global_)?storage_mode|storage_isolation_level|database_uuid|edge_count|(peak_)?memory_res|memory_limit)$/,
  ],
];
/** Columns that are left empty: a flag's description, and what a transaction runs and since when. */
const BLANK_COLUMNS: [statement: string, columns: number[]][] = [
  ["SHOW CONFIG", [3]],
  ["SHOW TRANSACTIONS", [2, 5, 6]],
];
/** An integer ends in n, and a float in f. A text that looks like one gets an s. */
const NUMBER = /^(-?[\d.]+(e[+-]\d+)?|NaN|-?Infinity)[nf]s*$/;
const NAMES = new Map(Object.entries(TAGS).map(([name, tag]) => [tag as number, name]));

function toJson(value: unknown): string {
  return JSON.stringify(value, (_, each) => {
    if (typeof each === "bigint") return `${each}n`;
    if (typeof each === "number") return `${Object.is(each, -0) ? "-0" : each}f`;
    return typeof each === "string" && NUMBER.test(each) ? `${each}s` : each;
  });
}

function fromJson(json: string): Structure[] {
  return JSON.parse(json, (_, each) => {
    if (each?.tag !== undefined && each.fields) return new Structure(each.tag, each.fields);
    if (typeof each !== "string" || !NUMBER.test(each)) return each;
    const text = each.slice(0, -1);
    return each.endsWith("s") ? text : each.endsWith("n") ? BigInt(text) : Number(text);
  });
}

/** Parallel edges come in any order. */
function inAnyOrder(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inAnyOrder).sort()}]`;
  if (typeof value !== "object" || value === null) return toJson(value);
  return `{${Object.entries(value).map(([name, each]) => `${name}:${inAnyOrder(each)}`)}}`;
}

function trimmed(request: string, replies: Structure[]): Structure[] {
  return replies.flatMap(({ tag, fields: [first] }): Structure[] => {
    if (tag !== TAGS.RECORD) {
      const kept = Object.entries(first ?? {}).filter(([name]) => !/time$|^(t_|cost|run_id|notifications)/.test(name));
      return [new Structure(tag, [Object.fromEntries(kept)])];
    }
    const ruleFor = <T>(rules: [string, T][]): T | undefined => rules.find(([text]) => request.startsWith(text))?.[1];
    const row = (first as unknown[]).map((value, column) => (ruleFor(BLANK_COLUMNS)?.includes(column) ? null : value));
    return ruleFor(KEPT_ROWS)?.test(`${row[0]}`) === false ? [] : [new Structure(tag, [row])];
  });
}

interface LinkState {
  tags: string;
  statement?: Exchange;
  hasFailed?: boolean;
}

/** One test's talk with the server. Ids that the client draws at random are numbered as they first appear. */
export class Conversation {
  readonly exchanges: Exchange[] = [];
  /** Requests of a replay that the recording lacks. */
  readonly unknown: string[] = [];
  private readonly ids: string[] = [];
  private readonly links = new WeakMap<Link, LinkState>();

  changes(exchanges: Exchange[] = this.exchanges): string[] {
    return exchanges
      .map(([request]) => request)
      .filter((request) => CHANGE.test(request) && !/^[A-Z]+ after/.test(request));
  }

  readonly record: Handler = async (bytes, link) => {
    const [request, state] = this.describe(bytes, link);
    const replies = await link.forward(bytes);
    if (tagOf(replies[0] as Buffer) === TAGS.IGNORED) return replies;
    const exchange: Exchange = request === undefined && state.statement ? state.statement : [request ?? ""];
    if (request !== undefined) this.exchanges.push(exchange);
    if (tagOf(bytes) === TAGS.RUN) state.statement = exchange;
    exchange.push(this.masked(toJson(trimmed(exchange[0], replies.map(unpack))), false));
    return replies;
  };

  /** How often a load polls depends on its speed, so the last reply to a request serves again. */
  replay(recorded: Exchange[]): Handler {
    const left = [...recorded];
    return async (bytes, link) => {
      const [request, state] = this.describe(bytes, link);
      if (tagOf(bytes) === TAGS.RESET) state.hasFailed = false;
      if (state.hasFailed) return [message("IGNORED")];
      let json = request === undefined ? (state.statement?.splice(1, 1)[0] ?? "") : "";
      if (request !== undefined) {
        const place = left.findIndex(([each]) => each === request);
        const [found] = place < 0 ? [recorded.findLast(([each]) => each === request)] : left.splice(place, 1);
        this.exchanges.push([request]);
        if (tagOf(bytes) === TAGS.RUN) state.statement = [request, ...(found?.slice(2) ?? [])];
        json = found?.[1] ?? "";
      }
      if (!json && tagOf(bytes) !== TAGS.RESET) this.unknown.push(request ?? `PULL after ${link.statement}`);
      const replies = json
        ? fromJson(json.replace(/@ID(\d+)@/g, (mark, index) => this.ids[index] ?? mark)).map(pack)
        : [
            tagOf(bytes) === TAGS.RESET
              ? message("SUCCESS", {})
              : message("FAILURE", { code: "Unrecorded", message: "Unrecorded" }),
          ];
      state.hasFailed = tagOf(replies.at(-1) as Buffer) === TAGS.FAILURE;
      return replies;
    };
  }

  /** The request is nothing for a PULL, which belongs to its statement. */
  private describe(bytes: Buffer, link: Link): [request: string | undefined, state: LinkState] {
    const { tag, fields } = unpack(bytes);
    const state = this.links.get(link) ?? { tags: "" };
    this.links.set(link, state);
    const tagsIn = (extra: unknown): string => {
      const { graphfold = "", lease = "" } = (extra as { tx_metadata?: Record<string, string> }).tx_metadata ?? {};
      return this.masked(`${graphfold} ${lease}`.trim(), true);
    };
    if (tag === TAGS.PULL || tag === TAGS.DISCARD) return [undefined, state];
    if (tag === TAGS.RUN) {
      const parameters = Object.keys(fields[1] as object).length > 0 && digest(inAnyOrder(fields[1])).slice(0, 8);
      const notes = [parameters, state.tags || tagsIn(fields[2])].filter(Boolean).map((note) => ` // ${note}`);
      return [this.masked(`${fields[0]}`, true) + notes.join(""), state];
    }
    state.tags = tag === TAGS.BEGIN ? tagsIn(fields[0]) : "";
    const name = NAMES.get(tag) ?? `${tag}`;
    return [tag === TAGS.COMMIT ? `${name} after ${digest(state.statement?.[0] ?? "").slice(0, 8)}` : name, state];
  }

  private masked(text: string, isClients: boolean): string {
    return text.replace(TEMPORARY_FOLDER, "@FOLDER@").replace(UUID, (id) => {
      if (isClients && !this.ids.includes(id)) this.ids.push(id);
      return this.ids.includes(id) ? `@ID${this.ids.indexOf(id)}@` : id;
    });
  }
}
