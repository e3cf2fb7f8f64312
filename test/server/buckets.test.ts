import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { fold } from "../../src/index.js";
import { folding, refusal, single } from "../support/folded.js";
import { cli, countsOf, project } from "../support/project.js";
import { lacksS3, startS3 } from "../support/s3.js";
import { jobFiles, TABLES, tableFiles } from "../support/tables.js";
import { everythingIn, serve } from "../support/web.js";

const from = (sub_path, more) => single(["id", "name"], { regex: "", sub_path, ...more });

/** Folds in a process that sees none of the machine's AWS settings, but only these files and variables. */
function withoutKeys(args, files = {}, env = {}) {
  const { folder: cwd, path } = project(files);
  const inherited = Object.keys(process.env).filter((name) => name.startsWith("AWS_"));
  const clean = {
    ...Object.fromEntries(inherited.map((name) => [name, undefined])),
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_CONFIG_FILE: path("config"),
    AWS_SHARED_CREDENTIALS_FILE: path("credentials"),
  };
  return cli(["fold", "--json", ...args], { cwd, env: { ...clean, ...env } });
}

describe("a stand-in for S3", () => {
  const sendRows = (response) => response.writeHead(200, { etag: '"v1"', "content-length": 8 }).end("id:ID\n1\n");
  const nodes = ["--nodes", "P=s3://data/rows.csv"];

  test("is asked in the profile's region", async () => {
    const { origin, requests } = await serve(sendRows);
    const config = "[profile work]\nregion = eu-north-1\naws_access_key_id = id\naws_secret_access_key = secret\n";
    const { code, stderr } = await withoutKeys(
      [...nodes, "--s3-endpoint", origin],
      { config },
      { AWS_PROFILE: "work" },
    );
    expect(code, stderr).toBe(0);
    expect(requests.map(({ headers }) => headers.authorization.split("/")[2])).toEqual(["eu-north-1", "eu-north-1"]);
  });

  test.each([400, 403, 404])("that answers %i to a bucket in the path gets it in the host name", async (status) => {
    // It is its own proxy, so that the bucket's host name need not resolve.
    const { origin } = await serve((response, { headers }) =>
      headers.host.startsWith("data.") ? sendRows(response) : response.writeHead(status).end(),
    );
    const endpoint = origin.replace("127.0.0.1", "localhost");
    const { stdout, stderr } = await withoutKeys([...nodes, "--s3-endpoint", endpoint], {}, { HTTP_PROXY: origin });
    expect(countsOf(JSON.parse(stdout)), stderr).toEqual({ P: 1 });
  });

  test("whose object changes between the listing and the download stops the run", async () => {
    const { origin } = await serve((response, { headers }) =>
      headers["if-match"] === '"v1"' ? response.writeHead(412).end() : sendRows(response),
    );
    expect(await withoutKeys([...nodes, "--s3-endpoint", origin])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("s3://data/rows.csv changed while it was read"),
    });
  });
});

