import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { parse } from "csv-parse/sync";
import { onTestFinished } from "vitest";
import { stringify } from "yaml";

export const ROOT = resolve(import.meta.dirname, "../..");
export const EXECUTABLE = join(ROOT, "dist/bin/graphfold.js");
/** A folder of public data, which the project does not hold. */
export const TEST_DATA = process.env.GRAPHFOLD_TEST_DATA;

/** Each resource reads the files whose names start with its own, unless it brings a `connector`. */
export function manifestOf({ vertices, edges = [], resources, profile, ...rest }) {
  const entries = Object.entries(resources).map(([name, given]) => ({
    name,
    ...(Array.isArray(given) ? { pipeline: given } : given),
  }));
  return stringify({
    schema: { graph: { vertex_config: { vertices }, edge_config: { edges } }, db_profile: profile },
    ingestion_model: { resources: entries.map(({ connector: _, ...resource }) => resource), ...rest },
    bindings: {
      connectors: entries.map(({ name, connector }) => ({ regex: `^${name}`, resource_name: name, ...connector })),
    },
  });
}

/** "id:INT" as a declared property. */
export function typed(...specs) {
  return specs.map((spec) => {
    const [, name, type, list] = /^(.*?)(?::([A-Z]+)(\[\])?)?$/s.exec(spec);
    return list ? { name, type: "LIST", item_type: type } : type ? { name, type } : name;
  });
}

export const vertex = (name, identity, ...properties) => ({
  name,
  identity: [identity].flat(),
  properties: typed(...properties),
});

export const link = (type, key = "id") => [
  { vertex: type, role: "a", from: { [key]: "from" }, lookup_only: true },
  { vertex: type, role: "b", from: { [key]: "to" }, lookup_only: true },
  { edge: { source_role: "a", target_role: "b" } },
];

/** A temporary folder with these files, and with `manifest.yaml` if `spec` is given. */
export function project(files = {}, spec) {
  const folder = mkdtempSync(join(tmpdir(), "graphfold-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const path = (...names) => join(folder, ...names);
  const write = (name, contents) => {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), contents);
  };
  for (const [name, contents] of Object.entries(files)) write(name, contents);
  if (spec) write("manifest.yaml", manifestOf(spec));
  const stagingDir = path(".staging");
  const staged = (name) => readFileSync(join(stagingDir, name), "utf8");
  const rejects = () => parse(staged("rejects.csv"), { columns: true });
  return { folder, path, write, manifest: path("manifest.yaml"), stagingDir, staged, rejects };
}

/** Starts the real executable. `done` gives its exit code, signal and output. */
export function start(args, { env, command = [process.execPath, EXECUTABLE], ...options } = {}) {
  const child = spawn(command[0], [...command.slice(1), ...args], { ...options, env: { ...process.env, ...env } });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  const done = once(child, "close").then(([code, signal]) => ({ code, signal, ...output }));
  return { child, output, done };
}

export const cli = (args, options) => start(args, options).done;

export const failureOf = (promise) =>
  promise.then(
    () => Promise.reject(new Error("It should have failed.")),
    (error) => error,
  );

export const countsOf = ({ runs }, field = "folded") =>
  Object.fromEntries(runs.map((run) => [run.type.name ?? run.type.edge_id[2], run[field]]));

export function findProgram(name, ...more) {
  const folders = [...more, ...process.env.PATH.split(delimiter)];
  return folders.map((folder) => join(folder, name)).find(existsSync);
}
