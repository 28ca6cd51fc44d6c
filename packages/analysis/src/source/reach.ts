import { ts } from 'ts-morph';
import type { Use, Uses } from './uses.js';
import { isAccess, isInvocation, type Values } from './values.js';

/** What these hold belongs to others. */
const boundaries = new Set([
  'createRuntime',
  'Runtime.addRoutes',
  'fromRuntime',
  'route',
  'handle',
]);

/** These send when they are called. The rest make actions and logic, which a machine runs. */
const actsAtOnce = ({ name }: Use) => name.startsWith('Runtime.') || name === 'ClientMethod';

/**
 * The uses that belong to a machine or a handler: those in its text, and in the actions, logic,
 * children and functions that it is made of. A function that it merely calls is not part of it,
 * though what that function returns may be.
 */
export function reachOf(
  root: ts.Node,
  { checker, values, uses }: { checker: ts.TypeChecker; values: Values; uses: Uses },
): Set<Use> {
  const reached = new Set<Use>();
  const seen = { running: new Set<ts.Node>(), building: new Set<ts.Node>() };

  /** Given to `map` or `then`, say, and not to something that makes an action or logic of it. */
  function isCallback({ parent }: ts.Node): boolean {
    if (!isInvocation(parent) || boundaries.has(uses.get(parent)?.name ?? '')) return false;
    const made = checker.getTypeAtLocation(parent);
    return made.getCallSignatures().length === 0 && !made.getProperty('transition');
  }

  /** A library's member stands for its object, as in `machine.provide` or `method.bind`. */
  function follow(reference: ts.Node): void {
    const sources = values.sourcesOf(reference);
    if (sources.length === 0 && isAccess(reference)) follow(reference.expression);
    for (const source of sources) visit(source, false);
  }

  /** The code inside a reference, such as `make(x)` in `make(x).part`. */
  function visitWithin(reference: ts.Node, running: boolean): void {
    if (isAccess(reference)) visitWithin(reference.expression, running);
    else if (!ts.isIdentifier(reference)) visit(reference, running);
  }

  /** `running`: the node is in a function that runs later, not in the code that builds the root. */
  function visit(node: ts.Node, running: boolean): void {
    const visited = running ? seen.running : seen.building;
    if (ts.isTypeNode(node) || visited.has(node)) return;
    visited.add(node);
    if (ts.isIdentifier(node) || isAccess(node)) {
      visitWithin(node, running);
      return follow(node);
    }
    if (!ts.isCallExpression(node)) {
      const runs = running || (ts.isFunctionLike(node) && !isCallback(node));
      const name = ts.isShorthandPropertyAssignment(node)
        ? undefined
        : (node as ts.NamedDeclaration).name;
      return node.forEachChild((child) => (child === name ? undefined : visit(child, runs)));
    }
    const use = uses.get(node);
    if (use && (running || !actsAtOnce(use))) reached.add(use);
    if (use && boundaries.has(use.name)) return;
    visitWithin(node.expression, running);
    values.originsOf(node.expression).filter(isAccess).forEach(follow);
    follow(node);
    for (const argument of node.arguments) visit(argument, running);
  }

  visit(root, false);
  return reached;
}
