import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { fold } from "../../src/index.js";
import { folding, refusal, single } from "../support/folded.js";
import { cli, countsOf, project } from "../support/project.js";
import { lacksS3, startS3 } from "../support/s3.js";

const from = (sub_path, more) => single(["id", "name"], { regex: "", sub_path, ...more });
const TREE = {
  "a/1.csv": "id,name\n1,old\n",
  "a/2.csv": "name,id\nnew,1\n",
  "a/deep/3.csv": "id\n3\n",
  "a/.hidden.csv": "id\n4\n",
  "a/_SUCCESS": "",
};

test.each([
  ["a folder", from("a"), ['P{id:"1",name:"new"}']],
  ["a folder and those in it", from("a", { recursive: true }), ['P{id:"1",name:"new"}', 'P{id:"3"}']],
  ["a glob", from("a/**/[13].csv"), ['P{id:"1",name:"old"}', 'P{id:"3"}']],
])("%s is read in path order, each file by its own header", async (_, spec, nodes) => {
  expect((await folding(TREE, spec)).nodes).toEqual(nodes);
});

test("an https source is fetched again after a failure, and its signature is not shown", async () => {
  const made = project();
  const [key, cert] = [made.path("key.pem"), made.path("cert.pem")];
  const subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"];
  execFileSync("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", cert, ...subject], {
    stdio: "ignore",
  });
  const body = gzipSync("id,name\n1,Ada\n,none\n");
  let requests = 0;
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (_, response) => {
    if (++requests === 1) return response.writeHead(503).end();
    response.writeHead(200, { etag: '"v1"', "content-length": body.length });
    return requests === 3 ? response.write(body.subarray(0, 9), () => response.destroy()) : response.end(body);
  }).listen(0, "127.0.0.1");
  onTestFinished(() => server.close());
  await once(server, "listening");
  const url = `https://127.0.0.1:${server.address().port}/rows.csv.gz`;
  const { manifest, stagingDir, rejects, staged } = project({}, from(`${url}?signature=hush`));
  const run = () =>
    cli(["fold", manifest, "--staging-dir", stagingDir, "--max-rejects", "1", "--json"], {
      env: { NODE_EXTRA_CA_CERTS: cert },
    });
  expect(countsOf(JSON.parse((await run()).stdout))).toEqual({ P: 1 });
  expect(rejects()).toMatchObject([{ file: url, line: "3" }]);
  expect(staged("fold/fold.json")).not.toContain("hush");
  expect([requests, (await run()).code, requests]).toEqual([4, 0, 5]);
});

describe.skipIf(lacksS3)("an S3 server", () => {
  let s3 = null;
  beforeAll(async () => {
    s3 = await startS3();
    await s3.put("one/rows.csv", "id,name\n1,Ada\n");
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
    const files = readdirSync(stagingDir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    expect(code, stderr).toBe(0);
    expect(
      [stdout, stderr, ...files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1"))].join(),
    ).not.toContain("7731");
  });

  test.each([
    ["s3://data/one/", { secretAccessKey: "wrong-7731" }, /denied/],
    ["s3://absent/one/", {}, /does not exist/],
    ["s3://data/absent/", {}, /no file in/],
  ])("refuses %s with %j", async (url, change, message) => {
    const error = await refusal({}, from(url), { storage: { ...s3.storage, ...change } });
    expect(error).toMatchObject({ exitCode: 2, message: expect.stringMatching(message) });
    expect(error.message).not.toContain("7731");
  });
});
