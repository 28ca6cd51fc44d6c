import { routeName } from '#wire';
import { ts } from 'ts-morph';
import { alternativesOf } from './library.js';
import type { Use } from './uses.js';
import type { Values } from './values.js';

/** Every name that an expression may have, or undefined if only running it would tell. */
type Resolved = string[] | undefined;

function each<T>(items: readonly T[], resolve: (item: T) => Resolved): Resolved {
  const resolved = items.map(resolve);
  if (resolved.length === 0 || resolved.includes(undefined)) return undefined;
  return [...new Set(resolved.flatMap((names) => names!))];
}

const literalsOf = (type: ts.Type) =>
  each(alternativesOf(type), (one) => (one.isStringLiteral() ? [one.value] : undefined));

const routeNames = (services: Resolved, methods: Resolved) =>
  services && methods && services.flatMap((of) => methods.map((name) => routeName(of, name)));

/** protoc-gen-es keeps a method's declared name out of its type, and in the comment above it. */
function generatedRpcOf(type: ts.Type): { service: string; method: string } | undefined {
  for (const part of type.isIntersection() ? type.types : [type]) {
    const shape = part.getSymbol()?.declarations?.[0];
    if (!shape || !ts.isPropertySignature(shape.parent)) continue;
    const [, service, method] =
      /@generated from rpc ([\w.]+)\.(\w+)/.exec(shape.parent.getFullText()) ?? [];
    if (service && method) return { service, method };
  }
  return undefined;
}

/** Works out the names of methods and actors. */
export class Names {
  constructor(
    private readonly checker: ts.TypeChecker,
    private readonly values: Values,
  ) {}

  textsOf(node: ts.Node | undefined): Resolved {
    return this.#resolve(node, (origin, type) => literalsOf(type) ?? this.#serviceNameOf(origin));
  }

  textsAt(object: ts.Node | undefined, property: string): Resolved {
    const values = object ? this.values.propertyOf(object, property) : [];
    return each(values, (value) => this.textsOf(value));
  }

  /** As `<service>/<method>`. */
  methodsOf({ name, type, args: [method] }: Use): Resolved {
    if (name === 'ClientMethod') {
      return each(alternativesOf(type), (one) =>
        each(this.checker.getTypeArguments(one as ts.TypeReference).slice(0, 1), (of) =>
          this.#methodsOfType(of),
        ),
      );
    }
    return this.#resolve(method, (origin, of) => this.#methodsOfType(of) ?? this.#defined(origin));
  }

  /** Origins come first: the compiler merges two methods that have the same messages. */
  #resolve(node: ts.Node | undefined, read: (node: ts.Node, type: ts.Type) => Resolved): Resolved {
    const readNode = (one: ts.Node) => read(one, this.checker.getTypeAtLocation(one));
    return node && (each(this.values.originsOf(node), readNode) ?? readNode(node));
  }

  #methodsOfType(type: ts.Type): Resolved {
    return each(alternativesOf(type), (one) => {
      const rpc = generatedRpcOf(one);
      if (rpc) return [routeName(rpc.service, rpc.method)];
      const [services, methods] = ['service', 'method']
        .map((name) => this.#propertyType(one, name))
        .map((property) => property && literalsOf(property));
      return routeNames(services, methods);
    });
  }

  /** `{ service, method }` by itself, or inside `defineMethod`. */
  #defined(origin: ts.Node): Resolved {
    const keepsArgument =
      ts.isCallExpression(origin) &&
      this.checker.getTypeAtLocation(origin.expression).getSymbol()?.name === 'defineMethod';
    const object = keepsArgument ? origin.arguments[0] : origin;
    return routeNames(this.textsAt(object, 'service'), this.textsAt(object, 'method'));
  }

  /** `Service.typeName`. */
  #serviceNameOf(node: ts.Node): Resolved {
    if (!ts.isPropertyAccessExpression(node) || node.name.text !== 'typeName') return undefined;
    const methods = this.#propertyType(this.checker.getTypeAtLocation(node.expression), 'method');
    const first = methods?.getProperties()[0];
    const rpc = first && generatedRpcOf(this.checker.getTypeOfSymbol(first));
    return rpc && [rpc.service];
  }

  #propertyType(type: ts.Type, name: string): ts.Type | undefined {
    const property = type.getProperty(name);
    return property && this.checker.getTypeOfSymbol(property);
  }
}
