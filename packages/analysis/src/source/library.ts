import { existsSync, readFileSync } from 'node:fs';
import { ts } from 'ts-morph';

export const packageName = 'xstate-serverconn';

const verdicts = new WeakMap<ts.SourceFile, boolean>();

/** By its manifest, since a linked or aliased package can be in a folder of any name. */
export function isOurs(file: ts.SourceFile): boolean {
  if (!verdicts.has(file)) {
    const root = /^(.*)\/packages\/runtime\/(?:dist|src)\//.exec(file.fileName)?.[1];
    const manifest = `${root}/package.json`;
    verdicts.set(
      file,
      root !== undefined &&
        existsSync(manifest) &&
        (JSON.parse(readFileSync(manifest, 'utf8')) as { name?: string }).name === packageName,
    );
  }
  return verdicts.get(file)!;
}

export const alternativesOf = (type: ts.Type): ts.Type[] => (type.isUnion() ? type.types : [type]);

/** Where the functions of this type are declared. No renaming or passing about changes that. */
export const signaturesOf = (type: ts.Type): ts.Declaration[] =>
  alternativesOf(type)
    .flatMap((one) => [...one.getCallSignatures(), ...one.getConstructSignatures()])
    .flatMap(({ declaration }) => declaration ?? []);

const declaredName = (node: ts.Node) => ts.getNameOfDeclaration(node as ts.Declaration)?.getText();

function libraryNameOf(declaration: ts.Declaration): string | undefined {
  const { parent } = declaration;
  const file = declaration.getSourceFile();
  if (file.fileName.includes('/xstate/dist/'))
    return `xstate.${declaredName(declaration) ?? declaredName(parent)}`;
  if (!isOurs(file)) return undefined;
  if (ts.isFunctionDeclaration(declaration)) return declaredName(declaration);
  if (!ts.isInterfaceDeclaration(parent)) return undefined;
  return [declaredName(parent), declaredName(declaration)].filter(Boolean).join('.');
}

/** For a function of ours or XState's: `sendToServer`, `Runtime.send`, `xstate.createMachine`. */
export const libraryFunctionOf = (type: ts.Type): string | undefined =>
  signaturesOf(type).map(libraryNameOf).find(Boolean);
