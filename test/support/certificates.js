import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export const hasOpenssl = !spawnSync('openssl', ['version']).error;

/** Writes `<name>.crt` and `<name>.key` for localhost. Without an `authority`, it signs itself. */
export function issueCertificate(directory, name, authority) {
  const [cert, key] = [`${name}.crt`, `${name}.key`];
  const signer = authority ? `-CA ${authority}.crt -CAkey ${authority}.key` : '';
  const command = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=${name} -addext subjectAltName=DNS:localhost -out ${cert} -keyout ${key} ${signer}`;
  execFileSync('openssl', command.trim().split(' '), { cwd: directory, stdio: 'ignore' });
  return { cert: readFileSync(join(directory, cert)), key: readFileSync(join(directory, key)) };
}
