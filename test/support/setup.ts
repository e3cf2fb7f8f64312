import { startNeo4j, stopNeo4j } from "../../scripts/neo4j/server.js";

export default async function setup({ provide }) {
  for (const name of ["URI", "USERNAME", "PASSWORD", "DATABASE"]) delete process.env[`NEO4J_${name}`];
  const server = await startNeo4j({ release: process.env.NEO4J_RELEASE });
  provide("neo4j", server);
  return () => stopNeo4j(server);
}
