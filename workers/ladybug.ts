import { Engine } from "../src/targets/ladybug/engine.js";
import { serveParent } from "../src/util/child.js";
import { messageOf } from "../src/util/errors.js";

const engine = new Engine();

serveParent({
  run: ([method, ...args]: [keyof Engine, ...unknown[]]) =>
    Reflect.apply(engine[method], engine, args).catch((error: unknown) => {
      throw new Error(messageOf(error).trim());
    }),
});
