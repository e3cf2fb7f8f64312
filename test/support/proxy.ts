import { onTestFinished } from "vitest";
import { TAGS } from "../../scripts/bolt/packstream.js";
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
