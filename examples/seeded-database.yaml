# Copy to .github/workflows/, in a project that has graphfold among its dependencies and its graph in seed/.
name: Tests on a seeded database
on: [pull_request]
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - run: npm ci
      # The dump is cached, since tests change the data folder.
      - id: dump
        uses: actions/cache@v4
        with: { path: dump, key: "graph-${{ hashFiles('seed/**', 'package-lock.json') }}" }
      - if: steps.dump.outputs.cache-hit != 'true'
        run: npx graphfold export seed/manifest.yaml --format neo4j-dump --out dump
      - run: >-
          docker run --rm -v store:/data -v "$PWD/dump:/dumps" neo4j:5.26
          neo4j-admin database load neo4j --from-path=/dumps
      - run: >-
          docker run --detach -v store:/data -p 127.0.0.1:7687:7687
          -e NEO4J_AUTH=none -e NEO4J_dbms_usage__report_enabled=false --name neo4j neo4j:5.26
      - run: timeout 300 sh -c 'until docker exec neo4j cypher-shell "CALL db.awaitIndexes()"; do sleep 2; done'
      - run: npx graphfold verify seed/manifest.yaml --to bolt://127.0.0.1:7687
      - run: npm test
