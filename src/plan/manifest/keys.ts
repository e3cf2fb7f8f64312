import { z } from "zod";
import { quoted, suggestion } from "../../wording.js";

/** An object that takes only these keys. `lacking` lists the GraFlo keys that belong here and are not supported. */
export function keys<Shape extends z.ZodRawShape>(
  shape: Shape,
  lacking: string[] = [],
): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) => {
      if (issue.code !== "unrecognized_keys") return undefined;
      const [key = ""] = issue.keys;
      return lacking.includes(key)
        ? `${quoted(key)} is a GraFlo feature that graphfold does not support. Remove it to load the rest.`
        : `unknown key ${quoted(key)}.${suggestion(key, Object.keys(shape))}`;
    },
  });
}

/** Accepted so that GraFlo's manifests load. It has no effect on the graph. */
export const ignored = z.unknown().optional();
