import { groupBy } from '#base';
import { ts } from 'ts-morph';
import { signaturesOf } from './library.js';
import type { Source } from './project.js';

const { EqualsToken, QuestionQuestionEqualsToken, QuestionQuestionToken, BarBarToken } =
  ts.SyntaxKind;

export const isAccess = (node: ts.Node) =>
  ts.isPropertyAccessExpression(node) || ts.isElementAccessExpression(node);

export const isInvocation = (node: ts.Node) =>
  ts.isCallExpression(node) || ts.isNewExpression(node);

const isWrapper = (node: ts.Node) =>
  ts.isParenthesizedExpression(node) ||
  ts.isAssertionExpression(node) ||
  ts.isSatisfiesExpression(node) ||
  ts.isNonNullExpression(node) ||
  ts.isAwaitExpression(node);

function resultsOf(node: ts.Node): ts.Node[] {
  const body = ts.isFunctionLike(node) && 'body' in node ? node.body : undefined;
  if (!body || !ts.isBlock(body)) return body ? [body] : [];
  const results: ts.Node[] = [];
  const search = (child: ts.Node): void => {
    if (ts.isReturnStatement(child) && child.expression) results.push(child.expression);
    else if (!ts.isFunctionLike(child) && !ts.isExpression(child)) child.forEachChild(search);
  };
  search(body);
  return results;
}

/** An array's element has no name, and nor has a property whose key is not known. */
type Member = [name: string | undefined, value: ts.Node];

/** Traces an expression back to the code that made its value. */
export class Values {
  readonly #checker: ts.TypeChecker;
  /** By declaration: what is assigned to it, or passed for it. */
  readonly #given: Map<ts.Node, [declaration: ts.Node, value: ts.Node][]>;
  readonly #origins = new Map<ts.Node, ts.Node[]>();

  /** With `parameters`, a parameter holds the arguments of all its callers at once. */
  constructor({ checker, all }: Source, { parameters }: { parameters: boolean }) {
    this.#checker = checker;
    const assigned = all(ts.isBinaryExpression)
      .filter(({ operatorToken: { kind } }) =>
        [EqualsToken, QuestionQuestionEqualsToken].includes(kind),
      )
      .flatMap(({ left, right }) =>
        this.#declarationsOf(left)
          .filter((declaration) => parameters || !ts.isParameter(declaration))
          .map((declaration): [ts.Node, ts.Node] => [declaration, right]),
      );
    const passed = (parameters ? all(isInvocation) : []).flatMap((call) =>
      signaturesOf(checker.getTypeAtLocation(call.expression))
        .filter((callee) => !callee.getSourceFile().isDeclarationFile)
        .flatMap((callee) => (ts.isFunctionLike(callee) ? [...callee.parameters.entries()] : []))
        .flatMap(([position, parameter]): [ts.Node, ts.Node][] => {
          const argument = call.arguments?.[position] ?? parameter.initializer;
          return argument ? [[parameter, argument]] : [];
        }),
    );
    this.#given = groupBy([...assigned, ...passed], ([declaration]) => declaration);
  }

  /** The ends of the trail: literals, functions, library calls, and whatever leads no further. */
  originsOf(node: ts.Node): ts.Node[] {
    if (!this.#origins.has(node)) {
      // A cycle adds nothing.
      this.#origins.set(node, []);
      const sources = this.sourcesOf(node);
      const origins = new Set(sources.flatMap((source) => this.originsOf(source)));
      this.#origins.set(node, origins.size > 0 ? [...origins] : [node]);
    }
    return this.#origins.get(node)!;
  }

  /** One step back. */
  sourcesOf(node: ts.Node): ts.Node[] {
    if (isWrapper(node)) return [node.expression];
    if (ts.isConditionalExpression(node)) return [node.whenTrue, node.whenFalse];
    if (ts.isBinaryExpression(node)) {
      const { kind } = node.operatorToken;
      if (kind === ts.SyntaxKind.AmpersandAmpersandToken) return [node.right];
      return [QuestionQuestionToken, BarBarToken].includes(kind) ? [node.left, node.right] : [];
    }
    if (ts.isCallExpression(node)) {
      if (node.expression.getText() === 'Object.freeze') return [...node.arguments];
      return this.originsOf(node.expression).flatMap(resultsOf);
    }
    if (ts.isElementAccessExpression(node)) {
      const key = this.#checker.getTypeAtLocation(node.argumentExpression);
      return this.#membersOf(node.expression)
        .filter(([name]) => !key.isStringLiteral() || name === key.value)
        .map(([, value]) => value);
    }
    if (ts.isPropertyAccessExpression(node)) {
      const members = this.propertyOf(node.expression, node.name.text);
      if (members.length > 0) return members;
    } else if (!ts.isIdentifier(node)) return [];
    return this.#declarationsOf(node).flatMap((declaration) => this.#heldBy(declaration));
  }

