import { checkOptionNames, RequestTimeoutError, ServerConnError } from '#base';
import { labelTraffic, markCall, type DurableCall } from '#durable';
import type { CallOptions, EnvelopeMaker } from '#mail';
import { answersAnother, decodeEnvelope, describeMethod, readResponse } from '#wire';
import type { RpcMethod } from '#wire';
import { fromPromise, type PromiseActorLogic } from 'xstate';
import type { Exactly, Input, InputInit, Output, Returned } from '../messages.js';
import { livePortOf } from './live-port.js';

const optionNames = ['to', 'timeoutMs', 'idempotencyKey', 'correlationId', 'headers'];
const callNames = ['message', ...optionNames];

type Call<Message = unknown> = CallOptions & { message: Message };

/**
 * Actor logic whose input is the request and whose output is the response. In a durable machine the
 * call survives a crash. Given a function, it works out the message and options from each input.
 */
export function fromRpc<
  M extends RpcMethod,
  const R extends Returned<Call<InputInit<M>>>,
  I = InputInit<M>,
>(
  method: M,
  call?: CallOptions | ((args: { input: I }) => Exactly<R, Call<Input<M>>>),
): PromiseActorLogic<Output<M>, NoInfer<I>>;
export function fromRpc(
  method: RpcMethod,
  given: CallOptions | ((args: { input: unknown }) => Call) = {},
): unknown {
  const info = describeMethod(method);
  const { output } = info;
  if (!output)
    throw new ServerConnError(
      'INVALID_METHOD',
      `${info.name} has no output to wait for. Use sendToServer.`,
    );
  if (typeof given !== 'function') checkOptionNames('fromRpc', given, optionNames);
  const callFor = (input: unknown): Call => {
    if (typeof given !== 'function') return { ...given, message: input };
    const call = given({ input });
    checkOptionNames("fromRpc's function", call, callNames);
    return call;
  };

  const live = fromPromise(async ({ input, system, signal }) => {
    const { message, ...options } = callFor(input);
    return livePortOf(system, 'fromRpc').request(info, message, { ...options, signal });
  });

  const durable: DurableCall<EnvelopeMaker> = {
    open(input, { services, address, now }, callId) {
      const { message, ...options } = callFor(input);
      return services.request(info, message, options, { address, callId, now });
    },
    read(bytes) {
      const response = decodeEnvelope(bytes);
      if (answersAnother(response, info.name)) return undefined;
      return { output: readResponse(output, response) };
    },
    renew: (request, { services, address, now }, ids) =>
      services.renew(request, { address, now, ...ids }),
    timeout: () =>
      new RequestTimeoutError(
        `${info.name} was not answered in time. It may still have been done.`,
      ),
  };
  return labelTraffic(markCall(live, durable), { kind: 'calls', to: info.name });
}
