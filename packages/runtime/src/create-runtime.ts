import {
  checkOptionNames,
  parseOptions,
  refuseOptions,
  ServerConnError,
  spanOption,
  waitOptions,
  withWaitOptions,
} from '#base';
import type { ConnectionDependencies, RequestOptions } from '#connection';
import { inspection } from '#store';
import { describeMethod, type RpcMethod } from '#wire';
import type { DescService } from '@bufbuild/protobuf';
import * as v from 'valibot';
import { actorsOf } from './actors/actors.js';
import type { ActorDefinition } from './actors/durable.js';
import { Core } from './core.js';
import { invocableOf } from './invocable.js';
import { checkRecipients } from './machines/check-recipients.js';
import { invocables } from './machines/from-runtime.js';
import { adminRoutes } from './operations/admin.js';
import { checkDeploy } from './operations/check-deploy.js';
import { deadLettersOf } from './operations/dead-letters.js';
import { healthOf } from './operations/health.js';
import { runtimeOptions, type RuntimeOptions } from './options.js';
import { routeOption } from './routes.js';
import type { Runtime } from './runtime.js';
import { send } from './send.js';

/** Makes a runtime. It checks the options at once, and does no I/O until `start`. */
export function createRuntime<A extends Record<string, ActorDefinition> = Record<never, never>>(
  options: RuntimeOptions<A>,
): Runtime<A> {
  return assemble(options).runtime as unknown as Runtime<A>;
}

const stopOptions = v.strictObject({ timeoutMs: v.optional(spanOption) });

const withoutOptions =
  <T>(name: string, method: () => Promise<T>) =>
  async (options?: unknown) => {
    refuseOptions(name, options);
    return method();
  };

function unaryMethodsOf(service: DescService) {
  if (service?.kind === 'service')
    return service.methods.filter(({ methodKind }) => methodKind === 'unary');
  throw new ServerConnError(
    'INVALID_ARGUMENT',
    'client takes a service that protoc-gen-es generated. For one method, use request.',
  );
}

/** `createRuntime`, with what the test kit needs besides. */
export function assemble(
  options: unknown,
  openLink?: ConnectionDependencies['openLink'],
): { runtime: Runtime; core: Core } {
  const settings = parseOptions('createRuntime', runtimeOptions, options);
  const core = new Core(settings, openLink);
  const { store, host, inbox, notices } = core;
  if (settings.host) checkRecipients(host);
  const request = async (method: RpcMethod, message: unknown, call?: RequestOptions) =>
    core.withConnection(call, (connection) =>
      connection.request(describeMethod(method), message, call),
    ) as Promise<never>;

  const runtime: Runtime = {
    async start(wait) {
      checkOptionNames('start', wait, waitOptions);
      return withWaitOptions(store.clock, wait, () => core.start());
    },
    stop: async (stop = {}) => core.stop(parseOptions('stop', stopOptions, stop).timeoutMs),
    [Symbol.asyncDispose]: () => core.stop(),
    get connection() {
      return core.mail.connection.actor;
    },
    get system() {
      return core.mail.connection.system;
    },
    actors: Object.fromEntries(
      [...host.types].map(([name, type]) => [name, actorsOf({ type, host, store, inbox })]),
    ),
    addRoutes: (...routes) =>
      core.addRoutes(parseOptions('addRoutes', v.array(routeOption), routes)),
    send: async (method, message, mail = {}) => send(core, describeMethod(method), message, mail),
    request,
    client: (service: DescService, defaults?: RequestOptions) =>
      Object.fromEntries(
        unaryMethodsOf(service).map((method) => [
          method.localName,
          (message: unknown, call?: RequestOptions) =>
            request(method as RpcMethod, message, {
              ...defaults,
              ...call,
              to: call?.to ?? defaults?.to,
            }),
        ]),
      ) as never,
    sendRequest: async (method, message, call) =>
      core.withConnection(call, (connection) =>
        connection.sendRequest(describeMethod(method), message, call),
      ),
    awaitResponse: async (method, correlationId, wait) =>
      core.withConnection(wait, (connection) =>
        connection.awaitResponse(describeMethod(method), correlationId, wait),
      ) as Promise<never>,
    notify: async (method, message, mail) =>
      core.withConnection(mail, (connection) =>
        connection.notify(describeMethod(method), message, mail),
      ),
    async presence(mailboxes, wait) {
      checkOptionNames('presence', wait, ['signal']);
      return core.withConnection(wait, (connection) => connection.presence(mailboxes, wait));
    },
    enable: withoutOptions('enable', () => core.mail.setEnabled(true)),
    disable: withoutOptions('disable', () => core.mail.setEnabled(false)),
    deadLetters: deadLettersOf(store, core.codec),
    health: withoutOptions('health', () => healthOf(core)),
    checkDeploy: withoutOptions('checkDeploy', () => checkDeploy(core)),
    on(type, listener, given?: unknown) {
      refuseOptions('on', given);
      return notices.on(type, listener);
    },
  };
  // Without a connection these throw, which printing or comparing a runtime should not.
  for (const name of ['connection', 'system'])
    Object.defineProperty(runtime, name, { enumerable: false });

  core.addRoutes(settings.routes);
  if (settings.admins.length > 0) {
    const describe = () => ({ actors: [...host.types.keys()], routes: [...core.routes.keys()] });
    core.addRoutes(adminRoutes(settings.admins, { ...runtime, describe }));
  }
  const lent: inspection.Inspectable = {
    sql: store.sql,
    memberId: store.membership.id,
    assertUsable: () => store.assertUsable(),
  };
  Object.defineProperty(runtime, inspection.inspectable, { value: lent });
  invocables.set(runtime, invocableOf(core));
  return { runtime, core };
}
