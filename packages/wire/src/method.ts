import { checkName, ServerConnError } from '#base';
import type { DescMessage, DescMethod } from '@bufbuild/protobuf';
import { MethodOptions_IdempotencyLevel as Idempotency } from '@bufbuild/protobuf/wkt';

/** A method that no service declares. Without `output` it is an event. */
export interface DefinedMethod {
  service: string;
  method: string;
  input: DescMessage;
  output?: DescMessage;
}

/** A generated unary method descriptor, or the result of `defineMethod`. */
export type Method =
  { methodKind: 'unary'; name: string; input: DescMessage; output: DescMessage } | DefinedMethod;

/** A method that can be called. */
export type RpcMethod = Method & { output: DescMessage };

/** Both kinds of method, in one shape. */
export interface MethodInfo extends DefinedMethod {
  /** `<service>/<method>`. */
  name: string;
  /** Its proto says that running it twice is harmless. */
  idempotent: boolean;
}

export const routeName = (service: string, method: string) => `${service}/${method}`;

/** Whether a caller needs more than to hear that its request was taken. */
export const expectsAnswer = ({ output }: MethodInfo) =>
  output !== undefined && output.typeName !== 'google.protobuf.Empty';

const described = new WeakMap<Method, MethodInfo>();

export function describeMethod(method: Method): MethodInfo {
  let info = described.get(method);
  if (!info) described.set(method, (info = describe(method)));
  return info;
}

function describe(method: Method | DescMethod): MethodInfo {
  if (method?.input?.kind !== 'message') {
    throw new ServerConnError(
      'INVALID_METHOD',
      'Expected a method: pass `Service.method.name` from generated code, or the result of defineMethod with a message schema as its input.',
    );
  }
  const { input, output } = method;
  if (!('methodKind' in method)) {
    checkName('service name', method.service);
    checkName('method name', method.method);
    return { ...method, name: routeName(method.service, method.method), idempotent: false };
  }
  const { parent, name, methodKind, idempotency } = method as DescMethod;
  if (methodKind !== 'unary') {
    throw new ServerConnError(
      'INVALID_METHOD',
      `${parent.typeName}/${name} streams, and a mailbox carries only unary methods. Send one event for each message.`,
    );
  }
  return {
    service: parent.typeName,
    method: name,
    name: routeName(parent.typeName, name),
    input,
    output,
    idempotent: idempotency !== Idempotency.IDEMPOTENCY_UNKNOWN,
  };
}

/** Names a method that no service declares, such as an event. */
export function defineMethod<const M extends DefinedMethod>(method: M): M {
  describeMethod(method);
  return method;
}
