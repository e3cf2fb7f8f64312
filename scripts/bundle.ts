import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build, type Plugin } from "esbuild";

// Node is slow to find and load hundreds of small files, and does so again in each thread.
const OUT = "dist/bin";
/** These find files of their own at run time, or are seldom loaded. */
const LEFT_OUT = [
  "@aws-sdk/*",
  "@bokuweb/zstd-wasm",
  "@duckdb/node-bindings",
  "@ladybugdb/*",
  "@platformatic/*",
  "avsc",
  "libsql",
  "mysql2",
  "ohm-js",
  "pg",
  "pg-copy-streams",
  "piscina",
  "proxy-agent",
  "snappy",
  "ws",
];
const REQUIRE_SHIM = 'import { createRequire as shim } from "node:module"; const require = shim(import.meta.url);';

/** It is a third of the driver's code, and only reactive sessions call it, which graphfold never opens. */
const WITHOUT_RXJS: Plugin = {
  name: "without-rxjs",
  setup(bundler) {
    bundler.onResolve({ filter: /^rxjs(\/|$)/ }, ({ path }) => ({ path, namespace: "empty" }));
    bundler.onLoad({ filter: /./, namespace: "empty" }, () => ({ contents: "" }));
  },
};

/** The source requires the client at run time, in a way that the bundler does not follow. */
const WITH_DUCKDB_CLIENT: Plugin = {
  name: "with-duckdb-client",
  setup(bundler) {
    bundler.onLoad({ filter: /duckdb[\\/]duck\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace("createRequire(import.meta.url)(", "require("),
      loader: "ts",
    }));
  },
};

function licenceOf(folder: string): string {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  return [`${name} ${version} (${license})`, ...files.map((file) => readFileSync(join(folder, file), "utf8"))].join(
    "\n\n",
  );
}

rmSync(OUT, { recursive: true, force: true });
const workers = readdirSync("workers").map((file) => ({ in: `workers/${file}`, out: file.replace(/\.ts$/, "") }));
const { metafile } = await build({
  entryPoints: [{ in: "src/cli/main.ts", out: "graphfold" }, ...workers],
  outdir: OUT,
  bundle: true,
  splitting: true,
  platform: "node",
  format: "esm",
  target: "node20",
  minifyWhitespace: true,
  minifySyntax: true,
  plugins: [WITHOUT_RXJS, WITH_DUCKDB_CLIENT],
  lineLimit: 200,
  external: LEFT_OUT,
  banner: { js: REQUIRE_SHIM },
  metafile: true,
});
// The report needs only this one file of its package.
const CHART = "node_modules/chart.js/dist/chart.umd.min.js";
writeFileSync(join(OUT, "chart.js"), readFileSync(CHART, "utf8").replace(/\/\/# sourceMappingURL.*/, ""));
const packages = new Set(
  [...Object.keys(metafile.inputs), CHART, "node_modules/@kurkle/color"].flatMap(
    (path) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? [],
  ),
);
writeFileSync(
  join(OUT, "LICENCES.txt"),
  [...packages]
    .sort()
    .map(licenceOf)
    .join(`\n${"-".repeat(80)}\n`),
);
