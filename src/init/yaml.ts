import { Document, isSeq, visit } from "yaml";

/** Each list of names, and each step, edge and connector, takes one line. */
export function renderObject(manifest: object, heading: string): string {
  const document = new Document(manifest, { aliasDuplicateObjects: false });
  visit(document, {
    Pair(_, { key, value }) {
      if (!isSeq(value) || /^(vertices|resources)$/.test(`${key}`)) return;
      const hasOneLineEach = /^(pipeline|edges|connectors)$/.test(`${key}`);
      for (const node of hasOneLineEach ? value.items : [value]) Object.assign(node as object, { flow: true });
    },
  });
  document.commentBefore = ` ${heading}`;
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}