describe.skipIf(lacksS3)("an S3 server", () => {
  let s3 = null;
  beforeAll(async () => {
    s3 = await startS3();
    await s3.put("one/rows.csv", "id,name\n1,Ada\n");
    await s3.put("old.csv.bak", "id\n1\n");
  });
  afterAll(() => s3?.stop());

  test.each(["s3://data/one/rows.csv", "s3://data/one", "s3://data/one/", "s3://data/o*/r*.csv", "oss://data/one/"])(
    "serves %s",
    async (url) => {
      expect((await folding({}, from(url), { storage: s3.storage })).nodes).toEqual(['P{id:"1",name:"Ada"}']);
    },
  );

  test("lists a prefix of over 1,000 objects", async () => {
    for (let first = 0; first < 1020; first += 20) {
      await Promise.all(
        Array.from({ length: 20 }, (_, index) => s3.put(`many/${first + index}.csv`, `id\n${first + index}\n`)),
      );
    }
    expect((await folding({}, from("s3://data/many/"), { storage: s3.storage })).nodes).toHaveLength(1020);
  });

  test("changes the fingerprint with an object's ETag", async () => {
    const { manifest, stagingDir } = project({}, from("s3://data/changing.csv"));
    const run = () => fold(manifest, { stagingDir, storage: s3.storage });
    await s3.put("changing.csv", "id\n1\n");
    await run();
    expect((await run()).seconds.fold).toBe(0);
    await s3.put("changing.csv", "id\n1\n2\n");
    expect(countsOf(await run())).toEqual({ P: 2 });
  });

  test("takes keys from the environment, and stores none", async () => {
    const { manifest, stagingDir } = project({}, from("s3://data/one/"));
    const { accessKeyId, secretAccessKey, endpoint } = s3.storage;
    const env = {
      AWS_ACCESS_KEY_ID: accessKeyId,
      AWS_SECRET_ACCESS_KEY: secretAccessKey,
      AWS_PROFILE: "",
      AWS_EC2_METADATA_DISABLED: "true",
    };
    const { code, stdout, stderr } = await cli(
      ["fold", manifest, "--staging-dir", stagingDir, "--s3-endpoint", endpoint],
      { env },
    );
    expect(code, stderr).toBe(0);
    expect(stdout + stderr + everythingIn(stagingDir)).not.toContain("7731");
  });

  test("reads a public bucket with no keys, and says that a private one needs them", async () => {
    await s3.put("public/rows.csv", "id:ID\n1\n", { Bucket: "open" });
    const run = (url) => withoutKeys(["--nodes", `P=${url}`, "--s3-endpoint", s3.storage.endpoint]);
    expect(countsOf(JSON.parse((await run("s3://open/public/")).stdout))).toEqual({ P: 1 });
    expect(await run("s3://data/one/")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("There are no keys"),
    });
  });

  test.each(["encoded/rows.csv", "encoded/rows.csv.gz"])("reads %s with Content-Encoding: gzip", async (key) => {
    await s3.put(key, gzipSync("id\n1\n"), { ContentEncoding: "gzip" });
    expect((await folding({}, from(`s3://data/${key}`), { storage: s3.storage })).nodes).toEqual(['P{id:"1"}']);
  });

  const putAll = (prefix, files) => Promise.all(Object.entries(files).map(([key, body]) => s3.put(prefix + key, body)));

  test.each(TABLES)("refuses a $format table by name, however its files are reached", async (table) => {
    const { format, partition } = table;
    await putAll(`${format[0]}/`, await tableFiles(table));
    for (const key of ["lake/t", "lake/t/", partition, `${partition}/part-0.parquet`, "lake/**/*.parquet"]) {
      const { message } = await refusal({}, from(`s3://data/${format[0]}/${key}`), { storage: s3.storage });
      expect(message).toMatch(new RegExp(`s3://data/./lake/t/ is an? ${format} table`));
    }
  });

  test("leaves out the unfinished work of a job", async () => {
    await putAll("", await jobFiles());
    for (const key of ["spark/**/*.parquet", "spark/o"]) {
      const spec = single(["id"], { regex: "", sub_path: `s3://data/${key}`, recursive: true });
      expect((await folding({}, spec, { storage: s3.storage })).nodes).toEqual(["P{id:1n}"]);
    }
  });

  describe("with brackets in its keys", () => {
    const keys = [
      "odd/a (1).csv",
      "odd/b[1].csv",
      "odd/b1.csv",
      "odd/run (2)/c.csv",
      "odd/[x]/d.csv",
      "odd/part-0",
      "odd/part-1",
    ];
    beforeAll(() => Promise.all(keys.map((key, index) => s3.put(key, `id\n${index}\n`))));

    test.each([
      ["a (1).csv", [0]],
      ["b[1].csv", [1]],
      ["b[0-9].csv", [2]],
      ["a (*).csv", [0]],
      ["run (2)", [3]],
      ["run (2)/*.csv", [3]],
      ["[x]/", [4]],
      ["[x]/*.csv", [4]],
      ["part-", [5, 6]],
    ])("finds %s", async (location, ids) => {
      const { nodes } = await folding({}, from(`s3://data/odd/${location}`), { storage: s3.storage });
      expect(nodes).toEqual(ids.map((id) => `P{id:"${id}"}`));
    });
  });

  test.each([
    ["s3://data/one/", { secretAccessKey: "wrong-7731" }, /denied/],
    ["s3://absent/one/", {}, /does not exist/],
    ["s3://data/absent/", {}, /no file in/],
    ["s3://data/old.csv", {}, /no file in/],
  ])("refuses %s with %j", async (url, change, message) => {
    const error = await refusal({}, from(url), { storage: { ...s3.storage, ...change } });
    expect(error).toMatchObject({ exitCode: 2, message: expect.stringMatching(message) });
    expect(error.message).not.toContain("7731");
  });
});
