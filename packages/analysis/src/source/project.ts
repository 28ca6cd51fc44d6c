import { existsSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { messageOf, quote, ServerConnError } from '#base';
import { Project, ts } from 'ts-morph';
import { isOurs, packageName } from './library.js';

/** A project's own code, and the compiler's view of it. */
export interface Source {
  checker: ts.TypeChecker;
  /** Every node that has this form, in the order of file names and then of the text. */
  all: <T extends ts.Node>(is: (node: ts.Node) => node is T) => T[];
}

const invalid = (message: string, cause?: unknown) =>
  new ServerConnError('INVALID_PROJECT', message, { cause });

function configPathOf(project: string): string {
  const given = resolve(project);
  const path =
    existsSync(given) && statSync(given).isDirectory() ? join(given, 'tsconfig.json') : given;
  if (existsSync(path)) return path;
  throw invalid(`There is no ${quote(path)}. Give the path of a tsconfig file, or of its folder.`);
}

function refuseErrors(configPath: string, diagnostics: readonly ts.Diagnostic[]): void {
  const [first] = diagnostics;
  if (!first) return;
  const { file, start = 0, messageText } = first;
  const line = file ? `, line ${file.getLineAndCharacterOfPosition(start).line + 1}` : '';
  const problem = ts.flattenDiagnosticMessageText(messageText, ' ');
  throw invalid(`Correct ${quote(file?.fileName ?? configPath)}${line}: ${quote(problem)}`);
}

function compile(configPath: string): ts.Program {
  try {
    return new Project({
      tsConfigFilePath: configPath,
      skipFileDependencyResolution: true,
    }).getProgram().compilerObject;
  } catch (cause) {
    throw invalid(`Correct ${quote(configPath)}: ${quote(messageOf(cause))}`, cause);
  }
}

/** Refuses a project that would pass the check only because it could not be read. */
export function openProject(project: string): Source {
  const configPath = configPathOf(project);
  const program = compile(configPath);
  refuseErrors(configPath, program.getConfigFileParsingDiagnostics());
  const files = program
    .getSourceFiles()
    .filter((file) => !file.isDeclarationFile && !file.fileName.includes('/node_modules/'))
    .filter((file) => !isOurs(file))
    .sort((a, b) => (a.fileName < b.fileName ? -1 : 1));
  if (files.length === 0) {
    throw invalid(
      `${quote(configPath)} includes no source files. If it only has "references", give one of those projects.`,
    );
  }

  const nodes: ts.Node[] = [];
  for (const file of files) {
    refuseErrors(configPath, program.getSyntacticDiagnostics(file));
    // Without recursion: a long chain of operators is deeper than the stack.
    const pending: ts.Node[] = [file];
    for (let node; (node = pending.pop());) {
      nodes.push(node);
      const children: ts.Node[] = [];
      node.forEachChild((child) => void children.push(child));
      while (children.length > 0) pending.push(children.pop()!);
    }
  }

  const checker = program.getTypeChecker();
  const all: Source['all'] = (is) => nodes.filter(is);
  for (const { moduleSpecifier: name } of [
    ...all(ts.isImportDeclaration),
    ...all(ts.isExportDeclaration),
  ]) {
    if (!name || !ts.isStringLiteral(name) || name.text !== packageName) continue;
    if (checker.getSymbolAtLocation(name)) continue;
    throw invalid(
      `The types of ${packageName} cannot be found from ${quote(name.getSourceFile().fileName)}. Install the dependencies in ${quote(dirname(configPath))}, and set "moduleResolution" to "nodenext" or "bundler".`,
    );
  }
  return { checker, all };
}
