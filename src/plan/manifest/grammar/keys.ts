import * as z from "zod";
import { quoted, suggestion } from "../../../util/wording.js";
import { nameProblem } from "../../names.js";

/** An object that takes only these keys. `unsupported` lists the keys that only GraFlo takes here. */
export function keys<Shape extends z.ZodRawShape>(
  shape: Shape,
  unsupported: string[] = [],
): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) => {
      if (issue.code !== "unrecognized_keys") return undefined;
      // Without a space after its colon, a key takes its value along, and that may be a password.
      const key = (issue.keys[0] ?? "").replace(/:.+/s, ":…");
      return unsupported.includes(key)
        ? `${quoted(key)} is a GraFlo feature that graphfold does not support. Remove it to load the rest.`
        : `unknown key ${quoted(key)}.${suggestion(key, Object.keys(shape))}`;
    },
  });
}

/** Accepted so that GraFlo's manifests load. It has no effect on the graph. */
export const ignored = z.unknown().optional();

export const notes = { description: ignored, semantics: ignored };

/** Of a label, type or property. */
export const name = z.string().check(({ value, issues }) => {
  const problem = nameProblem(value);
  const message = `${quoted(value)} cannot be a name, since ${problem}. Choose another.`;
  if (problem) issues.push({ code: "custom", input: value, message });
});
export const names = z.array(name);
export const texts = z.array(z.string());
export const renames = z.record(z.string(), z.string());
