import { quote, ServerConnError, type Logger } from '#base';
import * as v from 'valibot';

export const confinementOption = v.strictObject({
  project: v.pipe(v.string(), v.nonEmpty('must be the path of a tsconfig file, or of its folder')),
  strict: v.optional(v.boolean(), false),
});

const maxListed = 50;

/** A check that cannot run is an error, strict or not: silence would read as a pass. */
export async function enforceConfinement(
  { project, strict }: v.InferOutput<typeof confinementOption>,
  logger: Logger,
): Promise<void> {
  const { checkConfinement } = await import('#analysis');
  const findings = await checkConfinement({ project });
  if (!strict) {
    for (const { message, ...fields } of findings) logger.warn(fields, message);
  } else if (findings.length > 0) {
    const lines = findings
      .slice(0, maxListed)
      .map(
        ({ file, line, scope, kind, message }) =>
          `${quote(`${file}:${line}`)} in ${quote(scope)}, ${kind}: ${message}`,
      );
    if (findings.length > maxListed)
      lines.push(`"serverconn check" lists the other ${findings.length - maxListed}.`);
    throw new ServerConnError(
      'CONFINEMENT_VIOLATED',
      ['The confinement check failed.', ...lines].join('\n'),
    );
  }
}
