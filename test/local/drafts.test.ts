import { join } from "node:path";
import { expect, test } from "vitest";
import { init, load } from "../../src/index.js";
import { DATASETS } from "../support/datasets.js";
import { countsOf, project, TEST_DATA } from "../support/project.js";

const edgesOf = ({ runs }) =>
  runs
    .flatMap(({ type: { edge_id } }) => (edge_id ? `${edge_id[0]} ${edge_id[2]} ${edge_id[1]}` : []))
    .sort()
    .join(", ");

test.each(Object.entries(DATASETS))(
  "%s gives the relationships that are meant, and loads",
  async (_, { files, edges }) => {
    const { folder, path, stagingDir } = project(files);
    const summary = await load(folder, { to: project().path("g.lbug"), stagingDir });
    expect([edgesOf(summary), summary.rejected]).toEqual([edges, 0]);
    expect(summary.notices.join()).toContain("graphfold init");
    const { manifest } = await init([folder], { out: path("m.yaml") });
    expect(manifest.split("\n").length).toBeLessThan(12 * Object.keys(files).length);
  },
);

test.skipIf(!TEST_DATA)("so do OpenFlights, which has no headers, and air-routes", { timeout: 200_000 }, async () => {
  const flights = await init([join(TEST_DATA, "data/openflights")]);
  expect([edgesOf(flights), flights.rejected, countsOf(flights).ROUTES]).toEqual([
    "Airport ROUTES Airport",
    0,
    67_663 - 423,
  ]);
  const routes = await init([join(TEST_DATA, "data/air-routes")]);
  expect([edgesOf(routes), countsOf(routes)]).toEqual([
    "Node contains Node, Node route Node",
    { Node: 3749, route: 50_637, contains: 7008 },
  ]);
});

test.each([
  [
    "a shop in camel case, with NULL",
    /types: \{orderID: INT, orderDate: DATETIME, freight: FLOAT\}.*unitPrice: FLOAT/s,
  ],
  [
    "a music store in Pascal case, saved in Germany",
    /date_format: "%d.%m.%Y".*HireDate: DATE.*decimal_separator: ",".*UnitPrice: FLOAT/s,
  ],
  ["a social network with a file for each type", /name: language, type: LIST.*creationDate: DATETIME/s],
])("%s gets its types", async (name, types) => {
  expect((await init([project(DATASETS[name].files).folder])).manifest).toMatch(types);
});
