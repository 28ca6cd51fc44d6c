export interface Check {
  name: string;
  result: 'ok' | 'warning' | 'problem';
  finding: string;
  cure?: string;
}

export const ok = (name: string, finding: string): Check => ({ name, result: 'ok', finding });

const fault =
  (result: Check['result']) =>
  (name: string, finding: string, cure: string): Check => ({ name, result, finding, cure });

export const warning = fault('warning');
export const problem = fault('problem');

/** The faults that were found, or else the one check that says there is none. */
export function faultsOr(faults: (Check | false | null)[], healthy: Check): Check[] {
  const found = faults.filter((check) => !!check);
  return found.length > 0 ? found : [healthy];
}
