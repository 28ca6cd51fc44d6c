import { hostname } from 'node:os';
import { messageOf, storable } from '#base';
import type { Connection, Route } from '#connection';
import type { Job } from '#durable';
import { recordRoutes, topics, type MemberReport, type Store } from '#store';
import { create, toBinary, type DescFile } from '@bufbuild/protobuf';
import { FileDescriptorSetSchema } from '@bufbuild/protobuf/wkt';
import type { RuntimeSettings } from './options.js';

interface Reported {
  settings: RuntimeSettings;
  store: Store;
  routes: ReadonlyMap<string, Route>;
  connection: Connection | undefined;
  notices: { error: number };
  limitsReached(): string[];
}

/** Stores what the command and the console show of this process. An idle one pays no query for it. */
export class Reporter {
  readonly #host = hostname();
  readonly #routes: Job;
  #recorded = false;

  constructor(private readonly runtime: Reported) {
    const { store, connection } = runtime;
    store.roster.report = () => this.#report();
    this.#routes = store.jobs.create('routes', () => store.opened.then(() => this.recordRoutes()));
    let state: string | undefined;
    connection?.actor.subscribe({
      next: ({ value }) => {
        if (value !== state) this.reportSoon();
        state = value;
      },
      error() {},
    });
  }

  reportSoon(): void {
    this.runtime.store.hints.announce(topics.members);
  }

  routesChanged(): void {
    if (this.#recorded) this.#routes.trigger();
  }

  async recordRoutes(): Promise<void> {
    const { settings, store } = this.runtime;
    if (!settings.connection || !settings.host) return;
    this.#recorded = true;
    const routes = [...this.runtime.routes.values()];
    const records = routes.map((route) => ({
      name: route.method.name,
      kind: route.kind,
      target: targetOf(route),
      input: route.method.input.typeName,
    }));
    await recordRoutes(store.sql, settings.connection.mailbox, records, descriptorsOf(routes));
  }

  #report(): MemberReport {
    const { settings, store, connection, notices } = this.runtime;
    const snapshot = connection?.actor.getSnapshot();
    const cause = snapshot?.matches('ready') ? undefined : snapshot?.context.error;
    const routers = Object.values(connection?.stats().routers ?? {});
    return {
      host: this.#host,
      pid: process.pid,
      hosts: settings.host,
      connection: snapshot && {
        mailbox: settings.connection!.mailbox,
        state: snapshot.value,
        enabled: connection!.enabled,
      },
      problems: [
        ...(cause ? [messageOf(cause)] : []),
        ...(store.writer.stall ? [store.writer.stall] : []),
        ...[...store.jobs.failing].slice(0, 3).map(([job, error]) => `${job}: ${error}`),
      ].map(storable),
      limits: this.runtime.limitsReached().map(storable),
      totals: {
        ...store.totals,
        received: routers.reduce((sum, { routed }) => sum + routed, 0),
        commits: store.membership.commits,
        errors: notices.error,
      },
    };
  }
}

function targetOf(route: Route): string {
  if (route.kind === 'actor') return route.actor;
  return route.kind === 'live' ? route.systemId : route.method.name;
}

/** Each file comes after those that it imports. */
function descriptorsOf(routes: readonly Route[]): Uint8Array {
  const files = new Set<DescFile>();
  const add = (file: DescFile) => {
    if (files.has(file)) return;
    file.dependencies.forEach(add);
    files.add(file);
  };
  for (const { method } of routes) {
    add(method.input.file);
    if (method.output) add(method.output.file);
  }
  const file = [...files].map(({ proto }) => proto);
  return toBinary(FileDescriptorSetSchema, create(FileDescriptorSetSchema, { file }));
}
