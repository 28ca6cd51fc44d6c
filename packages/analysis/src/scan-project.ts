import { parseOptions, ServerConnError } from '#base';
import * as v from 'valibot';
import type { AnalysisOptions, Scan } from './interactions.js';

const analysisOptions = v.strictObject({
  project: v.pipe(v.string(), v.nonEmpty('must be the path of a tsconfig file, or of its folder')),
});

/** The only way into `source/`, all of which needs the optional ts-morph. */
export async function scanProject(caller: string, options: AnalysisOptions): Promise<Scan> {
  const { project } = parseOptions(caller, analysisOptions, options);
  await import('ts-morph').catch((cause: unknown) => {
    throw new ServerConnError(
      'MISSING_DEPENDENCY',
      'Reading the source needs ts-morph, which could not be loaded. Run: npm install ts-morph@29',
      { cause },
    );
  });
  const { scan } = await import('./source/scan.js');
  return scan(project);
}
