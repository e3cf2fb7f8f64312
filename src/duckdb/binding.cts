/** An ES import would parse each of the package's many files twice, which every command would wait for. */
import api = require("@duckdb/node-api");

export = { api };
