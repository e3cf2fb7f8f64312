# A Neo4j that starts with your graph in it. It listens on loopback, and has no password.
#   GRAPH=/path/to/folder docker compose -f docker/compose.yaml up --detach --wait neo4j
# The folder has manifest.yaml and the files that it names. Without GRAPH, it is the library example.
services:
  # Fills the volume, unless that has a database already. To load again, first run: down --volumes
  fill:
    build: { context: .., dockerfile: docker/Dockerfile }
    # Only root can give the new files to the user that the server runs as.
    user: root
    volumes: ["${GRAPH:-../examples/library}:/data:ro", "store:/store"]
    entrypoint: ["sh", "-c"]
    command:
      - >-
        test -d /store/databases/neo4j ||
        exec node /graphfold/dist/bin/graphfold.js load manifest.yaml --offline /store --staging-dir /tmp/staging

  neo4j:
    image: neo4j:5.26-community
    depends_on:
      fill: { condition: service_completed_successfully }
    ports: ["127.0.0.1:7687:7687", "127.0.0.1:7474:7474"]
    volumes: ["store:/data"]
    environment:
      NEO4J_AUTH: none
      NEO4J_dbms_usage__report_enabled: "false"
    # Docker's default of 10 seconds can kill the server before it has closed its files.
    stop_grace_period: 2m
    healthcheck:
      test: ["CMD", "cypher-shell", "CALL db.awaitIndexes()"]
      interval: 5s
      retries: 60

  # An empty one, to load over Bolt.
  memgraph:
    image: memgraph/memgraph:${MEMGRAPH_VERSION:-3.12.0}
    ports: ["127.0.0.1:7688:7687"]
    command: ["--telemetry-enabled=false"]
    healthcheck:
      test: ["CMD-SHELL", "echo 'RETURN 1;' | mgconsole"]
      interval: 2s
      retries: 30

volumes:
  store:
