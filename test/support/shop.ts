/** One small database, in SQL that PostgreSQL, MariaDB and SQLite all take, and the graph that it is. */
export const SHOP = `
  CREATE TABLE staff (id INT PRIMARY KEY, mail VARCHAR(20) NOT NULL UNIQUE, boss_id INT, FOREIGN KEY (boss_id) REFERENCES staff (id));
  CREATE TABLE shelf (room INT, place INT, PRIMARY KEY (room, place));
  CREATE TABLE "it'em; --" (sku VARCHAR(9) PRIMARY KEY, r INT, p INT, "bought \`by" VARCHAR(20),
    FOREIGN KEY (p, r) REFERENCES shelf (room, place), FOREIGN KEY ("bought \`by") REFERENCES staff (mail));
  CREATE TABLE likes (who INT NOT NULL, what VARCHAR(9) NOT NULL, stars INT, PRIMARY KEY (who, what),
    FOREIGN KEY (who) REFERENCES staff (id), FOREIGN KEY (what) REFERENCES "it'em; --" (sku));
  CREATE TABLE visit (staff_id INT, note VARCHAR(9), FOREIGN KEY (staff_id) REFERENCES staff (id));
  CREATE TABLE unused (id INT PRIMARY KEY);
  INSERT INTO staff VALUES (1, 'a@x', NULL), (2, 'b@x', 1);
  INSERT INTO shelf VALUES (1, 2), (2, 1);
  INSERT INTO "it'em; --" VALUES ('Total', 2, 1, 'b@x'), ('007', NULL, NULL, NULL);
  INSERT INTO likes VALUES (1, '007', 5);
  INSERT INTO visit VALUES (1, ''), (1, ''), (NULL, NULL)`;

const [ann, bo] = ['staff{id:1n,mail:"a@x"}', 'staff{boss_id:1n,id:2n,mail:"b@x"}'];
const [total, bond] = ['it\'em; --{bought `by:"b@x",p:1n,r:2n,sku:"Total"}', 'it\'em; --{sku:"007"}'];
const [shelf, visit] = ["shelf{place:2n,room:1n}", 'visit{note:"",staff_id:1n}'];

export const SHOP_GRAPH = {
  nodes: [ann, bo, total, bond, shelf, "shelf{place:1n,room:2n}", visit, visit, "visit{}"].sort(),
  edges: [
    `${bo}-BOSS{}->${ann}`,
    `${total}-HAS_SHELF{}->${shelf}`,
    `${total}-BOUGHT_BY{}->${bo}`,
    `${ann}-LIKES{stars:5n}->${bond}`,
    ...Array(2).fill(`${visit}-HAS_STAFF{}->${ann}`),
  ].sort(),
};