  propertyOf(object: ts.Node, name: string): ts.Node[] {
    return this.#membersOf(object).flatMap(([key, value]) => (key === name ? [value] : []));
  }

  /** The named values of an object literal, or the exports of a module. */
  entriesOf(object: ts.Node): [string, ts.Node][] {
    return this.#membersOf(object).filter((entry): entry is [string, ts.Node] => !!entry[0]);
  }

  #membersOf(object: ts.Node, seen = new Set<ts.Node>()): Member[] {
    return this.originsOf(object).flatMap((origin) => {
      if (seen.has(origin)) return [];
      seen.add(origin);
      if (ts.isObjectLiteralExpression(origin)) return this.#listed(origin.properties, seen);
      if (ts.isArrayLiteralExpression(origin)) return this.#listed(origin.elements, seen);
      return ts.isIdentifier(origin) ? this.#exportsOf(origin) : [];
    });
  }

  #listed(members: readonly ts.Node[], seen: Set<ts.Node>): Member[] {
    return members.flatMap((member): Member[] => {
      if (ts.isSpreadAssignment(member) || ts.isSpreadElement(member))
        return this.#membersOf(member.expression, seen);
      if (!ts.isObjectLiteralElement(member)) return [[undefined, member]];
      const name = this.#keyOf(member.name!);
      return this.#heldBy(member).map((value) => [name, value]);
    });
  }

  /** For the name of an `import * as`. */
  #exportsOf(namespace: ts.Identifier): Member[] {
    return this.#declarationsOf(namespace)
      .filter(ts.isSourceFile)
      .flatMap((file) => this.#checker.getExportsOfModule(this.#checker.getSymbolAtLocation(file)!))
      .flatMap((symbol) =>
        this.#declared(symbol)
          .flatMap((declaration) => this.#heldBy(declaration))
          .map((value): Member => [symbol.name, value]),
      );
  }

  #keyOf(name: ts.PropertyName): string | undefined {
    if (!ts.isComputedPropertyName(name)) return name.text;
    const type = this.#checker.getTypeAtLocation(name.expression);
    return type.isStringLiteral() ? type.value : undefined;
  }

  #declarationsOf(node: ts.Node): ts.Declaration[] {
    return this.#declared(
      ts.isShorthandPropertyAssignment(node.parent)
        ? this.#checker.getShorthandAssignmentValueSymbol(node.parent)
        : this.#checker.getSymbolAtLocation(node),
    );
  }

  #declared(symbol: ts.Symbol | undefined): ts.Declaration[] {
    const isAlias = symbol && symbol.flags & ts.SymbolFlags.Alias;
    return (isAlias ? this.#checker.getAliasedSymbol(symbol) : symbol)?.declarations ?? [];
  }

  /** The expressions whose values a declaration may hold. */
  #heldBy(declaration: ts.Node): ts.Node[] {
    if (declaration.getSourceFile().isDeclarationFile) return [];
    if (ts.isGetAccessor(declaration)) return resultsOf(declaration);
    if (ts.isFunctionLike(declaration)) return 'body' in declaration ? [declaration] : [];
    if (ts.isShorthandPropertyAssignment(declaration)) return [declaration.name];
    if (ts.isExportAssignment(declaration)) return [declaration.expression];
    const given = this.#given.get(declaration)?.map(([, value]) => value) ?? [];
    if (ts.isBindingElement(declaration)) {
      const key = this.#keyOf(declaration.propertyName ?? (declaration.name as ts.Identifier));
      const objects = key === undefined ? [] : this.#heldBy(declaration.parent.parent);
      return [...objects.flatMap((object) => this.propertyOf(object, key!)), ...given];
    }
    const loop = declaration.parent?.parent;
    if (ts.isVariableDeclaration(declaration) && loop && ts.isForOfStatement(loop))
      return this.#membersOf(loop.expression).map(([, value]) => value);
    const { initializer } = declaration as { initializer?: ts.Node };
    return initializer && !ts.isParameter(declaration) ? [initializer, ...given] : given;
  }
}
