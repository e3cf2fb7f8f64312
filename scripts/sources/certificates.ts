import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync } from "node:fs";
import { join } from "node:path";

/** Paths of PEM files. */
export interface Certificate {
  cert: string;
  key: string;
}

/** Writes `NAME.crt` and `NAME.key`. Without an `issuer`, the certificate is that of a new private authority. */
export function makeCertificate(folder: string, name: string, issuer?: Certificate, altNames?: string): Certificate {
  mkdirSync(folder, { recursive: true });
  const [cert, key] = [join(folder, `${name}.crt`), join(folder, `${name}.key`)];
  const args = [
    ...["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"],
    ...["-subj", `/CN=${name}`, "-out", cert, "-keyout", key],
    ...(issuer ? ["-CA", issuer.cert, "-CAkey", issuer.key, "-addext", "basicConstraints=critical,CA:FALSE"] : []),
    ...(altNames ? ["-addext", `subjectAltName=${altNames}`] : []),
  ];
  execFileSync("openssl", args, { stdio: "pipe" });
  chmodSync(key, 0o600);
  return { cert, key };
}
