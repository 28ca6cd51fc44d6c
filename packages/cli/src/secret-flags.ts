import { readFileSync } from 'node:fs';
import { Option } from 'commander';

/** The secret is never an argument, which every user of the machine could read. */
export const jwtSecretFlag = () =>
  new Option(
    '--jwt-secret-file <path>',
    'a file that holds the secret of the tokens (default: $SERVERCONN_JWT_SECRET)',
  );

/** From the file if one is named, or else from the environment. */
export const readSecret = (file: string | undefined, variable: string): string | undefined =>
  file === undefined ? process.env[variable] : readFileSync(file, 'utf8').trim();

export const jwtSecretOf = ({ jwtSecretFile }: { jwtSecretFile?: string }) =>
  readSecret(jwtSecretFile, 'SERVERCONN_JWT_SECRET');
