import { ts } from 'ts-morph';
import { signaturesOf, libraryFunctionOf } from './library.js';
import type { Source } from './project.js';
import type { Values } from './values.js';

/** A call of one of our functions, or of XState's. */
export interface Use {
  call: ts.CallExpression;
  /** As `libraryFunctionOf` gives it. */
  name: string;
  /** The function's type. */
  type: ts.Type;
  args: readonly (ts.Expression | undefined)[];
}

export type Uses = Map<ts.Node, Use>;

export function findUses({ checker, all }: Source, values: Values): Uses {
  const typeOf = (node: ts.Node) => checker.getTypeAtLocation(node);

  /** Its own type; behind `any` or the user's own interface, also the types of what it was given. */
  function typesOf(callee: ts.Node): ts.Type[] {
    const type = checker.getApparentType(typeOf(callee).getNonNullableType());
    const isSettled = (declaration: ts.Declaration) =>
      declaration.getSourceFile().isDeclarationFile || 'body' in declaration;
    if (signaturesOf(type).some(isSettled)) return [type];
    const members = ts.isPropertyAccessExpression(callee)
      ? values
          .originsOf(callee.expression)
          .flatMap((object) => typeOf(object).getProperty(callee.name.text) ?? [])
          .map((member) => checker.getTypeOfSymbol(member))
      : [];
    return [type, ...values.originsOf(callee).map(typeOf), ...members];
  }

  function useOf(call: ts.CallExpression, callee: ts.Node, args: Use['args']): Use | undefined {
    for (const type of typesOf(callee)) {
      const name = libraryFunctionOf(type);
      if (name) return { call, name, type, args };
    }
    return undefined;
  }

  function indirectUseOf(call: ts.CallExpression): Use | undefined {
    if (!ts.isPropertyAccessExpression(call.expression)) return undefined;
    const { expression: callee, name } = call.expression;
    const args = call.arguments.slice(1);
    // A function bound to `this` alone keeps its type, and is found where it is called.
    if (name.text === 'call' || (name.text === 'bind' && args.length > 0))
      return useOf(call, callee, args);
    return name.text === 'apply' ? useOf(call, callee, []) : undefined;
  }

  const uses: Uses = new Map();
  for (const call of all(ts.isCallExpression)) {
    const use = useOf(call, call.expression, call.arguments) ?? indirectUseOf(call);
    if (use) uses.set(call, use);
  }
  return uses;
}
