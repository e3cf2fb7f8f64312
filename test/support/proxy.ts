import { onTestFinished } from "vitest";
import { pack, TAGS } from "../../scripts/bolt/packstream.js";
import { BoltProxy, tagOf } from "../../scripts/bolt/proxy.js";

export async function startProxy(uri) {
  const proxy = await BoltProxy.start(uri);
  onTestFinished(() => proxy.close());
  return proxy;
}

export const commits = (pattern) => (message, link) => tagOf(message) === TAGS.COMMIT && pattern.test(link.statement);
export const runs = (pattern) => (message, link) => tagOf(message) === TAGS.RUN && pattern.test(link.statement);
export const NODE_WRITE = /CREATE \(n/;
/** Not the check of the account, which names the property twice. */
export const CONSTRAINT = /CREATE CONSTRAINT.*\(x\.`id`\) IS UNIQUE/;
export const EDGE_WRITE = /CREATE \(a/;

/** Lets `fault` handle the nth message that matches, once. It gets the usual handling as `pass`. */
export function at(proxy, matches, nth, fault) {
  const usual = proxy.handler;
  const state = { seen: 0, struck: false };
  proxy.handler = async (message, link) => {
    if (!matches(message, link) || ++state.seen !== nth) return usual(message, link);
    state.struck = true;
    return (await fault({ pass: () => usual(message, link), link, message })) ?? [];
  };
  return state;
}

export const loseReply = async ({ pass, link }) => {
  await pass();
  link.cut();
};

/** Plays Enterprise's block format: in every statement, a relationship's id is past 2^60 and `gap` from the next. */
export function widenRelationshipIds(proxy, gap) {
  proxy.handler = (message, link) => {
    if (tagOf(message) !== TAGS.RUN) return link.forward(message);
    const variables = [...link.statement.matchAll(/-\[(\w+)/g)].map(([, variable]) => variable);
    const widened = link.statement.replace(/\bid\((\w+)\)/g, (call, variable) =>
      variables.includes(variable) ? `(${call} * ${gap} + ${2n ** 60n})` : call,
    );
    const rest = message.subarray(message.indexOf(link.statement) + Buffer.byteLength(link.statement));
    return link.forward(Buffer.concat([message.subarray(0, 2), pack(widened), rest]));
  };
}
