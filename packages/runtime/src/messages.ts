import type { DefinedMethod, Method, RpcMethod } from '#wire';
import type {
  DescMessage,
  DescService,
  Message,
  MessageInitShape,
  MessageShape,
} from '@bufbuild/protobuf';

export type Input<M extends Method> = MessageShape<M['input']>;
export type InputInit<M extends Method> = MessageInitShape<M['input']>;
export type Output<M extends RpcMethod> = MessageShape<M['output']>;
export type OutputInit<M extends RpcMethod> = MessageInitShape<M['output']>;

type Scalar = void | null | string | number | bigint | boolean | Uint8Array;

/**
 * A message as a function returns it. That result is inferred `const`, or a oneof's `case` would
 * widen to `string`; its arrays are then read-only.
 */
export type Returned<T> = T extends Scalar
  ? T
  : T extends readonly (infer Item)[]
    ? readonly Returned<Item>[]
    : { readonly [K in keyof T]: Returned<T[K]> };

type KeysOf<Union> = Union extends unknown ? keyof Union : never;
type FieldOf<Union, K> = Union extends unknown ? Union[K & keyof Union] : never;

type NoExtras<T, Shape> = T extends Scalar | Message
  ? T
  : T extends readonly (infer Item)[]
    ? readonly NoExtras<Item, FieldOf<Shape, number>>[]
    : string extends keyof T
      ? T
      : { [K in keyof T]: K extends KeysOf<Shape> ? NoExtras<T[K], FieldOf<Shape, K>> : never };

/** TypeScript does not check a function's result for misspelt fields by itself. */
export type Exactly<T, Shape> = T & NoInfer<NoExtras<T, Shape>>;

declare const response: unique symbol;

/** A request that waits for `reply`. It is plain data, and may be kept in context. */
export interface PendingRequest<O extends DescMessage> {
  readonly sender: string;
  readonly expiresAtMs?: number;
  readonly [response]: O;
}

/** The `request` of a routed event of this method. */
export type RequestOf<M extends RpcMethod> = PendingRequest<M['output']>;

export type RequestPart<M> = M extends { output: infer O extends DescMessage }
  ? MessageShape<O>['$typeName'] extends 'google.protobuf.Empty'
    ? unknown
    : { request: PendingRequest<O> }
  : unknown;

type Routed<M extends Method, Type> = {
  type: Type;
  message: Input<M>;
  sender: string;
} & RequestPart<M>;

export type UnaryNames<S extends DescService> = {
  [K in keyof S['method'] & string]: S['method'][K]['methodKind'] extends 'unary' ? K : never;
}[keyof S['method'] & string];

type NamesOf<S> = S extends DescService ? UnaryNames<S> : never;

/** What a machine receives from routes without an `event`: of a service's methods, or of a defined one. */
export type RoutedEvent<
  S extends DescService | DefinedMethod,
  K extends NamesOf<S> = NamesOf<S>,
> = S extends DescService
  ? K extends keyof S['method'] & string
    ? S['method'][K] extends infer M extends Method
      ? Routed<M, Capitalize<K>>
      : never
    : never
  : S extends DefinedMethod
    ? Routed<S, S['method']>
    : never;
