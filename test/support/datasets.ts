/** Folders of tables with different habits, each with the relationships that its author means. */
import { seededRandom } from "../../src/generate/random.js";
import { range } from "../../src/util/lists.js";

const random = seededRandom(22);
const upTo = (most) => 1 + Math.floor(random() * most);
const table = (header, count, row, delimiter = ",") =>
  [header, ...range(count).map((index) => row(index + 1).join(delimiter)), ""].join("\n");
const code = (number) => `C${(number * 7919).toString(36).toUpperCase()}X`;
const day = () => `2024-0${upTo(9)}-1${upTo(9)}`;
const price = () => (upTo(400) / 4).toFixed(2);

export const DATASETS = {
  "a shop in camel case, with NULL": {
    files: {
      "categories.csv": table("categoryID,categoryName", 8, (id) => [id, `Kind ${id}`]),
      "shippers.csv": table("shipperID,companyName", 3, (id) => [id, `Carrier ${id}`]),
      "customers.csv": table("customerID,companyName,region", 30, (id) => [
        code(id),
        `Firm ${id}`,
        id % 3 ? "NULL" : "North",
      ]),
      "employees.csv": table("employeeID,lastName,extension,reportsTo", 9, (id) => [
        id,
        `Name ${id}`,
        upTo(9),
        id === 1 ? "NULL" : upTo(id - 1),
      ]),
      "products.csv": table("productID,productName,categoryID,unitPrice,unitsInStock,reorderLevel", 40, (id) => [
        id,
        `Thing ${id}`,
        upTo(8),
        price(),
        upTo(40),
        upTo(3),
      ]),
      "orders.csv": table("orderID,customerID,employeeID,orderDate,shipVia,freight", 100, (id) => [
        10_000 + id,
        code(upTo(30)),
        upTo(9),
        `${day()} 00:00:00.000`,
        upTo(3),
        price(),
      ]),
      "order-details.csv": table("orderID,productID,unitPrice,quantity", 200, (id) => [
        10_000 + Math.ceil(id / 2),
        20 * (id % 2) + upTo(20),
        price(),
        upTo(9),
      ]),
    },
    edges:
      "Employee REPORTS_TO Employee, Order HAS_CUSTOMER Customer, Order HAS_EMPLOYEE Employee, Order ORDER_DETAILS Product, Order SHIP_VIA Shipper, Product HAS_CATEGORY Category",
  },
  "an application's tables, all with id": {
    files: {
      "users.csv": table("id,email,role_id,login_count", 25, (id) => [id, `u${id}@example.org`, upTo(3), upTo(25)]),
      "tags.csv": table("id,name", 6, (id) => [id, `tag ${id}`]),
      "posts.csv": table("id,author_id,status_id,views,published", 50, (id) => [
        id,
        upTo(25),
        upTo(4),
        upTo(50),
        id % 2 === 0,
      ]),
      "comments.csv": table("id,post_id,created_by,parent_id,stars", 80, (id) => [
        id,
        upTo(50),
        upTo(25),
        id > 5 && id % 2 ? upTo(5) : "",
        upTo(5),
      ]),
      "post_tags.csv": table("id,post_id,tag_id", 50, (id) => [id, id, upTo(6)]),
    },
    edges: "Comment CREATED_BY User, Comment HAS_POST Post, Comment PARENT Comment, Post AUTHOR User, Post HAS_TAG Tag",
  },
  "a social network with a file for each type": {
    files: {
      "person_0_0.csv": table(
        "id|firstName|birthday|language",
        30,
        (id) => [id, `P${id}`, day(), id % 2 ? "en;de" : "en"],
        "|",
      ),
      "place_0_0.csv": table("id|name", 30, (id) => [id, `Town ${id}`], "|"),
      "forum_0_0.csv": table("id|title", 10, (id) => [id, `Forum ${id}`], "|"),
      "person_knows_person_0_0.csv": table(
        "Person.id|Person.id|creationDate",
        60,
        () => [upTo(30), upTo(30), `${day()}T10:00:00.000+0000`],
        "|",
      ),
      "person_isLocatedIn_place_0_0.csv": table("Person.id|Place.id", 30, (id) => [id, upTo(30)], "|"),
      "forum_hasMember_person_0_0.csv": table("Forum.id|Person.id|joinDate", 30, (id) => [upTo(10), id, day()], "|"),
    },
    edges: "Forum HAS_MEMBER Person, Person IS_LOCATED_IN Place, Person KNOWS Person",
  },
  "a music store in Pascal case, saved in Germany": {
    files: {
      "Artist.csv": table("ArtistId;Name", 12, (id) => [id, `Band ${id}`], ";"),
      "Album.csv": table("AlbumId;Title;ArtistId", 20, (id) => [id, `Record ${id}`, upTo(12)], ";"),
      "Track.csv": table(
        "TrackId;Name;AlbumId;Disc;UnitPrice",
        60,
        (id) => [id, `Song ${id}`, upTo(20), upTo(2), price().replace(".", ",")],
        ";",
      ),
      "Employee.csv": table(
        "EmployeeId;LastName;ManagerId;HireDate",
        8,
        (id) => [id, `Name ${id}`, id > 1 ? 1 : "", `1${id}.03.2020`],
        ";",
      ),
      "Customer.csv": table("CustomerId;PostalCode;SupportRepId", 40, (id) => [id, `0${1000 + id}`, 2 + upTo(3)], ";"),
      "Invoice.csv": table("InvoiceId;CustomerId;Total", 50, (id) => [id, upTo(40), upTo(20)], ";"),
      "InvoiceLine.csv": table(
        "InvoiceLineId;InvoiceId;TrackId;Quantity",
        90,
        (id) => [id, upTo(50), upTo(60), upTo(2)],
        ";",
      ),
    },
    edges:
      "Album HAS_ARTIST Artist, Customer SUPPORT_REP Employee, Employee MANAGER Employee, Invoice HAS_CUSTOMER Customer, InvoiceLine HAS_INVOICE Invoice, InvoiceLine HAS_TRACK Track, Track HAS_ALBUM Album",
  },
  "a warehouse in capitals, with codes for keys": {
    files: {
      "SITES.tsv": table("SITE_CODE\tCITY\tFLOORS", 10, (id) => [code(id), `City ${id}`, upTo(5)], "\t"),
      "DEPARTMENTS.tsv": table("DEPT_NO\tDNAME\tLOCATION", 5, (id) => [id, `Unit ${id}`, code(id + 2)], "\t"),
      "STAFF.tsv": table(
        "STAFF_NO\tGRADE\tDEPT_NO\tMGR",
        30,
        (id) => [id, upTo(5), upTo(5), id > 1 ? upTo(id - 1) : "\\N"],
        "\t",
      ),
      "SHIPMENTS.tsv": table("TO\tFROM\tPALLETS", 40, () => [code(upTo(10)), code(upTo(10)), upTo(5)], "\t"),
      "REVIEWS.tsv": table("STAFF_NO\tYEAR\tSCORE", 60, (id) => [Math.ceil(id / 2), 2020 + (id % 2), upTo(5)], "\t"),
    },
    edges:
      "Department LOCATION Site, Review HAS_STAFF Staff, Site SHIPMENTS Site, Staff DEPT Department, Staff MGR Staff",
  },
};
